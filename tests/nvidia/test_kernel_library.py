"""Every specialisation of kernels/ against the CPU. These take minutes, and need a GPU to start.

The driver compiles PTX on one core, so the library is checked in parts that run side by side.
"""

import pytest

from nvidia import steps
from support import toolchain
from support.cmake import CMakeProject

TYPES = ["i8,u8", "i16,u16", "i32,u32", "i64,u64", "f16,bf16", "f32,f64"]
OPS = ["sum,prod", "min,max"]


def build_checker(ws, archs, only="", jobs=2):
    steps.needs_gpu()
    project = CMakeProject(ws, toolchain.ROOT / "kernels")
    options = [f"-DCMAKE_CUDA_ARCHITECTURES={archs}", f"-DFATLINK_ONLY={only}"]
    project.configure("-DCMAKE_BUILD_TYPE=Release", *options)
    project.build(jobs=jobs)
    return "build/check_kernels"


def check(ws, program, **options):
    """Returns the line of totals."""
    totals = ws.run_on_gpu("sm_90", program, **options).stdout.splitlines()[-1]
    print(totals)
    return totals


def test_whole_library(ws):
    program = build_checker(ws, "80-real;90-real", jobs=16)
    assert check(ws, program) == "764 passed, 0 failed, 0 not built"


@pytest.mark.parametrize("ops", OPS)
@pytest.mark.parametrize("types", TYPES)
def test_part_from_sm_80_ptx(ws, types, ops):
    program = build_checker(ws, "80", f"type={types} op={ops}")
    assert " passed, 0 failed" in check(ws, program)
    steps.sanitize(ws, "memcheck", program, "--small")


@pytest.mark.parametrize("ops", OPS)
@pytest.mark.parametrize("types", TYPES)
def test_part_under_the_sanitizers(ws, types, ops):
    program = build_checker(ws, "90-real", f"type={types} op={ops}")
    for tool in ["memcheck", *steps.OTHER_SANITIZERS]:
        steps.sanitize(ws, tool, program, "--small")
