"""The programs in tests/cases, built through CMake. tests/nvidia does the same for NVIDIA."""

import pytest

from amdgpu.test_cases import RESOURCES
from support import toolchain
from support.cmake import CMakeProject
from support.code_object import unbundle
from support.workspace import Workspace

# tests/amdgpu builds all of them with the steps alone.
CASES = toolchain.CASE_NAMES if toolchain.THOROUGH else ["globals", "shared_memory"]


@pytest.fixture(scope="module", params=CASES)
def built(request, tmp_path_factory):
    toolchain.hipcxx()
    ws = Workspace(tmp_path_factory.mktemp(request.param))
    sources = " ".join(f'"{path}"' for path in toolchain.case_sources(request.param))
    ws.write(
        "CMakeLists.txt",
        f"""
        cmake_minimum_required(VERSION 3.25)
        project(case LANGUAGES CXX)
        find_package(fatlink REQUIRED)
        fatlink_add_library(case STATIC ARCHS gfx942 SOURCES {sources})
        """,
    )
    project = CMakeProject(ws)
    project.configure("-DCMAKE_BUILD_TYPE=Release")
    project.build()
    ws.link_program("gfx942", "build/libcase.a")
    return request.param, ws


def test_has_the_resources_of_the_readme(built):
    case, ws = built
    RESOURCES[case](unbundle(ws / "program")["gfx942"])


def test_computes_the_right_values(built):
    _, ws = built
    assert ws.run_on_gpu("gfx942", "program").stdout.startswith("ok ")
