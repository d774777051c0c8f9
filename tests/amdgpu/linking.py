"""Builds AMD code objects and programs with fatlink, for the tests that judge the link."""

from pathlib import Path

import pytest

from support import gpu
from support.code_object import CodeObject, unbundle

HERE = Path(__file__).parent
ARCHS = ["gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"]
BARE = ["-nogpuinc", "-nogpulib", f"-I{HERE}"]  # For sources that include device.h.


def archs_of(version):
    return [arch for arch in ARCHS if arch != "gfx950" or version != 19]


def needs_gpu(arch):
    """A parameter that is skipped before anything is built for it."""
    missing = gpu.launcher(arch) is None
    return pytest.param(arch, marks=pytest.mark.skipif(missing, reason=f"needs a {arch} GPU"))


def link(ws, hipcxx, arch, sources, flags=("-O2", *BARE)):
    """Compiles and links sources, a map from name to text; `flags` may be a map from name too.

    Returns the CodeObject, and what the link printed.
    """
    target = [f"--compiler={hipcxx}", f"--arch={arch}"]
    for name, text in sources.items():
        own_flags = flags[name] if isinstance(flags, dict) else flags
        ws.write(name, text)
        ws.fatlink("compile", *target, *own_flags, name, "-o", f"{name}.o")
    objects = [f"{name}.o" for name in sources]
    result = ws.fatlink("link", *target, *objects, "-o", "linked.elf")
    return CodeObject(ws / "linked.elf"), result.stdout + result.stderr


def build_program(ws, hipcxx, archs, *arguments):
    """Makes `program` with fatlink build and plain g++; returns its code objects by target."""
    target = [f"--compiler={hipcxx}", f"--arch={','.join(archs)}"]
    ws.fatlink("build", *target, "-j2", *arguments, "-o", "all.o")
    images = unbundle(ws.link_program(archs[0], "all.o"))
    assert sorted(images) == sorted(archs)
    return images
