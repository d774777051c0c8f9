"""Flags, names, early cut-off, reproducibility and compiler caches."""

import re

import pytest

from nvidia import steps
from support import toolchain
from support.workspace import Workspace

ODD = "a b,c$HOME`x`#'é"
STATICS = """
    static __device__ int value;
    static __global__ void kernel() { value += 1; }
    void launch() { kernel<<<1, 1>>>(); }
"""


def both_halves(ws, source, *flags, arch="90", **options):
    """Returns the commands that ran."""
    common = [f"--arch={arch}", "-v", *flags, source, "-o"]
    device = ws.fatlink("compile", *common, "device.o", **options)
    return device.stderr + ws.fatlink("host", *common, "host.o", **options).stderr


def test_odd_names_and_definitions_arrive_intact(ws):
    ws.write(f"{ODD}/{ODD}.h", "#define FROM_HEADER 1")
    ws.write(f"{ODD} system/system.h", "")
    source = """
        #include <system.h>
        static_assert(FROM_HEADER && sizeof((int[]){LIST}) == 8);
        __device__ char on_device[] = TEXT;
        char on_host[] = TEXT;
    """
    name = f'{ODD}/-"{ODD}.cu'
    ws.write(name, source)
    flags = [f'-DTEXT="{ODD} \\"q\\" \\\\"', "-DLIST=1,2", f"-I{ODD}", "-include", f"{ODD}.h"]
    both_halves(ws, name, *flags, "-isystem", f"{ODD} system", "-MD")
    for half in ("device", "host"):
        assert f'{ODD} "q" \\\0'.encode() in (ws / f"{half}.o").read_bytes()
        assert "a\\ b,c$$HOME`x`\\#'é\\ system/system.h" in (ws / f"{half}.d").read_text()
    ws.fatlink("link", "--arch=90", (ws / "device.o").rename(ws / f"{ODD}.o"), "-o", f"{ODD}.elf")
    ws.fatlink("bundle", f"{ODD}.elf", "-o", f"{ODD}.fatbin")
    assert steps.contents(ws, (ws / f"{ODD}.fatbin").rename(ws / "k.fatbin"))[0] == "sm_90.cubin"


def test_flags_reach_their_tools(ws):
    ws.write("k.cu", "static_assert(__cplusplus == 202002 && A + B == 3);" + STATICS)
    host = ["-fPIC", "-fvisibility=hidden", "-Wall", "-Wpedantic", "-Werror", "-pthread", "-g"]
    host += ["-O2", "-std=gnu++20", "-Xcompiler=-DA=1,-DB=2"]
    device = ["-Xptxas", "-v", "--use_fast_math", "-lineinfo", "-Werror=all-warnings"]
    log = both_halves(ws, "k.cu", *host, *device)
    assert "ptxas info" in log
    assert re.search(r"cicc .*-ftz=1", log)
    assert re.search(r"HIDDEN .*_Z6launchv", ws.run("readelf", "-sW", "host.o").stdout)
    assert ".debug_info" in ws.run("readelf", "-SW", "host.o").stdout


def test_host_half_makes_no_device_code_and_depends_on_both_passes(ws):
    ws.write("host.h", "")
    ws.write("device.h", "")
    ws.write("k.cu", '#ifdef __CUDA_ARCH__\n#include "device.h"\n#else\n#include "host.h"\n#endif')
    log = ws.fatlink("host", "--arch=80,86,90", "-v", "-MD", "k.cu", "-o", "k.o").stderr
    assert "/ptxas " not in log
    assert log.count("/cicc --") == log.count("--device-syntax-only") == 1
    assert {"host.h", "device.h"} <= set((ws / "k.d").read_text().split())


def test_emits_ptx_and_assembly(ws):
    ptx = steps.compile_text(ws, "f.cu", steps.FUNCTION, "sm_90", "--emit=ir")
    assert ".target sm_90" in (ws / ptx).read_text()
    toolchain.find_program("nvdisasm", "nvdisasm")
    assert "RET." in (ws / steps.compile_device(ws, "f.cu", "sm_90", "--emit=asm")).read_text()


