"""Each vendor's plainest commands, and `fatlink verify` as their judge."""

from dataclasses import dataclass, replace

from support import toolchain
from trust.vendors import AMD, BARE, HERE, NVIDIA, Vendor


@dataclass(frozen=True)
class Compiler:
    path: object
    flags: tuple
    rdc: str
    vendor: Vendor

    @property
    def command(self):
        return [self.path, *self.flags]

    @property
    def is_amd(self):
        return self.vendor is AMD

    def behind(self, wrapper):
        return replace(self, path=wrapper)


def clang(path=None):
    flags = ("--offload-arch=gfx942", "-O2", *BARE, f"-I{HERE}", "-include", "portable.h", "-xhip")
    return Compiler(path or toolchain.hipcxx(), flags, "-fgpu-rdc", AMD)


def nvcc():
    return Compiler(toolchain.nvcc(), ("-arch=sm_90", "-O2"), "-rdc=true", NVIDIA)


def script(ws, name, body):
    ws.write(name, f"#!/bin/sh\n{body}\n").chmod(0o755)
    return ws / name


def expect_alike(ws, *command, env=None):
    """fatlink must do the work itself, with the compiler's result."""
    __tracebackhide__ = True
    said = ws.fatlink("verify", *command, env=env).stdout
    assert said.startswith("alike: "), said
    return said


def expect_right(ws, *command, env=None):
    """fatlink may also leave the command to the compiler, which must then succeed."""
    __tracebackhide__ = True
    said = ws.fatlink("verify", *command, env=env).stdout
    assert said.startswith(("alike: ", "left to the compiler: ")), said
    assert "nothing was run" not in said
    return said
