"""Random headers and sources give the same bytes and diagnostics with and without each shortcut."""

import json
import random

import pytest

from shortcuts.comparison import HALVES, Library
from shortcuts.fragments import ALL, NOISY, PLAIN, STATEFUL, header_text, numbered
from support import toolchain
from support.seeds import seeds

FLAGS = [
    ["-O0", "-O1", "-O3"],
    ["-g0", "-g0", "-g0", "-gline-tables-only", "-g"],
    ["-std=c++17", "-std=c++20"],
    ["-Wno-unused", "-Wall", "-w", "-Werror"],
    ["-fvisibility=default", "-fvisibility=hidden"],
]


def some(rng, table, most):
    return rng.choices(list(table.values()), k=rng.randint(1, most))


def random_header(rng):
    """Most have one hazard at most, since any that is noticed would hide the others."""
    shared = some(rng, PLAIN, 5) + rng.choice([[], [], some(rng, STATEFUL, 1), some(rng, NOISY, 1)])
    rng.shuffle(shared)
    return shared


def random_library(ws, rng):
    compiler = toolchain.hipcxx(rng.choice(toolchain.hip_versions()))
    return Library(ws, compiler, [rng.choice(each) for each in FLAGS], absolute=rng.random() < 0.7)


@pytest.mark.parametrize("seed", seeds(6, 500))
def test_precompiled_header(ws, seed):
    rng = random.Random(seed)
    library = random_library(ws, rng)
    library.write(random_header(rng), some(rng, PLAIN | STATEFUL, 4))
    for half in HALVES:
        assert library.with_shortcuts(half) == library.plain(half)


@pytest.mark.parametrize("seed", seeds(2, 100))
def test_cut_off_after_edits(ws, seed):
    rng = random.Random(seed)
    library = random_library(ws, rng)
    shared, own = random_header(rng), some(rng, PLAIN, 3)
    for _ in range(4):
        # An unused declaration moves lines and numbers, and leaves most of the code as it was.
        fragment = rng.choice(list(ALL.values()))
        edited = rng.choice([shared, own])
        edited.insert(rng.randint(0, len(edited)), fragment._replace(use="x"))
        library.write(shared, own)
        for half in HALVES:
            assert library.with_shortcuts(half) == library.from_an_empty_store(half)


@pytest.mark.parametrize("seed", seeds(1, 20))
def test_batches_give_each_generated_kernel_the_same_figures(ws, seed):
    """Sources of one batch share an object, so its bytes are not those of separate compiles."""
    toolchain.hipcxx()
    rng = random.Random(seed)
    by_place = ("counter", "line", "external function", "overload by half", "open diagnostic")
    shared = some(rng, {name: each for name, each in PLAIN.items() if name not in by_place}, 8)
    ws.write("h.h", header_text(shared))
    uses = [each.use for each in numbered(shared, 100)]
    bodies = {
        f"v{n}": " + ".join(f"int({use})" for use in rng.choices(uses, k=3)) for n in range(3)
    }
    ws.write(
        "spec.py",
        f"""
        from fatlink import Axis, Library
        lib = Library("lib")
        lib.kernels(
            "f", axes=[Axis("sum", {bodies!r})], includes=["h.h"], parameters={{"o": "int*"}},
            grid="1", block="1", body="*o = [](int x) {{ return $sum; }}(*o);")
        """,
    )

    def figures(size):
        build = ["build", "--arch=gfx942", "-O2", "--spec=spec.py", "--build-dir=build"]
        ws.fatlink(*build, f"--batch-size={size}", "-o", "lib.o")
        listing = json.loads(ws.fatlink("inspect", "--json", "lib.o").stdout)["architectures"][0]
        return {each["name"]: each for each in listing["kernels"]}

    separate = figures(1)
    assert len(separate) == 3
    assert figures(3) == separate
