"""Libraries that several tests read. Each is built once."""

import functools
from pathlib import Path

import pytest

from support import gpu, toolchain
from support.workspace import Workspace

PROGRAMS = Path(__file__).parent / "programs"


class Library:
    """callers.cu and callees.cu, compiled and linked by fatlink."""

    def __init__(self, ws, arch):
        self.ws, self.arch = ws, arch
        self.objects = [self.compile("callers"), self.compile("callees")]
        self.image = self.link("image.elf", self.objects)

    def compile(self, name, *flags):
        output = self.ws / f"{name}{''.join(flags)}.o"
        headers = ["-nogpuinc", "-nogpulib"] if gpu.is_amd(self.arch) else []
        options = [f"--arch={self.arch}", "--max-threads=256", "-O3", *headers, *flags]
        self.ws.fatlink("compile", *options, PROGRAMS / f"{name}.cu", "-o", output)
        return output

    def link(self, name, objects):
        self.ws.fatlink("link", f"--arch={self.arch}", *objects, "-o", name)
        return self.ws / name

    @functools.cached_property
    def lighter_image(self):
        """It has one more kernel, and heavy() holds fewer values."""
        objects = [self.compile("callers", "-DEXTRA"), self.compile("callees", "-DVALUES=4")]
        return self.link("lighter.elf", objects)


@pytest.fixture(scope="session")
def programs():
    return PROGRAMS


@pytest.fixture(scope="session")
def library_for(tmp_path_factory):
    @functools.cache
    def build(arch):
        (toolchain.hipcxx if gpu.is_amd(arch) else toolchain.nvcc)()
        return Library(Workspace(tmp_path_factory.mktemp(arch)), arch)

    return build


@pytest.fixture(params=["gfx942", "sm_90"])
def library(request, library_for):
    """Runs the test once for each vendor."""
    return library_for(request.param)
