"""launcher.cmake, in projects that do not know of fatlink."""

import os
import re
import shlex
from pathlib import Path

import pytest

from support import toolchain
from support.tiny_project import CORE, MAIN, TINY, linked_images

INCLUDE = f"-DCMAKE_PROJECT_TOP_LEVEL_INCLUDES={toolchain.PREFIX}/lib/cmake/fatlink/launcher.cmake"
HEAD = "cmake_minimum_required(VERSION 3.21)\n"


@pytest.fixture(params=["default", "newest"])
def cmake(request):
    if request.param == "default":
        return "cmake"
    newest = Path(os.environ.get("FATLINK_TEST_PACKAGING", "/none")) / "cmake"
    return toolchain.find_program(newest, "the newest CMake")


def build(ws, cmake, text, *options, generator="Ninja"):
    """Returns the commands that ran."""
    ws.write("core.cu", CORE)
    ws.write("main.cu", MAIN)
    ws.write("CMakeLists.txt", HEAD + text)
    ws.run(cmake, "-G", generator, "-B", "build", INCLUDE, *options)
    env = {"CCACHE_DIR": ws / "ccache", "FATLINK_LOG": ws / "log"}
    return ws.run(cmake, "--build", "build", "--verbose", env=env).stdout.splitlines()


def was_linked_by_fatlink(ws):
    return b".fatlink.link" in (ws / "build/app").read_bytes()


AS_CXX = f"""
    set(CMAKE_CXX_COMPILER_WORKS TRUE)
    project(p CXX)
    {{}}
    add_compile_options(-xhip --offload-arch=gfx942 -fgpu-rdc {shlex.join(TINY)})
    set_source_files_properties(core.cu main.cu PROPERTIES LANGUAGE CXX)
    add_library(core STATIC core.cu)
    add_executable(app main.cu)
    target_link_libraries(app PRIVATE core -fgpu-rdc --hip-link --offload-arch=gfx942)
    """


@pytest.mark.parametrize(
    "setting",
    [
        "set(CMAKE_CXX_COMPILER_LAUNCHER ccache)\nset(CMAKE_CXX_LINKER_LAUNCHER ccache)",
        "set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE ccache)",
    ],
    ids=["variable", "rule"],
)
def test_takes_the_gpu_sources_from_the_project_s_own_ccache(ws, setting):
    toolchain.find_program("ccache", "ccache")
    ws.write("plain.cpp", "int plain;")
    plain = "add_library(plain STATIC plain.cpp)"
    compiler = f"-DCMAKE_CXX_COMPILER={toolchain.hipcxx()}"
    build(ws, "cmake", AS_CXX.format(f"{setting}\n{plain}"), compiler, generator="Unix Makefiles")
    assert was_linked_by_fatlink(ws)
    assert re.findall(r"\w+\.(?:cu|cpp)(?=$| )", (ws / "log").read_text(), re.M) == [
        "core.cu",
        "main.cu",
    ]
    statistics = ws.run("ccache", "--print-stats", env={"CCACHE_DIR": ws / "ccache"}).stdout
    assert "cache_miss\t1" in statistics


def test_links_the_hip_language(ws, cmake):
    """CMake wants ROCm's package for that language, which only names the runtime."""
    ws.write(
        "rocm/lib/cmake/hip-lang/hip-lang-config.cmake",
        """
        if(NOT TARGET hip-lang::device)
          add_library(hip-lang::device INTERFACE IMPORTED)
          target_link_libraries(hip-lang::device INTERFACE amdhip64)
        endif()
        set(_CMAKE_HIP_DEVICE_RUNTIME_TARGET hip-lang::device)
        """,
    )
    project = f"""
        project(p HIP)
        add_compile_options(-fgpu-rdc {shlex.join(TINY)})
        set_source_files_properties(core.cu main.cu PROPERTIES LANGUAGE HIP)
        add_library(core STATIC core.cu)
        add_executable(app main.cu)
        target_link_libraries(app PRIVATE core)
        target_link_options(app PRIVATE -fgpu-rdc)
        """
    options = [
        f"-DCMAKE_HIP_COMPILER={toolchain.hipcxx()}",
        f"-DCMAKE_HIP_COMPILER_ROCM_ROOT={ws / 'rocm'}",
        "-DCMAKE_HIP_COMPILER_FORCED=1",
        f"-DCMAKE_PREFIX_PATH={ws / 'rocm'}",
    ]
    build(ws, cmake, project, *options, "-DCMAKE_HIP_ARCHITECTURES=gfx942")
    assert was_linked_by_fatlink(ws)
    assert linked_images(ws, "build/app") == [{"of_core", "of_main"}]


def test_precedes_every_command_of_the_cuda_language(ws):
    project = """
        project(p CUDA)
        add_executable(app main.cu core.cu)
        set_property(TARGET app PROPERTY CUDA_SEPARABLE_COMPILATION ON)
        """
    options = [f"-DCMAKE_CUDA_COMPILER={toolchain.nvcc()}", "-DCMAKE_CUDA_ARCHITECTURES=80-real"]
    commands = [line for line in build(ws, "cmake", project, *options) if " -o " in line]
    assert len(commands) == 4
    assert all(str(toolchain.FATLINK) in command for command in commands)
    assert linked_images(ws, "build/app") == [{"of_core", "of_main"}]


def test_fatlink_s_own_targets_never_run_it_as_their_launcher(ws, project):
    ws.write("core.cu", CORE)
    ws.write("main.cu", MAIN)
    text = f"""
        fatlink_add_library(core RELOCATABLE SOURCES core.cu LAUNCHER {toolchain.FATLINK})
        set(CMAKE_HIP_COMPILER_LAUNCHER env CCACHE_PREFIX=fatlink)
        fatlink_add_executable(app SOURCES main.cu)
        target_link_libraries(app PRIVATE core)
        """
    project.describe(text).configure(INCLUDE)
    project.build(env={"FATLINK_LOG": ws / "log"})
    commands = [line for line in (ws / "log").read_text().splitlines() if ".cu" in line]
    assert commands
    assert all(re.search(r": fatlink (compile|host|object|link) ", line) for line in commands)
    assert linked_images(ws, "build/app") == [{"of_core", "of_main"}]


def test_another_launcher_is_left_alone_with_a_warning(ws):
    ws.write("a.cpp", "")
    ws.write("CMakeLists.txt", HEAD + "project(p CXX)\nadd_library(a a.cpp)")
    options = ["-DCMAKE_CXX_COMPILER_LAUNCHER=distcc", "-DCMAKE_CXX_COMPILER_WORKS=1"]
    assert "'distcc'" in ws.run("cmake", "-G", "Ninja", "-B", "build", INCLUDE, *options).stderr
    assert "bin/fatlink" not in (ws / "build/build.ninja").read_text()
