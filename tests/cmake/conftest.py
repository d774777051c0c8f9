import re
import shlex
import textwrap
from pathlib import Path

import pytest

from support import toolchain
from support.cmake import CMakeProject
from support.code_object import CodeObject

# Old policies, which the package must not depend on.
HEAD = """\
cmake_minimum_required(VERSION 3.16)
project(consumer LANGUAGES CXX)
find_package(fatlink REQUIRED)
"""
TINY = ["-nogpuinc", "-nogpulib", "-include", str(Path(__file__).with_name("tiny.h"))]


class TinyProject(CMakeProject):
    """Builds for gfx942 unless told otherwise, with tiny.h in place of HIP's headers."""

    def describe(self, text):
        self.ws.write(self.source_dir / "CMakeLists.txt", HEAD + textwrap.dedent(text))
        return self

    def configure(self, *args, **options):
        toolchain.hipcxx()
        defaults = ["-DGPU_TARGETS=gfx942", f"-DCMAKE_FATLINK_FLAGS={shlex.join(TINY)}"]
        return super().configure("-DCMAKE_CXX_COMPILER_WORKS=1", *defaults, *args, **options)

    def make(self, text, *args):
        """Describes, configures and builds."""
        self.describe(text).configure(*args)
        return self.build()

    def refusal(self, text, *args):
        """The error of a configure step that must fail, on one line."""
        return " ".join(self.describe(text).configure(*args, ok=False).stderr.split())

    def steps(self, *targets):
        """Builds, and returns what ran: "gfx942 a.cu", "host a.cu", "link gfx942", "bundle"..."""
        steps = []
        for line in self.build(*targets).stdout.splitlines():
            if found := re.search(r"/(\w+)-\w+\.fatlink-options.* -c .*/([^/\"]+)\"?$", line):
                steps.append(f"{found[1]} {found[2]}")
            elif found := re.search(r"--step=link .*--arch=(\w+)", line):
                steps.append(f"link {found[1]}")
            elif found := re.search(r"fatlink\"? (?:cmake-step --step=)?(bundle|embed) ", line):
                steps.append(found[1])
            elif re.search(r"c\+\+ .* -o ", line):
                steps.append("c++")
        return sorted(steps)

    def image(self, library="k", arch="gfx942"):
        (path,) = self.build_dir.glob(f"**/{library}.fatlink/{arch}.elf")
        return CodeObject(path)

    def kernels(self, library="k", arch="gfx942"):
        return set(self.image(library, arch).kernels)


@pytest.fixture
def project(ws):
    return TinyProject(ws)


@pytest.fixture(params=["Ninja", "Unix Makefiles"])
def each_generator(ws, request):
    return TinyProject(ws, generator=request.param)


@pytest.fixture
def kernel(ws):
    """Writes a source with one kernel, which has the file's name."""

    def write(file, before="", body="*p = 1;"):
        head = f'extern "C" __global__ void {Path(file).stem}(int* p)'
        return ws.write(file, f"{textwrap.dedent(before)}\n{head} {{ {body} }}\n")

    return write
