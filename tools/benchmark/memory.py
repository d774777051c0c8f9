"""A first build within a memory budget, beside the stock compiler at the largest -j that fits.

The sources compute with compile-time indices, as attention and GEMM libraries do. So most of their
memory goes to the front end's template instances.
"""

from __future__ import annotations

import json
import shlex
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from .report import number
from .sampling import Build, Compile, sampled_build

_STOCK_JOBS = 4

_HEADER = """\
#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif
#include <utility>
#define INLINE __device__ inline __attribute__((always_inline))
template <int N> struct Int { static constexpr int value = N; };
// A position in a layout, which remembers how it was reached.
template <int N, class... Path> struct Offset {
  template <int By> INLINE auto operator+(Int<By>) const {
    return Offset<N + By, Offset, Int<By>>();
  }
  template <int By> INLINE auto operator*(Int<By>) const { return Offset<N * By, Offset>(); }
  static constexpr int value = N;
};
template <class Body, int... I> INLINE void each(Body body, std::integer_sequence<int, I...>) {
  (body(Int<I>()), ...);
}
template <int N, class Body> INLINE void each(Body body) {
  each(body, std::make_integer_sequence<int, N>());
}
template <class Tag, int Columns, class Row, class Column, class Pass>
using Place = decltype((Offset<0, Tag, Pass, Column>() + Row()) * Int<Columns>() + Column());
template <int Variant, int M, int N, int K>
__global__ void product(const float* a, const float* b, float* out, int steps) {
  using Tag = Int<Variant>;
  float sums[M * N] = {};
  for (int step = threadIdx.x; step < steps; step += blockDim.x, a += M * K, b += K * N)
    each<K>([&](auto k) {
      each<M>([&](auto m) {
        each<N>([&](auto n) {
          sums[Place<Tag, N, decltype(m), decltype(n), decltype(k)>::value] +=
              a[Place<Tag, K, decltype(m), decltype(k), decltype(n)>::value] *
              b[Place<Tag*, N, decltype(k), decltype(n), decltype(m)>::value];
        });
      });
    });
  for (int cell = 0; cell < M * N; ++cell) out[threadIdx.x * M * N + cell] = sums[cell] * Variant;
}
"""


def own_compiles(directory: Path, compiler: Path, archs: list[str], jobs: int) -> list[Compile]:
    """There are two sources for each job, and at least eight. The largest has twice the kernels
    of the smallest."""
    (directory / "tiles.h").write_text(_HEADER)
    if archs[0].startswith("gfx"):
        flags = ["-xhip", *(f"--offload-arch={arch}" for arch in archs)]
    else:
        flags = [f"-gencode=arch=compute_{arch[3:]},code={arch}" for arch in archs]
    compiles = []
    for index in range(max(8, 2 * jobs)):
        instances = "".join(
            f"template __global__ void product<{100 * index + kernel + 2}, 8, 8, 8>"
            "(const float*, const float*, float*, int);\n"
            for kernel in range(6 + index * 5 % 7)
        )
        (directory / f"tiles{index}.cu").write_text(f'#include "tiles.h"\n{instances}')
        words = [str(compiler), "-std=c++17", "-O3", *flags, "-c", f"tiles{index}.cu"]
        compiles.append(Compile(words, directory))
    return compiles


def compiles_in(database: Path) -> list[Compile]:
    return [
        Compile(entry.get("arguments") or shlex.split(entry["command"]), Path(entry["directory"]))
        for entry in json.loads(database.read_text())
    ]


def first_build(
    compiles: Sequence[Compile],
    jobs: int,
    fatlink: Path,
    use_empty_store: Callable[[Path], None],
    budget: int | None = None,
) -> Build:
    """Neither the cache nor the table of steps has seen any of them."""
    with tempfile.TemporaryDirectory(prefix="fatlink-bench-") as temp:
        use_empty_store(Path(temp))
        variables = {"FATLINK_RUNTIME_DIR": temp, "FATLINK_MAX_MEMORY": str(budget or "")}
        return sampled_build(compiles, jobs, [fatlink], variables)


def memory_rows(
    compiles: Sequence[Compile], jobs: int, fatlink: Path, use_empty_store: Callable[[Path], None]
) -> Iterator[str]:
    """The budget is a fiftieth more than the stock compiler takes at -j4, or at half the jobs."""

    def row(title: str, build: Build, beside: Build | None = None) -> str:
        ratio = f" ({number(build.wall / beside.wall)}x)" if beside else ""
        return (
            f"| {title} | {number(build.peak / 2**30)} | {number(build.wall)}{ratio} "
            f"| {number(build.cpu)} |"
        )

    width = min(_STOCK_JOBS, max(1, jobs // 2))
    stock = sampled_build(compiles, width)
    budget = stock.peak + stock.peak // 50
    while (
        width < jobs and (wider := sampled_build(compiles, width + 1, most=budget)).peak <= budget
    ):
        width, stock = width + 1, wider
    yield f"{len(compiles)} sources, with a budget of {number(budget / 2**30)} GiB\n"
    yield "| | Peak GiB | Wall s | CPU s |\n|---|--:|--:|--:|"
    yield row(f"Stock, -j{width}", stock)
    ours = first_build(compiles, jobs, fatlink, use_empty_store, budget)
    yield row(f"fatlink, -j{jobs}, within the budget", ours, stock)
    stock = sampled_build(compiles, jobs)
    yield row(f"Stock, -j{jobs}", stock)
    ours = first_build(compiles, jobs, fatlink, use_empty_store)
    yield row(f"fatlink, -j{jobs}, with memory to spare", ours, stock)
