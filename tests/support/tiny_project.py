"""A CMake project whose sources include no vendor header."""

import re
import shlex
import textwrap

from support import inspection, toolchain
from support.cmake import CMakeProject
from support.code_object import CodeObject

# Old policies, which the package must not depend on.
HEAD = """\
cmake_minimum_required(VERSION 3.16)
project(consumer LANGUAGES CXX)
find_package(fatlink REQUIRED)
"""
TINY = ["-nogpuinc", "-nogpulib", "-include", str(toolchain.ROOT / "tests/cmake/tiny.h")]
# A library and a program that share a device variable.
CORE = """
    __device__ int mode;
    __device__ int read_mode() { return mode; }
    extern "C" __global__ void of_core(int* p) { mode = *p; }
    void* core() { return (void*)of_core; }
    """
MAIN = """
    __device__ int read_mode();
    extern "C" __global__ void of_main(int* p) { *p = read_mode(); }
    void* core();
    int main() { return core() == (void*)of_main; }
    """


class TinyProject(CMakeProject):
    """Builds for gfx942 unless told otherwise, with tiny.h in place of HIP's headers."""

    def describe(self, text):
        self.ws.write(self.source_dir / "CMakeLists.txt", HEAD + textwrap.dedent(text))
        return self

    def configure(self, *args, **options):
        toolchain.hipcxx()
        defaults = ["-DGPU_TARGETS=gfx942", f"-DCMAKE_FATLINK_FLAGS={shlex.join(TINY)}"]
        return super().configure("-DCMAKE_CXX_COMPILER_WORKS=1", *defaults, *args, **options)

    def make(self, text, *args, **options):
        """Describes, configures and builds."""
        self.describe(text).configure(*args)
        return self.build(**options)

    def refusal(self, text, *args):
        """The error of a configure step that must fail, on one line."""
        return " ".join(self.describe(text).configure(*args, ok=False).stderr.split())

    def steps(self, *targets):
        """Builds, and returns what ran: "gfx942 a.cu", "host a.cu", "link gfx942", "bundle"..."""
        steps = []
        for line in self.build(*targets).stdout.splitlines():
            if found := re.search(r"/(\w+)-\w+\.fatlink-options.* -c .*/([^/\"]+)\"?$", line):
                steps.append(f"{found[1]} {found[2]}")
            elif found := re.search(r"cmake-step .* -o .*/(\w+)\.elf", line):
                steps.append(f"link {found[1]}")
            elif found := re.search(r"cmake-step .*/(bundle|embed)\.fatlink-options", line):
                steps.append(found[1])
            elif re.search(r"c\+\+ .* -o ", line) and "cmake-link-line" not in line:
                steps.append("c++")
        return sorted(steps)

    def image(self, library="k", arch="gfx942"):
        (path,) = self.build_dir.glob(f"**/{library}.fatlink/{arch}.elf")
        return CodeObject(path)

    def kernels(self, library="k", arch="gfx942"):
        return set(self.image(library, arch).kernels)


def linked_images(ws, path):
    """The kernels of each linked image that has any."""
    images = {}
    for arch in inspection.architectures(ws, path).values():
        for kernel in arch["kernels"]:
            if arch["images"][kernel["image"]]["kind"] == "linked":
                images.setdefault((arch["arch"], kernel["image"]), set()).add(kernel["symbol"])
    return list(images.values())
