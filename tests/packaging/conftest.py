import os
import re
import shutil
from pathlib import Path

import pytest

from support import gpu, toolchain


@pytest.fixture
def packaging_tools():
    """The directory of a current CMake, and of a Python that can build the wheel."""
    directory = os.environ.get("FATLINK_TEST_PACKAGING")
    return Path(directory) if directory else pytest.skip("needs the packaging tools of tools/setup")


@pytest.fixture
def examples(ws):
    """A copy of the examples, in a directory with a space in its name."""
    return Path(shutil.copytree(toolchain.ROOT / "examples", ws / "my examples"))


@pytest.fixture
def check_program(ws):
    """Expects a program to hold the examples' kernel, and to run it if there is a GPU."""

    def check(program, arch, holder=None):
        assert "ask(int*)" in ws.fatlink("inspect", holder or program).stdout
        launcher = gpu.launcher(arch)
        output = ws.run(*(launcher or []), program).stdout
        assert output == "the GPU says 42\n" or (launcher is None and output == "no GPU\n")

    return check


@pytest.fixture
def build_example(ws, check_program):
    """Builds an example into the directory `build`. Returns what the configure step printed."""

    def build(source, *args, arch="gfx942", **options):
        toolchain.compiler_for(arch)
        configure = ["cmake", "-GNinja", "-S", source, "-B", "build", f"-DGPU_TARGETS={arch}"]
        printed = ws.run(*configure, *args, **options).stdout
        ws.run("cmake", "--build", "build", "-j2")
        check_program(ws / "build/app", arch)
        return printed

    return build


@pytest.fixture
def repository(ws):
    """A git repository that holds the checkout's files as they are now."""
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    listing = ws.run(*git, "-C", toolchain.ROOT, "ls-files", "-zco", "--exclude-standard").stdout
    for name in listing.split("\0"):
        if (toolchain.ROOT / name).is_file():
            (ws / "repository" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(toolchain.ROOT / name, ws / "repository" / name)
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Snapshot"]):
        ws.run(*git, "-C", "repository", *command)
    return ws / "repository"


@pytest.fixture
def driver_options(ws, monkeypatch):
    """CMake arguments under which ccache has the driver's objects from the main build.

    These builds go without gRPC, whose code is slow to generate and compile."""
    monkeypatch.setenv("CCACHE_BASEDIR", str(ws.path))
    as_in_tools_build = "include_file_mtime,include_file_ctime,locale"
    monkeypatch.setenv("CCACHE_SLOPPINESS", os.environ.get("CCACHE_SLOPPINESS", as_in_tools_build))
    monkeypatch.setenv("TMPDIR", str(ws.path))
    cache = (toolchain.ROOT / "build/release/CMakeCache.txt").read_text()
    names = "C_COMPILER|CXX_COMPILER(?:_LAUNCHER)?|CXX_FLAGS(?:_RELEASE)?|EXE_LINKER_FLAGS"
    found = re.findall(rf"^(CMAKE_(?:{names})):\w+=(.+)$", cache, re.M)
    return ["-DFATLINK_GRPC=OFF", *(f"-D{name}={value}" for name, value in found)]
