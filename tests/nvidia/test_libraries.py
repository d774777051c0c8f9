"""Each kind of CMake library, in a project that enables only C++."""

import pytest

from nvidia import steps
from nvidia.steps import FEATURES, PROGRAMS
from support import toolchain
from support.cmake import CMakeProject

NO_ROCM = {"HIPCXX": None, "ROCM_PATH": None}


def build_features(ws, kind, *options):
    ws.write("main.cpp", "void run_features(); int main() { run_features(); }")
    project = f"""
        cmake_minimum_required(VERSION 3.25)
        project(features LANGUAGES CXX)
        find_package(fatlink REQUIRED)
        fatlink_add_library(features {kind} ARCHS 80 90-real
          SOURCES "{PROGRAMS}/features.cu" DEVICE_SOURCES "{PROGRAMS}/twice.cu")
        add_executable(program main.cpp)
        target_link_libraries(program PRIVATE features)
    """
    ws.write("CMakeLists.txt", project)
    CMakeProject(ws).configure(*options, env=NO_ROCM)
    CMakeProject(ws).build(env=NO_ROCM)
    return "build/program"


@pytest.mark.parametrize("kind", ["STATIC", "SHARED", "OBJECT"])
def test_variables_printf_and_device_side_launch(ws, kind):
    program = build_features(ws, kind)
    holder = "build/libfeatures.so" if kind == "SHARED" else program
    assert steps.contents(ws, holder)[:2] == ["sm_80.cubin", "sm_90.cubin"]
    assert steps.run(ws, program).splitlines() == FEATURES


def test_cub_kernels_have_one_name_in_every_architecture(ws):
    toolchain.find_program("cuobjdump", "cuobjdump")
    ws.fatlink("build", "--arch=sm_80,sm_90", PROGRAMS / "cub_namespace.cu", "-o", "k.o")
    program = ws.link_program("sm_90", "k.o")
    (name,) = {word for word in ws.run("nm", program).stdout.split() if word.endswith("cubEPj")}
    assert steps.cuobjdump(ws, "-sass", program).count(f"Function : {name}\n") == 2
    assert steps.run(ws, program) == "ok cub\n"