def test_dry_run_writes_nothing(ws):
    ws.write("f.cu", steps.FUNCTION)
    for step in ("compile", "host"):
        assert "cicc" in ws.fatlink(step, "--arch=90", "--dry-run", "f.cu", "-o", "f.o").stdout
    assert [path.name for path in ws.path.iterdir()] == ["f.cu"]


def test_each_half_stops_where_its_input_is_known(ws):
    def tools(text, *flags):
        ws.write("k.cu", text)
        return set(steps.tools_run(both_halves(ws, "k.cu", *flags, arch="sm_90")))

    assert tools(STATICS) == {"cicc", "ptxas", "cudafe++", "front end", "host"}
    first = [(ws / name).read_bytes() for name in ("device.o", "host.o")]
    assert tools("    // A comment.\n" + STATICS) == set()
    assert [(ws / name).read_bytes() for name in ("device.o", "host.o")] == first
    assert "ptxas" not in tools("    struct Unused {};\n" + STATICS)
    assert "ptxas" in tools(STATICS, "-Xptxas=-O1")


def test_the_first_edit_of_a_device_function_runs_one_front_end(ws):
    source = """
        __device__ void slow(double* out) {
        #pragma unroll
          for (int i = 0; i < 80; ++i) out[i] = sin(out[i + 1]) / tan(out[i]);
        }
    """

    def tools(text):
        ws.write("k.cu", text)
        said = ws.fatlink(
            "compile", "--arch=sm_80", "-v", "-Xptxas=-O0", "k.cu", "-o", "k.o"
        ).stderr
        return steps.tools_run(said)

    tools(source)
    assert tools(source.replace("i + 1", "i + 2")) == ["cicc", "ptxas"]


def test_a_kernel_that_loses_speed_as_relocatable_code_is_named(ws):
    ws.fatlink("generate", toolchain.ROOT / "kernels/spec.py", "--only=multiply_f16", "-o", "out")
    ws.write("k.cu", '#include "out/multiply_f16.cu"\n__device__ void lent() {}')
    command = ["compile", "--arch=sm_90a", f"-I{toolchain.ROOT}/kernels", "k.cu"]
    warning = ws.fatlink(*command, "-o", "k.o").stderr.split("fatlink: warning: ")[1]
    assert "ignored setmaxnreg in coll_multiply_f16_kernel" in warning
    assert "serialised wgmma in coll_multiply_f16_kernel" in warning
    assert "fatlink: warning" not in ws.fatlink(*command, "-w", "-o", "k.o").stderr


@pytest.mark.parametrize("flags", [[], ["--lto"]])
def test_same_bytes_from_any_directory(ws, flags):
    def build(directory):
        inside = Workspace(ws / directory)
        source = inside.write("k.cu", STATICS)
        options = [f"--root={inside.path}", *flags]
        return (inside / steps.library(inside, "k", ["90"], [source], flags=options)).read_bytes()

    assert build("one") == build("another directory")


def test_ccache_serves_a_second_directory_and_changes_nothing(ws):
    ccache = toolchain.find_program("ccache", "ccache")
    source = ws.write("k.cu", STATICS)
    env = {"CCACHE_DIR": ws / "cache", "CCACHE_BASEDIR": None}

    def build(directory, *flags):
        (ws / directory).mkdir()
        both_halves(Workspace(ws / directory), source, *flags, env=env)
        return {path.name: path.read_bytes() for path in (ws / directory).iterdir()}

    def hits():
        statistics = ws.run(ccache, "--print-stats", env=env).stdout
        return sum(map(int, re.findall(r"^\w+_cache_hit\t(\d+)", statistics, re.M)))

    launcher = f"--launcher={ccache}"
    assert build("plain") == build("first $, directory", launcher) == build("second", launcher)
    assert hits() == 2
    build("other definitions", launcher, "-DOTHER")
    assert hits() == 2
