"""What a farm makes is what this machine makes."""

import json

import pytest

from caches.test_remote import expect_sharing
from farm.sending import HEAVY, expect_as_local, places_in
from support import toolchain
from support.store import empty_store, statistics
from support.tiny_project import TinyProject
from verify.verifying import clang, expect_alike

IF_THOROUGH = pytest.mark.skipif(not toolchain.THOROUGH, reason="needs FATLINK_TEST_THOROUGH")
COMPILE = ("-c", "a.cu", "-o", "a.o")


def test_a_hip_source_fans_out(ws, farm, hipcxx):
    """With HIP's real headers, debug information, a warning, and a source outside the directory."""
    ws.write("a.cu", f"#include <hip/hip_runtime.h>\nvoid host() {{ int unused; }}\n{HEAVY}")
    flags = ["-xhip", "--offload-arch=gfx942,gfx1100", "-O2", "-g", "-Wall", "-MMD"]
    command = [hipcxx, *flags, "-c", f"../{ws.path.name}/a.cu", "-o", "a.o"]
    sent = expect_as_local(ws, command, farm.env, ("a.o", "a.d"))
    assert "int unused;" in sent.result.stderr
    assert set(sent.on_farm) == {
        "host compile",
        *(
            f"{step} for {arch}"
            for step in ("device compile", "pieces")
            for arch in ("gfx942", "gfx1100")
        ),
    }
    assert not sent.back


def test_a_cuda_source_fans_out(ws, farm):
    ws.write("a.cu", f"__global__ void warns() {{ int unused; }}\n{HEAVY}")
    archs = [f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in (80, 90)]
    command = [toolchain.nvcc(), *archs, "-O2", "-lineinfo", "-MD", "-c", ws / "a.cu", "-o", "a.o"]
    sent = expect_as_local(ws, command, farm.env, ("a.o", "a.d"))
    assert "int unused;" in sent.result.stderr
    assert set(sent.on_farm) == {
        *("cudafe++", "cicc for compute_80", "cicc for compute_90"),
        *("ptxas for sm_80", "ptxas for sm_90", "host compiler"),
    }
    assert set(sent.here) == {"preprocessor", "fatbinary"}


@pytest.mark.parametrize(
    "flags", [pytest.param(["-G"], marks=IF_THOROUGH), ["-lineinfo", "-rdc=true"]], ids=" ".join
)
def test_a_cubin_that_shows_its_ptx_is_made_here(ws, farm, flags):
    ws.write("a.cu", HEAVY)
    command = [toolchain.nvcc(), "-arch=sm_90", *flags, "-cubin", ws / "a.cu", "-o", "a.o"]
    assert expect_as_local(ws, command, farm.env).here["ptxas for sm_90"] == 1


def test_the_stock_compiler_agrees(ws, farm, compiler):
    ws.write("a.cu", HEAVY)
    env = empty_store(ws) | farm.env | {"FATLINK_TRACE": ws / "trace"}
    expect_alike(ws, *compiler.command, *COMPILE, env=env)
    assert int(statistics(ws, env)["steps on farm"]) >= 3


@pytest.mark.parametrize(
    ("flags", "host_code"),
    [
        (["-O0"], ""),
        pytest.param(["-O2", "-g"], "", marks=IF_THOROUGH),
        pytest.param(["-O2"], 'const char* name = "__builtin_COLUMN";', marks=IF_THOROUGH),
        (["-O2", "-Xcompiler=-Wall"], "int warns(int a, unsigned b) { return a < b; }"),
    ],
    ids=["unoptimised", "debug information", "columns", "a warning"],
)
def test_host_code_that_could_differ_is_compiled_here(ws, farm, flags, host_code):
    ws.write("a.cu", f"__global__ void k() {{}}\n{host_code}")
    command = [toolchain.nvcc(), "-arch=sm_90", *flags, *COMPILE]
    assert expect_as_local(ws, command, farm.env).here["host compiler"] == 1


CALLS = "__attribute__((noinline)) static __device__ float shared(float x) { return x * x; }"
CALLS += HEAVY.replace("*out = sum", "*out = shared(sum)")
CALLS_THROUGH_LDS = "__shared__ float lds[64];" + CALLS.replace("x * x", "lds[(int)x] += x")
WARNS = """
    __global__ void other() {}
    __global__ void loops(volatile int* out) {
    #pragma clang loop unroll(full)
      while (*out) ++out;
    }
    """


@pytest.mark.parametrize(
    "source", [CALLS, CALLS_THROUGH_LDS, WARNS], ids=["calls", "joins", "warns"]
)
def test_a_request_that_was_not_foreseen_runs_the_front_end_again(ws, farm, source):
    ws.write("a.cu", source)
    sent = expect_as_local(ws, [*clang().command, *COMPILE], farm.env)
    assert ("not unrolled" in sent.result.stderr) == (source == WARNS)
    assert sent.on_farm["device compile for gfx942"] >= 2
    assert "device compile for gfx942" not in sent.here


