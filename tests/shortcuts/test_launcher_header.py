"""The launcher precompiles the compiler's own headers, and nothing shows it but the time."""

import re

import pytest

from support import toolchain
from support.store import NO_DIRECT_HIT, empty_store

SOURCE = """
    #include <hip/hip_runtime.h>
    #include <algorithm>
    #include <string>
    #include "own.h"
    static __device__ int calls;
    constexpr auto twice = [] __host__ __device__(float x) { return 2 * x; };
    constexpr auto thrice = [] __host__ __device__(float x) { return 3 * x; };
    __device__ float first(float x) { assert(x > 0); return std::max(sinf(x), thrice(x)); }
    extern "C" __device__ float second(float x) { return std::abs(twice(x)) + __COUNTER__; }
    __device__ float (*table[])(float) = {first, second};
    __device__ void pause() { asm volatile("s_nop 0"); }
    const char* name() { return __BASE_FILE__; }
    // Host code that is emitted at once, and uses templates that the built-in headers use too.
    const std::string greeting = std::string("hello, ") + name();
    inline const char* later() { return "later"; }
    std::string longer(const char* text) { return std::string(later()) + (greeting + text); }
"""
WARNS = "int warns() { int unused; }"
WRONG_SIDE = """
    #include <array>
    __device__ int pick(std::array<int, 2> pair, int index) { return pair.at(index); }
    inline __host__ __device__ float both(float x) { return __saturatef(x); }
    float use(float x) { return both(x); }
"""


class Project:
    """Compiles with one set of flags and a store of its own."""

    def __init__(self, ws, hipcxx, *flags):
        self.ws, self.env = ws, empty_store(ws)
        self.command = [hipcxx, "-x", "hip", "--offload-arch=gfx942", "-O2", "-cuid=a", *flags]
        self.command.append(NO_DIRECT_HIT)
        ws.write("own.h", "#include <cstdint>\n")
        ws.write("empty.cu", "")

    def compile(self, name, *launcher, env=None):
        """The exit status, the messages, the depfile and the object."""
        outputs = [self.ws / "out.d", self.ws / "out.o"]
        for output in outputs:
            output.unlink(missing_ok=True)
        files = ["-MD", "-MP", "-MF", "out.d", "-c", name, "-o", "out.o"]
        run = self.ws.run(*launcher, *self.command, *files, env=env or self.env, ok=None)
        return run.returncode, run.stderr, *(o.exists() and o.read_bytes() for o in outputs)

    def launch(self, name):
        """Also says how many runs of a front end took the source with the header, and without."""
        verbose = self.env | {"FATLINK_VERBOSE": 1}
        status, said, *files = self.compile(name, toolchain.FATLINK, env=verbose)
        runs = re.findall(rf" -cc1 .* {name} .*-fatlink-directory.*", said)
        result = (status, re.sub(r"(?m)^/\S+ -.*\n", "", said), *files)
        used = sum("-include-pch" in run for run in runs)
        return result, (used, len(runs) - used)

    def warm_up(self):
        assert [self.launch("empty.cu")[1] for _ in range(3)] == [(0, 2)] * 3


@pytest.mark.parametrize(("newest", "flag"), [(False, "-gline-tables-only"), (True, "-fgpu-rdc")])
def test_object_and_depfile_are_those_of_a_compile_without_it(ws, newest, flag):
    hipcxx = toolchain.hipcxx(toolchain.hip_versions()[-1 if newest else 0])
    project = Project(ws, hipcxx, flag)
    ws.write("a.cu", SOURCE)
    plain = project.compile("a.cu", toolchain.FATLINK, env=empty_store(ws))
    assert plain[:2] == (0, "")
    project.warm_up()
    assert project.launch("a.cu") == (plain, (2, 0))


def test_messages_are_the_compilers_and_a_source_that_has_any_is_parsed_twice_only_once(ws):
    project = Project(ws, toolchain.hipcxx())
    ws.write("a.cu", WARNS)
    expected = project.compile("a.cu")[:3]
    assert "warning:" in expected[1]
    project.warm_up()
    result, runs = project.launch("a.cu")
    assert (result[:3], runs) == (expected, (2, 2))

    project.warm_up()
    assert project.launch("a.cu")[1] == (0, 2)
    assert project.launch("empty.cu")[1] == (2, 0)
    ws.write("b.cu", WRONG_SIDE)
    expected = project.compile("b.cu")[:2]
    assert "in __host__ __device__ function" in expected[1]
    assert project.launch("b.cu")[0][:2] == expected


def test_new_header_that_hides_a_precompiled_one_is_read(ws):
    project = Project(ws, toolchain.hipcxx(), "-Iinclude")
    ws.write("a.cu", "#ifdef HIDDEN\n#error hidden\n#endif")
    project.warm_up()
    assert project.launch("a.cu")[1] == (2, 0)
    ws.write("include/cmath", "#define HIDDEN\n#include_next <cmath>\n")
    assert "error: hidden" in project.launch("a.cu")[0][1]

    project.env["FATLINK_NO_PCH"] = 1
    assert [project.launch("empty.cu")[1] for _ in range(4)][-1] == (0, 2)
