"""Precompiled headers and early cut-off save work, and never change an object."""

from pathlib import Path

import pytest

from amdgpu import linking
from support.store import NO_DIRECT_HIT, empty_store

SHARED = """
    #include "device.h"
    template <class T> NOINLINE __device__ T scaled(T x) { KEEP(x); return x * SCALE; }
    static __shared__ unsigned staged[64];
"""


def write_sources(ws, header=SHARED):
    """The header has no include guard, and reads a macro that the sources define."""
    ws.write("shared.h", header)
    for name in "ab":
        text = f"""
            // {name}
            #define SCALE 3
            #include "shared.h"
            __device__ unsigned {name}(unsigned x) {{ return staged[x] += scaled(x) + __LINE__; }}
        """
        ws.write(f"{name}.cu", text)


@pytest.fixture
def build(ws, hipcxx):
    """Compiles one source, and returns its object and what was printed.

    Without a work directory it starts from an empty cache."""

    def run(name, *flags, output=None, directory=ws.path):
        env = None if "--work-dir=work" in flags else empty_store(ws)
        output = output or f"{name}.o"
        target = [f"--compiler={hipcxx}", "--arch=gfx942", "-v", "-O2", *linking.BARE]
        target.append(NO_DIRECT_HIT)
        result = ws.fatlink(
            "compile", *target, *flags, directory / f"{name}.cu", "-o", output, env=env
        )
        return (ws / output).read_bytes(), result.stderr

    return run


@pytest.mark.parametrize("debug", ["-g0", "-gline-tables-only"])
def test_second_source_uses_a_precompiled_header_and_gives_the_same_object(ws, build, debug):
    write_sources(ws)
    assert "-include-pch" not in build("a", debug, "--work-dir=work")[1]
    for name in "ba":
        made, said = build(name, debug, "--work-dir=work", "-MD", output="shared.o")
        assert "-include-pch" in said
        assert made == build(name, debug, output="alone.o")[0]
        assert "shared.h" in (ws / "shared.d").read_text()


def test_edited_header_is_precompiled_again(ws, build):
    write_sources(ws)
    before = [build(name, "--work-dir=work")[0] for name in "ab"][1]
    write_sources(ws, SHARED.replace("x * SCALE", "x + SCALE"))
    after, said = build("b", "--work-dir=work")
    assert "-include-pch" in said
    assert before != after == build("b", output="alone.o")[0]


@pytest.mark.parametrize(
    ("flag", "addition"),
    [
        ("-g", "namespace n { int f(); } using n::f;"),
        ("-gline-tables-only", ""),
        ("-g0", "__device__ const char* origin = __BASE_FILE__;"),
        ("-g0", "__device__ const char* origin() { return __builtin_FILE(); }"),
    ],
)
def test_object_that_holds_relative_file_names_is_the_same_too(ws, build, flag, addition):
    write_sources(ws, SHARED + addition)
    shared = [build(name, flag, "--work-dir=work", directory=Path())[0] for name in "ab"][1]
    assert shared == build("b", flag, output="alone.o", directory=Path())[0]


def test_damaged_last_object_is_not_reused(ws, build):
    write_sources(ws)
    first, _ = build("a", "--work-dir=work")
    (ws / "a.o").write_bytes(first[:-8])
    write_sources(ws, SHARED + "__device__ inline void unused() {}")
    assert build("a", "--work-dir=work")[0] == build("a", output="alone.o")[0]
