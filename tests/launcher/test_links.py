"""One device link for each program, on the link lines that builds really write."""

import shutil

import pytest

from launcher.launching import ARCH, CACHED, GLOBALS, HIP, is_linked, launch, linked_kernels
from support import toolchain
from support.workspace import Workspace

LINK = ["-fgpu-rdc", "--hip-link", f"--offload-arch={ARCH}"]
LINES = {
    "objects": ["main.o", "other.o", "plain.o"],
    "archive": ["main.o", "lib/libother.a"],
    "-l": ["main.o", "-L", "lib", "-lother", "-lm"],
    "-l:": ["main.o", "-Llib", "-l:libother.a"],
    "-Wl": ["main.o", "-Wl,-L,lib,--start-group,-lother,--end-group"],
    "thin": ["main.o", "lib/libthin.a"],
    "whole": ["-Wl,--whole-archive", "lib/libboth.a", "-Xlinker", "--no-whole-archive"],
    "response file": ["@inputs"],
    "linker's response file": ["-Wl,@inputs"],
    "static before shared": ["main.o", "-Lpair", "-Wl,-Bstatic", "-lother", "-Wl,-Bdynamic"],
    "shared library": ["main.o", "other.o", "pair/libother.so"],
}


def build_inputs(ws, command):
    for name in ("main", "other"):
        assert launch(ws, *command, "-c", GLOBALS / f"{name}.cu")[1] in CACHED
    ws.run("g++", "-fPIC", "-c", ws.write("plain.cpp", "int plain() { return 1; }"))
    for directory in ("lib", "pair"):
        (ws / directory).mkdir()
        ws.run("ar", "rcs", f"{directory}/libother.a", "other.o", "plain.o")
    ws.run("ar", "rcsT", "lib/libthin.a", "other.o")
    ws.run("ar", "rcs", "lib/libboth.a", "main.o", "other.o")
    ws.run("g++", "-shared", "plain.o", "-o", "pair/libother.so")
    ws.write("inputs", "main.o\nlib/libother.a\n")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Gives the directory of the inputs that a compile command makes, and builds each once."""
    made = {}

    def directory_for(*command):
        if command not in made:
            made[command] = Workspace(tmp_path_factory.mktemp("inputs"))
            build_inputs(made[command], command)
        return made[command].path

    return directory_for


@pytest.fixture
def amd(ws, built):
    """Puts relocatable objects and archives into the workspace, and returns their compiler."""

    def prepare(compiler=None):
        compiler = compiler or toolchain.hipcxx()
        shutil.copytree(built(compiler, *HIP, "-fgpu-rdc"), ws.path, dirs_exist_ok=True)
        return compiler

    return prepare


@pytest.fixture
def nvidia(ws, built):
    command = (toolchain.nvcc(), "-arch=sm_90", "-dc", "-Xcompiler=-fPIC")
    shutil.copytree(built(*command), ws.path, dirs_exist_ok=True)
    return ["-lcudadevrt", "-lcudart_static", "-ldl", "-lrt", "-pthread"]


@pytest.mark.parametrize("line", LINES.values(), ids=LINES)
def test_link_line(ws, amd, line):
    result, what = launch(ws, amd(), *LINK, *line, "-o", "app")
    assert is_linked(what) and result.stderr == ""
    assert linked_kernels(ws, "app") == {ARCH: [["run"]]}


def test_each_compiler_links_once_and_stock_takes_the_same_objects(ws, amd, hipcxx):
    result, what = launch(ws, amd(hipcxx), *LINK, "-Werror", *LINES["archive"], "-o", "app")
    assert is_linked(what) and result.stderr == ""
    ws.run(hipcxx, *LINK, *LINES["objects"], "-o", "stock")
    assert linked_kernels(ws, "app") == linked_kernels(ws, "stock") == {ARCH: [["run"]]}


def test_amd_program_has_one_copy_of_each_variable(ws, amd, hipcxx):
    launch(ws, amd(hipcxx), *LINK, *LINES["-l"], "-o", "app")
    assert ws.run_on_gpu(ARCH, "app").stdout == "ok globals\n"


def test_shared_library_gets_an_image_and_its_user_none(ws, amd):
    compiler = amd()
    assert is_linked(launch(ws, compiler, *LINK, "-shared", *LINES["archive"], "-o", "libx.so")[1])
    assert linked_kernels(ws, "libx.so") == {ARCH: [["run"]]}
    _, what = launch(ws, compiler, *LINK, "plain.o", "-L.", "-lx", "-o", "app")
    assert "no relocatable device code" in what


def test_sources_are_compiled_and_linked_in_one_command(ws, amd):
    compiler = amd()
    (ws / "main.hip").write_text(f'#include "{GLOBALS}/main.cu"\n')
    command = [compiler, "-fgpu-rdc", f"--offload-arch={ARCH}", "-Werror", "main.hip", "other.o"]
    result, what = launch(ws, *command, "-lm", "-o", "app")
    assert is_linked(what) and result.stderr == ""
    assert linked_kernels(ws, "app") == {ARCH: [["run"]]}


def test_failed_link_is_the_compilers(ws, amd):
    command = [amd(), *LINK, "main.o", "-o", "app"]
    result, what = launch(ws, *command, ok=False)
    assert what.startswith("passed through (compiler_links), since undefined symbol")
    stock = ws.run(*command, ok=False)
    assert result.returncode == stock.returncode
    assert result.stderr.splitlines()[0] == stock.stderr.splitlines()[0]
    assert not (ws / "app").exists()


def test_host_compiler_links_amd_code_and_hears_what_is_missing(ws, amd):
    amd()
    assert is_linked(launch(ws, "g++", *LINES["-l"], "-lamdhip64", "-o", "app")[1])
    assert linked_kernels(ws, "app") == {ARCH: [["run"]]}
    error = ws.fatlink_fails("g++", "main.o", "-lamdhip64", "-o", "broken")
    assert "fatlink: error: undefined symbol: apply(unsigned int)" in error


def test_host_compiler_links_nvidia_code(ws, nvidia):
    assert is_linked(launch(ws, "g++", *LINES["-l"], *nvidia, "-o", "app")[1])
    assert linked_kernels(ws, "app") == {"sm_90": [["run"]]}


def test_nvidia_program_has_one_copy_of_each_variable(ws, nvidia):
    launch(ws, "g++", *LINES["-l"], *nvidia, "-o", "app")
    assert ws.run_on_gpu("sm_90", "app").stdout == "ok globals\n"


def test_code_that_has_an_image_or_is_not_needed_is_left_alone(ws, nvidia):
    ws.run(toolchain.nvcc(), "-arch=sm_90", "-dlink", "main.o", "other.o", "-o", "image.o")
    _, what = launch(ws, "g++", "image.o", *LINES["-l"], *nvidia, "-o", "app")
    assert "no relocatable device code" in what
    ws.write("empty.cpp", "int main() {}")
    _, what = launch(ws, "g++", "empty.cpp", "lib/libother.a", *nvidia, "-o", "empty")
    assert "no relocatable device code" in what


def test_nvcc_compiles_and_links_in_one_command(ws, nvidia):
    command = [
        toolchain.nvcc(),
        "-arch=sm_90",
        "-rdc=true",
        GLOBALS / "main.cu",
        "-Llib",
        "-lother",
    ]
    assert launch(ws, *command, "-o", "app")[1] in CACHED
    assert linked_kernels(ws, "app") == {"sm_90": [["run"]]}


def test_line_beyond_the_system_s_limit_still_gets_its_image(ws):
    compiler = toolchain.hipcxx()
    for name in ("main", "other"):
        ws.run(compiler, *HIP, "-fgpu-rdc", "-c", GLOBALS / f"{name}.cu")
    ws.run("g++", "-c", "-x", "c++", "/dev/null", "-o", "empty.o")
    ws.write("objects", f"{'./' * 1500}empty.o\n" * 800 + "main.o other.o\n")
    assert (ws / "objects").stat().st_size > 2 << 20
    assert is_linked(launch(ws, "g++", "@objects", "-lamdhip64", "-o", "app")[1])
