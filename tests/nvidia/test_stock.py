"""`fatlink nvcc -c` gives what nvcc gives, and runs only the steps that an edit reaches."""

import os
import re
import shlex
import shutil

import pytest

from nvidia import steps
from support import toolchain
from support.workspace import Workspace

SOURCE = """
    #include "k.h"
    #include <system.h>
    __device__ int counter;
    int launch(float* data);
    int first = 1;
    namespace { __global__ void kernel(float* data) { *data = mix(*data) + counter++; } }
    int launch(float* data) { kernel<<<1, 1>>>(data); return LIMIT; }
"""
# nvcc puts the time and its process id into the names of such a source.
NO_EXTERNAL_SYMBOL = """
    #include "k.h"
    namespace { __global__ void kernel(float* data) { *data = mix(*data); } }
    template <class T> void launch(T* data) { kernel<<<1, 1>>>(data); }
    template void launch(float*);
"""
HEADER = """
    #define LIMIT 1
    __device__ inline float mix(float x) {
      x += '"' + sizeof "R\\"(" + 1'0 * R"end(
    )"

    # 7
    )end"[int(x)]; int unused;
    #pragma unroll 2
      for (int i = 0; i < 4; ++i) x = x * x + 1;
      return x;
    }
"""
# Keeps the optimiser busy for longer than the front end, so that a look at the IR pays.
SLOW = """
    template <int N> __global__ void slow(double* out) {
    #pragma unroll
      for (int i = 0; i < 40; ++i) {
        double local[2] = {sin(out[i + N]), out[i]};
        out[i] = local[int(*out) & 1] / tan(out[i]);
      }
    }
    template __global__ void slow<1>(double*);
    template __global__ void slow<2>(double*);
"""
EVERYTHING = {"cudafe++", "cicc", "ptxas", "host"}


@pytest.fixture
def nvcc(tmp_path_factory):
    """The toolkit again, with tools that append their command lines to the file `log` in it."""
    copy = Workspace(tmp_path_factory.mktemp("toolkit"))

    def wrap(tool, name):
        script = f'#!/bin/sh\necho "$0 $*" >>{copy / "log"}\nexec {shlex.quote(tool)} "$@"\n'
        copy.write(name, script).chmod(0o755)

    def mirror(file, name):
        (wrap if file.endswith(("/cudafe++", "/ptxas", "/cicc")) else os.symlink)(file, name)

    # Only files are linked. Through a link to a directory, a script would replace the real tool.
    shutil.copytree(toolchain.cuda_root(), copy.path, copy_function=mirror, dirs_exist_ok=True)
    wrap("g++", "host/g++")
    return copy


def write_project(ws, header=HEADER, source=SOURCE):
    ws.write("k.cu", source)
    ws.write("a b/k.h", header)
    ws.write("system/system.h", "\nstatic __device__ void quiet() { int unused; }\n")


def outcome(ws, *command, ok=True):
    """The exit status, the messages, the depfile, and every section and symbol of the object."""
    for name in ("k.o", "k.d"):
        (ws / name).unlink(missing_ok=True)
    result = ws.run(*command, "-Ia b", "-isystem", "system", "k.cu", "-o", "k.o", ok=ok)
    messages = re.sub(r"Compile time = .*", "", result.stdout + result.stderr)
    depfile = (ws / "k.d").exists() and (ws / "k.d").read_text()
    dump = ws.run("objdump", "-srt", "k.o").stdout if ok else ""
    return result.returncode, messages, depfile, re.sub(r"tmpxft_\w+-\d+_", "", dump)


def launched(ws, nvcc, *flags, check=True):
    """Compiles through fatlink, compares with nvcc, and returns the tools that fatlink ran."""
    command = [nvcc / "bin/nvcc", "-ccbin", nvcc / "host/g++", *flags]
    nvcc.write("log", "")
    ours = outcome(ws, toolchain.FATLINK, *command)
    log = (nvcc / "log").read_text()
    assert not check or ours == outcome(ws, *command)
    return set(steps.tools_run(re.sub(r".*tmpxft.*", "", log)))


@pytest.mark.parametrize(
    "flags",
    [
        "-c -O2 -MD -Xptxas -v -gencode arch=compute_80,code=sm_80 -arch=sm_90",
        "-dc --threads 2 -gencode arch=compute_90,code=sm_90 -arch=sm_80"
        " -MMD -MP -MT target -Xcompiler '-fPIC'",
    ],
)
def test_the_object_is_that_of_nvcc(ws, nvcc, flags):
    write_project(ws)
    assert launched(ws, nvcc, *flags.split(), '-DTEXT="a b"') == EVERYTHING


def test_edits_stop_at_the_first_step_that_they_leave_unchanged(ws, nvcc):
    def after(header, source=SOURCE + SLOW):
        write_project(ws, header, source)
        return launched(ws, nvcc, "-c", "-arch=compute_80", "-code=sm_80", "-Xptxas=-O0")

    assert after(HEADER) == EVERYTHING
    assert after("    // Moves every line, and the warning with them.\n\n" + HEADER) == set()
    unused = "    __device__ inline int spare(int x) {\n      return 3 * x;\n    }\n"
    assert after(unused + HEADER) == {"cudafe++", "front end", "host"}
    # The kernel's own text shows this edit, so its IR is not worth a look.
    assert after(HEADER.replace("unroll 2", "unroll 1")) == {"cudafe++", "cicc", "ptxas"}


