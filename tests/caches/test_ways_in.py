"""Links on the PATH, and another cache beside fatlink."""

import json
import os
import shlex

import pytest

from launcher.launching import logged, logging
from support import toolchain
from support.store import empty_store
from verify.verifying import clang, script

INCLUDE = f"-DCMAKE_PROJECT_TOP_LEVEL_INCLUDES={toolchain.PREFIX}/lib/cmake/fatlink/launcher.cmake"


def test_the_links_reach_the_next_compiler_of_their_name(ws, compiler):
    ws.write("a.cu", "__global__ void k() {}")
    links = ws.fatlink("--bin-dir").stdout.strip()
    assert sorted(path.name for path in (ws / links).iterdir()) == [
        "amdclang++",
        "clang++",
        "hipcc",
        "nvcc",
    ]
    name = compiler.path.name
    script(ws, f"scripts/{name}", f'exec {toolchain.FATLINK} {name} "$@"')
    (ws / "own").mkdir()
    (ws / "own" / name).symlink_to(toolchain.FATLINK)

    cache = empty_store(ws) | logging(ws)
    for directory in (links, ws / "scripts", ws / "own"):
        env = cache | {"PATH": f"{directory}:{compiler.path.parent}:{os.environ['PATH']}"}
        ws.run(name, *compiler.flags, "-c", "a.cu", env=env, timeout=300)
    assert logged(ws) == ["compiled", "reused", "reused"]
    assert ws.run(name, "--version", env=env).stdout == ws.run(compiler.path, "--version").stdout
    said = ws.run(f"{links}/{name}", "--version", env={"PATH": links}, ok=False).stderr
    assert f"the PATH has no other {name}" in said


@pytest.fixture
def sccache(ws):
    """Its server is this test's own."""
    program = toolchain.find_program(os.environ.get("FATLINK_TEST_SCCACHE"), "sccache")
    env = {name: None for name in os.environ if name.startswith("SCCACHE_")}
    env |= {"SCCACHE_DIR": ws / "sccache", "SCCACHE_SERVER_UDS": ws / "s", "HOME": ws.path}
    ws.run(program, "--start-server", env=env)
    yield program, env
    ws.run(program, "--stop-server", env=env)


SETTINGS = {
    "as vLLM": "set(CMAKE_CXX_COMPILER_LAUNCHER {0})",
    "as ggml": "set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE {0})",
    "and the user's": "set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE {0})\n"
    f"set(CMAKE_CXX_COMPILER_LAUNCHER {toolchain.FATLINK})",
}


@pytest.mark.parametrize("setting", SETTINGS)
def test_sccache_keeps_the_plain_sources(ws, sccache, setting):
    program, env = sccache
    compiler = clang()
    ws.write("gpu.cpp", "__global__ void k() {}")
    ws.write("plain.cpp", "int plain;")
    ws.write(
        "CMakeLists.txt",
        f"""
        cmake_minimum_required(VERSION 3.25)
        set(CMAKE_CXX_COMPILER_WORKS TRUE)
        project(p CXX)
        {SETTINGS[setting].format(program)}
        add_library(both STATIC gpu.cpp plain.cpp)
        set_property(SOURCE gpu.cpp PROPERTY COMPILE_OPTIONS {shlex.join(compiler.flags)})
        """,
    )
    configure = [
        "cmake",
        "-GNinja",
        "-B",
        "build",
        INCLUDE,
        f"-DCMAKE_CXX_COMPILER={compiler.path}",
    ]
    assert ws.run(*configure).stderr == ""
    ws.run("cmake", "--build", "build", env=env | empty_store(ws) | logging(ws))
    assert logged(ws) == ["compiled"]
    assert "gpu.cpp" in (ws / "log").read_text()
    counts = json.loads(ws.run(program, "--show-stats", "--stats-format=json", env=env).stdout)
    assert counts["stats"]["compile_requests"] == counts["stats"]["cache_writes"] == 1


def test_the_targets_of_find_hip_get_a_warning(ws):
    ws.write(
        "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.25)
        set(CMAKE_CXX_COMPILER_WORKS TRUE)
        project(p CXX)
        add_custom_command(OUTPUT kernels_generated_a.hip.o COMMAND hipcc)
        add_library(kernels STATIC kernels_generated_a.hip.o)
        set_property(TARGET kernels PROPERTY LINKER_LANGUAGE CXX)
        """,
    )
    assert "kernels run without fatlink" in ws.run("cmake", "-B", "build", INCLUDE).stderr
    link = ws.fatlink("--bin-dir").stdout.strip() + "/hipcc"
    assert ws.run("cmake", "build", f"-DHIP_HIPCC_EXECUTABLE={link}").stderr == ""
