"""examples/optional_backend."""

import shutil

import pytest

from nvidia import steps
from support import gpu, toolchain
from support.cmake import CMakeProject

RIGHT = "-2 1 6"
ARCHS = {"cuda": "sm_90", "rocm": "gfx942"}
COMPILERS = {"cuda": toolchain.nvcc, "rocm": toolchain.hipcxx}


def build(ws, *backends):
    shutil.copytree(toolchain.ROOT / "examples/optional_backend", ws.path, dirs_exist_ok=True)
    options = []
    for name in backends:
        COMPILERS[name]()
        ws.run("make", "-C", "third_party", f"libactivations_{name}.a")
        options += [f"-DUSE_{name.upper()}=ON", f"-D{name.upper()}_ARCHS={ARCHS[name]}"]
    CMakeProject(ws).configure(*options)
    CMakeProject(ws).build()
    return "build/run_backends"


def results(output):
    return dict(line.split(": ") for line in output.splitlines())


def test_with_no_back_end_the_cpu_remains(ws):
    assert results(ws.run(ws / build(ws)).stdout) == {"cpu": RIGHT}


def test_one_library_holds_the_same_sources_for_both_vendors(ws):
    program = build(ws, "cuda", "rocm")
    assert steps.contents(ws, "build/libruntime.so") == ["sm_90.cubin"]
    assert b"amdgcn-amd-amdhsa--gfx942" in (ws / "build/libruntime.so").read_bytes()
    found = results(ws.run(ws / program).stdout)
    assert found.keys() == {"cpu", "cuda", "rocm"}
    assert set(found.values()) <= {RIGHT, "no device"}


@pytest.mark.parametrize("backend", ARCHS)
def test_back_end_calls_the_third_partys_function(ws, backend):
    if gpu.launcher(ARCHS[backend]) is None:
        pytest.skip(f"needs a {ARCHS[backend]} GPU or a launcher")
    output = ws.run_on_gpu(ARCHS[backend], build(ws, backend)).stdout
    assert results(output) == {"cpu": RIGHT, backend: RIGHT}
