"""A command means what it means to the compiler: in every spelling, from a file, from the
environment, and behind the wrappers of other projects."""

import os

import pytest

from launcher.launching import CACHED, GLOBALS, is_linked, launch, linked_kernels, logged, logging
from support import toolchain
from verify.verifying import clang, expect_alike, expect_right, nvcc, script

KERNEL = "__global__ void k(int* out) { *out = 1; }\n"


def test_every_spelling_of_threads_is_cached(ws):
    ws.write("device.h", "")
    ws.write("host.h", "")
    ws.write(
        "k.cu",
        f'#ifdef __CUDA_ARCH__\n#include "device.h"\n#else\n#include "host.h"\n#endif\n{KERNEL}',
    )
    ws.write("options", "--threads 3\n")
    archs = ["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=sm_90"]
    command = [toolchain.nvcc(), *archs, "-MD", "-c", "k.cu"]
    expect_alike(ws, *command, "-t4")
    for flags in (["-t", "2"], ["--threads=0"], ["-optf", "options"]):
        assert launch(ws, *command, *flags)[1] in CACHED
    env = {"NVCC_APPEND_FLAGS": "--threads 4"}
    assert launch(ws, *command, env=env)[1] in CACHED
    assert launch(ws, *command, env=env)[1] == "reused"
    ws.fatlink("compile", "--arch=sm_90", "k.cu", "-o", "k.o", env=env)


def test_date_from_the_environment_is_cached_and_reaches_the_code(ws):
    ws.write("k.cu", "__device__ char date[] = __DATE__;\n" + KERNEL)
    for date in (1700000000, 1700086400):
        expect_alike(ws, *clang().command, "-c", "k.cu", env={"SOURCE_DATE_EPOCH": date})


@pytest.mark.parametrize("name", ["-k.cu", "@k.cu"])
def test_source_whose_name_starts_like_an_option(ws, name):
    ws.write(name, KERNEL)
    assert launch(ws, *nvcc().command, "-c", f"./{name}", "-o", "k.o")[1] in CACHED


def test_ptx_alone_is_cached(ws):
    ws.write("k.cu", KERNEL)
    expect_alike(ws, toolchain.nvcc(), "-gencode=arch=compute_90,code=compute_90", "-c", "k.cu")


def test_compiler_named_by_a_relative_path(ws):
    ws.write("k.cu", KERNEL)
    (ws / "cuda").symlink_to(toolchain.cuda_root())
    assert launch(ws, "cuda/bin/nvcc", *nvcc().flags, "-c", "k.cu")[1] in CACHED


@pytest.mark.parametrize("side", ["ifdef", "ifndef"], ids=["device", "host"])
def test_failed_compile_leaves_the_depfile_that_clang_leaves(ws, hipcxx, side):
    ws.write("own.h", "")
    command = [*clang(hipcxx).command, "-MD", "-c", "k.cu"]
    for fault in ("nonsense;", '#include "missing.h"'):
        ws.write("k.cu", f'#{side} __HIP_DEVICE_COMPILE__\n#include "own.h"\n{fault}\n#endif\n')
        left = []
        for launcher in ([], [toolchain.FATLINK]):
            ws.write("k.d", "from an earlier build\n")
            ws.run(*launcher, *command, ok=False)
            left.append((ws / "k.d").exists() and (ws / "k.d").read_text())
        assert left[1] == left[0]


@pytest.fixture
def hipcc():
    """AMD's own program, and the environment that leads it to the newest compiler."""
    program = toolchain.find_program(os.environ.get("FATLINK_TEST_HIPCC"), "hipcc")
    rocm = toolchain.hipcxx(toolchain.hip_versions()[-1]).parents[1]
    paths = {"ROCM_PATH": rocm, "HIP_PATH": rocm, "HIP_CLANG_PATH": rocm / "llvm/bin"}
    return program, {"HIP_PLATFORM": "amd", **paths}


def test_real_hipcc_takes_flags_from_the_environment(ws, hipcc):
    program, env = hipcc
    ws.write("k.cpp", "#include <hip/hip_runtime.h>\n__global__ void k(int* p) { *p = VALUE; }\n")
    env |= {"HCC_AMDGPU_TARGET": "gfx942", "HIPCC_COMPILE_FLAGS_APPEND": "-DVALUE=2 -O1"}
    expect_alike(ws, program, "-c", "k.cpp", env=env)


def test_real_hipcc_links_with_flags_from_the_environment(ws, hipcc):
    program, env = hipcc
    env |= {
        "HIPCC_COMPILE_FLAGS_APPEND": "-fgpu-rdc",
        "HIPCC_LINK_FLAGS_APPEND": "-fgpu-rdc --offload-compress",
    }
    command = [program, "--offload-arch=gfx942"]
    assert (
        launch(ws, *command, "-c", GLOBALS / "main.cu", GLOBALS / "other.cu", env=env)[1] in CACHED
    )
    assert is_linked(launch(ws, *command, "main.o", "other.o", "-o", "app", env=env)[1])
    ws.run(*command, "main.o", "other.o", "-o", "stock", env=env)
    assert linked_kernels(ws, "app") == linked_kernels(ws, "stock")
    assert b"CCOB" in (ws / "app").read_bytes()


def test_real_nvcc_wrapper_of_kokkos_compiles_and_links(ws):
    wrapper = toolchain.find_program(os.environ.get("FATLINK_TEST_NVCC_WRAPPER"), "nvcc_wrapper")
    env = {"PATH": f"{toolchain.nvcc().parent}:{os.environ['PATH']}"}
    ws.write("one.cpp", "__device__ int one() { return 1; }")
    ws.write(
        "main.cpp", "__device__ int one(); __global__ void k(int* p) { *p = one(); } int main() {}"
    )
    command = [wrapper, "-arch=sm_90", "--relocatable-device-code=true"]
    for name in ("one", "main"):
        what = launch(ws, *command, "-c", f"{name}.cpp", env=env)[1]
        assert what.startswith("passed through (no_gpu_source)")
    expect_right(ws, *command, "one.o", "main.o", "-o", "app", env=env)
    assert launch(ws, *command, "one.o", "main.o", "-o", "app", env=env)[1].startswith(
        "passed through ("
    )
    assert linked_kernels(ws, "app") == {"sm_90": [["k"]]}


@pytest.mark.parametrize("place", ["environment", "file", "command line"])
def test_the_user_s_own_ccache_prefix_keeps_working(ws, place):
    ccache = [toolchain.find_program("ccache", "ccache")]
    farm = script(ws, "farm", 'echo "$@" >>used; exec "$@"')
    env = {"CCACHE_DIR": ws / "ccache", "CCACHE_PREFIX": farm if place == "environment" else None}
    ws.write("ccache/ccache.conf", f"prefix_command = {farm}\n" if place == "file" else "")
    if place == "command line":
        ccache.append(f"prefix_command={farm}")
        if ws.run(*ccache, "true", ok=None, env=env).returncode != 0:
            pytest.skip("needs ccache 4.8")
    ws.write("k.cu", KERNEL)
    ws.write("plain.cpp", "")
    for command in (["g++", "-c", "plain.cpp"], [*clang().command, "-c", "k.cu"]):
        ws.fatlink(*ccache, *command, env=env | logging(ws))
    plain, gpu = (ws / "used").read_text().splitlines()
    assert "plain.cpp" in plain and "fatlink" not in plain
    assert gpu.startswith(f"{toolchain.FATLINK} ") and logged(ws)[-1] in CACHED