def test_a_worker_sees_the_files_as_they_are_here(ws, farm, hipcxx):
    """Equal files are two, a link is the same file, and one that is only asked about exists."""
    for name in ("one/twin.h", "two/twin.h"):
        ws.write(name, "#pragma once\n+ 1 + sizeof(__FILE__)\n")
    (ws / "link").symlink_to("one")
    ws.write("with space/asked.h", "")
    ws.write(
        "a.cu",
        """
        __device__ int sum = 0
        #include "one/twin.h"
        #include "two/twin.h"
        #include "link/twin.h"
        #if __has_include(<asked.h>) && !__has_include(<absent.h>)
        + 100
        #endif
        ;
        """,
    )
    (ws / "empty").mkdir()
    flags = ["-Iwith space", "-Iempty", "-Iabsent", "-Wmissing-include-dirs"]
    sent = expect_as_local(ws, [*clang(hipcxx).command, *flags, *COMPILE], farm.env)
    assert set(sent.on_farm) == {"device compile for gfx942", "host compile"}
    assert not {"device compile for gfx942", "host compile"} & set(sent.here)


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("const char* stamp = __TIMESTAMP__;", []),
        ('asm(".incbin \\"a.cu\\"");', []),
        ("void warns() { 1; }", ["-fdiagnostics-absolute-paths"]),
    ],
    ids=["a time", "assembly", "absolute paths"],
)
def test_a_front_end_that_needs_this_machine_runs_here(ws, farm, text, flags):
    ws.write("a.cu", f"__global__ void k() {{}}\n{text}")
    sent = expect_as_local(ws, [*clang().command, *flags, *COMPILE], farm.env)
    assert sent.here["host compile"] == 1
    assert not sent.warnings


def test_an_error_is_the_local_compilers(ws, farm, compiler):
    ws.write("a.cu", "__global__ void k() { undeclared(); }")
    sent = expect_as_local(ws, [*compiler.command, *COMPILE], farm.env, ok=False)
    assert "undeclared" in sent.result.stderr
    assert sent.back
    assert not sent.warnings


def test_fatlink_build_sends_its_steps(ws, farm, compiler):
    declarations = '#include "portable.h"\n__device__ float twice(float);\n'
    ws.write("a.cu", f"{declarations}{HEAVY}__global__ void k(float* p) {{ *p = twice(*p); }}")
    ws.write("b.cu", declarations + "__device__ float twice(float x) { return 2 * x; }")
    command = [*compiler.vendor.step("build"), "-O2", "a.cu", "b.cu", "-o", "a.o"]
    sent = expect_as_local(ws, command, farm.env)
    steps = ["host compile", "device compile for gfx942"]
    if not compiler.is_amd:
        steps = ["host compiler", "cudafe++", "cicc for compute_90"]
    assert [sent.on_farm[step] for step in steps] == [2] * len(steps)
    assert not sent.back


def test_cmake_sends_its_steps(ws, farm):
    ws.write("a.cu", HEAVY)
    project = TinyProject(ws).describe("fatlink_add_library(k STATIC SOURCES a.cu)")
    project.configure("-DCMAKE_BUILD_TYPE=Release")
    archives = []
    for env in (farm.env | {"FATLINK_LOG": ws / "log"}, {}):
        project.build("clean")
        project.build(env=empty_store(ws) | env)
        archives.append([path.read_bytes() for path in sorted((ws / "build").rglob("*.o"))])
    assert archives[0] == archives[1] != []
    assert set(places_in((ws / "log").read_text())["on the farm"]) == {
        "host compile",
        "device compile for gfx942",
        "pieces for gfx942",
    }


def test_the_statistics_and_the_timeline_show_where_steps_ran(ws, farm):
    ws.write("a.cu", HEAVY)
    env = empty_store(ws) | farm.env | {"FATLINK_TRACE": ws / "trace", "FATLINK_LOG": ws / "log"}
    ws.fatlink(*clang().command, *COMPILE, env=env)
    places = places_in((ws / "log").read_text())
    counts = json.loads(ws.fatlink("cache", "--json", env=env).stdout)
    assert counts["steps_on_farm"] == places["on the farm"].total() == 3
    assert counts["steps_here"] == places["here"].total()
    assert counts["cpu_seconds_on_farm"] > counts["steps_back_from_farm"] == 0

    events = json.loads((ws / "trace").read_text())
    (group,) = {each["pid"] for each in events if "on the farm" in each["args"].get("name", "")}
    drawn = [each["args"]["step"] for each in events if (each["pid"], each["ph"]) == (group, "X")]
    assert sorted(drawn) == sorted(places["on the farm"].elements())


def test_workers_may_have_the_tools(ws, farm, compiler):
    """The platform property gives these workers this machine's directories."""
    ws.write("a.cu", HEAVY)
    env = farm.env | {
        "FATLINK_REMOTE_TOOLS": "installed",
        "FATLINK_REMOTE_PLATFORM": "inject=tools",
    }
    sent = expect_as_local(ws, [*compiler.command, *COMPILE], env)
    assert sent.on_farm.total() >= 3
    assert not sent.back


def test_the_server_is_a_remote_cache_too(ws, farm):
    env = {"FATLINK_REMOTE_CACHE": farm.env["FATLINK_REMOTE_EXECUTOR"]}
    assert "read and written" in ws.fatlink("cache", "--check-remote", env=env).stdout
    expect_sharing(ws, clang(), env, env | {"FATLINK_REMOTE_READONLY": 1})
