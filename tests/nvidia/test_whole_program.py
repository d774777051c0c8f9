"""A Hopper source that shares no device symbol gets whole-program code inside a library's image."""

import re

import pytest

from nvidia import steps
from nvidia.steps import PROGRAMS
from support import gpu, toolchain

HOPPER = (PROGRAMS / "hopper.cu").read_text()
RELOCATABLE = {
    "main.cu": """
        #include <cstdio>
        extern __constant__ float weights[4];
        __constant__ float bias = 100;
        __device__ float staged(float);
        __global__ void ordinary(float* out) { out[0] = staged(weights[2]) + bias; }
        void first(float*);
        void second(float*);
        int main() {
          float* out;
          cudaMallocManaged(&out, 8);
          out[1] = 0;
          first(out);
          second(out);
          ordinary<<<1, 1, 4>>>(out);
          cudaDeviceSynchronize();
          std::printf("%g\\n", out[0]);
        }
        """,
    "lender.cu": """
        __constant__ float weights[4] = {1, 2, 3, 4};
        __device__ float staged(float x) {
          extern __shared__ float ring[];
          __shared__ volatile float own[7];
          ring[0] = own[threadIdx.x] = x;
          return own[0] * ring[0];
        }
        """,
}


def instructions(ws, file, kernel):
    functions = re.split(r"Function : ", steps.cuobjdump(ws, "-sass", file))
    (text,) = (each for each in functions if kernel in each.partition("\n")[0])
    return re.findall(r"/\*[0-9a-f]{4}\*/ +(.*?) *;", text)


def test_the_kernel_librarys_product_has_nvccs_own_instructions(ws):
    ws.fatlink("generate", toolchain.ROOT / "kernels/spec.py", "--only=multiply_f16", "-o", "out")
    source = [f"-I{toolchain.ROOT}/kernels", "out/multiply_f16.cu"]
    assert not ws.fatlink("compile", "--arch=sm_90a", *source, "-o", "k.o").stderr
    other = steps.compile_text(ws, "lender.cu", RELOCATABLE["lender.cu"], "sm_90a")
    link = ["link", "--arch=sm_90a", "-Werror=all-warnings", other, "k.o", "-o", "image.elf"]
    assert not ws.fatlink(*link).stderr
    ws.run(toolchain.nvcc(), "-arch=sm_90a", "-cubin", *source, "-o", "whole.cubin")
    ours = instructions(ws, "image.elf", "multiply")
    assert any("USETMAXREG" in each for each in ours)
    assert ours == instructions(ws, "whole.cubin", "multiply")


@gpu.static_then_run("sm_90")
def test_it_runs_beside_relocatable_code(ws, runs):
    for name, text in RELOCATABLE.items():
        ws.write(name, text)
    for name, step in (("first", 2), ("second", 3)):
        ws.write(f"{name}.cu", HOPPER.replace("NAME", name).replace("STEP", str(step)))
    sources = ["first.cu", "--device-source=lender.cu", "second.cu", "main.cu"]
    assert not ws.fatlink("build", "--arch=90a-real", *sources, "-o", "k.o").stderr
    assert "specialised<2>" in ws.fatlink("inspect", "--why", "k.o").stdout
    program = ws.link_program("sm_90", "k.o")
    assert steps.cuobjdump(ws, "-sass", program).count("USETMAXREG") == 4
    if runs:
        assert steps.run(ws, program).splitlines() == ["14 1", "19 1", "109"]


@pytest.mark.parametrize(
    "shared",
    [
        "__constant__ float factor;",
        "__device__ float lent(float x) { return x; }",
        "extern __device__ int needed; __global__ void other() { ++needed; }",
    ],
)
def test_a_source_that_shares_a_symbol_stays_relocatable_and_is_named(ws, shared):
    ws.write("k.cu", HOPPER + shared)
    command = ["compile", "--arch=sm_90a", "-DNAME=run", "-DSTEP=1", "k.cu", "-o", "k.o"]
    for _ in ("compiled", "from the cache"):
        warning = ws.fatlink(*command).stderr.split("fatlink: warning: ")[1]
        assert re.search("ignored setmaxnreg in .*specialised", warning)
        assert "--standalone-source" in warning


def test_dynamic_shared_memory_that_another_source_defines_is_an_error(ws):
    user = steps.compile_text(ws, "k.cu", HOPPER, "sm_90a", "-DNAME=run", "-DSTEP=1")
    text = "__shared__ float ring[128]; __global__ void fill() { ring[threadIdx.x] = 1; }"
    owner = steps.compile_text(ws, "owner.cu", text, "sm_90a")
    said = ws.fatlink_fails("link", "--arch=sm_90a", user, owner, "-o", "image.elf")
    assert f"{user} takes ring for dynamic shared memory, but {owner} defines it" in said
