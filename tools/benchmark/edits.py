"""One big source and a sequence of edits, with each launcher and by the compiler alone.

The source holds the instances of a few templates, as the large files of real kernel libraries do.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from .launchers import Launcher
from .measure import Words, run
from .report import number

_FAMILIES = 20
_WIDTHS = range(1, 16)

_HEADER = """\
#pragma once
#include <hip/hip_runtime.h>
// remark
__device__ inline float wave_sum(float x) {
  for (int offset = warpSize / 2; offset > 0; offset /= 2) x += __shfl_xor(x, offset);
  return x;
}
template <int Bits> __device__ float decode(unsigned word, int lane, float scale) {
  return scale * (float((word >> (lane * Bits)) & ((1u << Bits) - 1)) - (1 << (Bits - 1)));
}
"""
_STEP = "__device__ inline float finish{family}(float x) {{ return x / (1 + expf(-x * 1.5f)); }}\n"
_KERNEL = """
template <int Width>
__global__ __launch_bounds__(256) void product{family}(
    const unsigned* __restrict__ weights, const float* __restrict__ in, float* out, int words) {{
  constexpr int kBits = {bits}, kLanes = 32 / kBits;
  __shared__ float partial[Width][8];
  float sums[Width] = {{}};
  for (int word = threadIdx.x; word < words; word += blockDim.x) {{
    const unsigned packed = weights[blockIdx.x * words + word];
#pragma unroll
    for (int column = 0; column < Width; ++column)
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane)
        sums[column] += decode<kBits>(packed, lane, {family}.5f) *
                        in[(column * words + word) * kLanes + lane];
  }}
#pragma unroll
  for (int column = 0; column < Width; ++column)
    partial[column][threadIdx.x / warpSize] = wave_sum(sums[column]);
  __syncthreads();
  if (threadIdx.x >= Width) return;
  float total = 0;
  for (int wave = 0; wave < blockDim.x / warpSize; ++wave) total += partial[threadIdx.x][wave];
  out[blockIdx.x * Width + threadIdx.x] = finish{family}(total);
}}
void launch{family}(const unsigned* weights, const float* in, float* out, int words, int width) {{
{launches}}}
"""
_LAUNCH = (
    "  if (width == {width}) product{family}<{width}><<<64, 256>>>(weights, in, out, words);\n"
)

# The file, what to replace in it, and with what.
_EDITS = {
    "A comment in the header": ("steps.h", "// remark", "// remark\n// and another"),
    "An unused function in the header": ("steps.h", "// remark", "inline void unused() {}"),
    "A function that 5% of the kernels call": ("steps.h", "1.5f", "2.5f"),
    "Host code": ("big.hip", "<<<64,", "<<<32,"),
    "A function that all kernels call": ("steps.h", "offset > 0", "offset > 1"),
}


def _write_sources(directory: Path) -> None:
    steps = "".join(_STEP.format(family=family) for family in range(_FAMILIES))
    (directory / "steps.h").write_text(_HEADER + steps)
    kernels = (
        _KERNEL.format(
            family=family,
            bits=(8, 4, 6, 5)[family % 4],
            launches="".join(_LAUNCH.format(family=family, width=width) for width in _WIDTHS),
        )
        for family in range(_FAMILIES)
    )
    (directory / "big.hip").write_text('#include "steps.h"\n' + "".join(kernels))


def _costs(
    directory: Path, command: Words, ways: dict[str, Launcher]
) -> Iterator[tuple[str, dict[str, float]]]:
    def cpu(launcher: Launcher, name: str) -> float:
        before = launcher.server_cpu()
        files: Words = ["-c", directory / "big.hip", "-o", "big.o"]
        cost = run([*launcher.words, *command, *files], directory / name)
        return cost.cpu + launcher.server_cpu() - before

    def build(name: str) -> dict[str, float]:
        (directory / name).mkdir(exist_ok=True)
        return {way: cpu(launcher, name) for way, launcher in ways.items()}

    _write_sources(directory)
    clean = build("first")
    yield "Clean", clean
    # The compiler alone has the same work after every edit.
    ways = {way: launcher for way, launcher in ways.items() if way != "stock"}
    yield "No change", clean | build("first")
    for title, (name, old, new) in _EDITS.items():
        (directory / name).write_text((directory / name).read_text().replace(old, new, 1))
        yield title, clean | build("first")
    yield "Another build directory", clean | build("second")


def edits_table(
    directory: Path, ways: dict[str, Launcher], compiler: Path, archs: list[str]
) -> str:
    """FATLINK_CACHE_DIR must name an empty store, and the plugin must be built."""
    stock: Words = [compiler, "-x", "hip", "-O3", *(f"--offload-arch={arch}" for arch in archs)]
    lines = [
        f"One source of {_FAMILIES * len(_WIDTHS)} kernels for {', '.join(archs)}, CPU s",
        "",
        f"| | {' | '.join(ways)} |",
        "|---|" + "--:|" * len(ways),
    ]
    for title, costs in _costs(directory, stock, ways):
        cells = [
            number(cpu) + ("" if way == "fatlink" else f" ({number(cpu / costs['fatlink'])}x)")
            for way, cpu in costs.items()
        ]
        lines.append(f"| {title} | {' | '.join(cells)} |")
    return "\n".join(lines)