def test_another_checkout_is_served_and_equals_a_clean_build(ws, nvcc, monkeypatch):
    def build(name):
        checkout = Workspace(ws / name)
        write_project(checkout, source=NO_EXTERNAL_SYMBOL)
        tools = launched(checkout, nvcc, "-dc", "-arch=sm_80", f"-I{checkout / 'a b'}", check=False)
        return tools, (checkout / "k.o").read_bytes()

    assert build("one")[0] == EVERYTHING
    tools, served = build("two")
    assert tools == {"cudafe++", "host"}, "only these two see the module id"
    monkeypatch.setenv("FATLINK_CACHE_DIR", str(ws / "empty"))
    assert build("two") == (EVERYTHING, served)


POSITION = """
    struct Place {
      static __device__ constexpr int current(int line = __builtin_LINE()) { return line; }
    };
"""


@pytest.mark.parametrize(
    ("expression", "tools"),
    [
        ("__builtin_LINE()", {"cudafe++", "cicc", "ptxas"}),
        ("Place::current()", {"cudafe++", "cicc", "ptxas"}),
        ("1", set()),
    ],
)
def test_lines_count_where_the_code_can_see_them(ws, nvcc, expression, tools):
    header = POSITION + HEADER.replace("x * x + 1", f"x * x + {expression}")
    write_project(ws, header)
    launched(ws, nvcc, "-c", "-arch=sm_80", check=False)
    write_project(ws, "    // A comment.\n" + header)
    assert launched(ws, nvcc, "-c", "-arch=sm_80") - {"host"} == tools


def test_line_information_is_nvccs_after_comments(ws, nvcc):
    """From sm_100 on, a cubin has a second line table."""

    def after(header, time):
        write_project(ws, header, SOURCE.replace("counter++", "counter++ + (NULL != data) + *data"))
        os.utime(ws / "a b/k.h", (time, time))
        return launched(ws, nvcc, "-c", "-arch=sm_100", "-lineinfo")

    assert after(HEADER, 1_500_000_000) == EVERYTHING
    assert after(HEADER + "    // Moves no line.\n", 1_600_000_000) == set()
    assert after("    // Moves them all.\n" + HEADER, 1_700_000_000) == {"ptxas"}


@pytest.mark.parametrize(
    ("side", "beside", "tools"),
    [
        ("", "", {"cudafe++", "host"}),
        ("", "int idle;", {"cudafe++", "host", "cicc"}),
        ("__host__ __device__", "", EVERYTHING),
    ],
    ids=["host", "quoted in a warning", "device"],
)
def test_the_line_of_an_assertion_counts_only_on_its_side(ws, nvcc, side, beside, tools):
    check = f"""
    {side} void report(const char* file, unsigned line);
    {side} void check() {{ {beside} report(__FILE__, static_cast<unsigned>(__LINE__)); }}
    """
    write_project(ws, HEADER + check)
    launched(ws, nvcc, "-dc", "-arch=sm_80", check=False)
    write_project(ws, "    // A comment.\n" + HEADER + check)
    assert launched(ws, nvcc, "-dc", "-arch=sm_80") - {"front end"} == tools


def test_assert_of_a_newer_glibc_keeps_its_line_and_ties_no_other(ws, nvcc):
    check = """
        #include <cassert>
        #define check(e) (static_cast<bool>(e) ? void(0) : __assert_fail \\
          (#e, __builtin_FILE (), __builtin_LINE (), __extension__ __PRETTY_FUNCTION__))
        __host__ __device__ void verify(int x) {
          check(x >
                0); check(x < 9);
        }
    """
    for header_lines, check_lines, tools in (0, 0, EVERYTHING), (1, 0, set()), (1, 1, EVERYTHING):
        write_project(ws, "    //\n" * header_lines + HEADER, SOURCE + '    #include "check.h"\n')
        ws.write("check.h", "        //\n" * check_lines + check)
        assert launched(ws, nvcc, "-dc", "-arch=sm_80") - {"front end"} == tools


def test_debug_code_is_that_of_nvcc(ws):
    """The objects differ, since nvcc's names a temporary file."""
    write_project(ws)

    def code(*command):
        outcome(ws, *command, toolchain.nvcc(), "-c", "-G", "-arch=sm_80")
        return steps.cuobjdump(ws, "-sass", "k.o")

    assert code(toolchain.FATLINK) == code()


@pytest.mark.parametrize("mistake", ["#ifdef __CUDA_ARCH__\nint x = y;\n#endif", "#error no"])
def test_errors_are_those_of_nvcc(ws, mistake):
    write_project(ws, f"{HEADER}\n{mistake}\n")
    command = [toolchain.nvcc(), "-c", "-arch=sm_80"]
    assert outcome(ws, toolchain.FATLINK, *command, ok=False) == outcome(ws, *command, ok=False)
