"""Compiles a source with and without the shortcuts, and says what came out."""

from typing import NamedTuple

from shortcuts import fragments
from support.store import NO_DIRECT_HIT, empty_store

HALVES = ["compile", "host"]


def without_preprocessor(verbose_output):
    """Its lines, less the run of the preprocessor that prepares a later skip."""
    return [line for line in verbose_output.splitlines() if "-dD" not in line.split()]


class Result(NamedTuple):
    object: bytes | None
    diagnostics: str


class Library:
    """The sources a.cu and b.cu, which share the header h.h."""

    def __init__(self, ws, compiler, flags=("-O1",), *, absolute=True):
        self.ws = ws
        self.directory = f"{ws.path}/src" if absolute else "src"
        self.compiler = compiler
        self.flags = [
            "--arch=gfx942",
            "-nogpuinc",
            "-nogpulib",
            "-std=c++17",
            NO_DIRECT_HIT,
            *flags,
        ]

    def write(self, shared, own):
        self.ws.write("src/h.h", fragments.header_text(shared))
        self.ws.write("src/a.cu", '#include "h.h"\n')
        self.ws.write("src/b.cu", fragments.source_text("b", shared, own))

    def compile(self, half, name, *options, env=None):
        output = self.ws / f"{name}.o"
        output.unlink(missing_ok=True)
        source = f"{self.directory}/{name}.cu"
        options = [f"--compiler={self.compiler}", *self.flags, *options]
        run = self.ws.fatlink(half, *options, source, "-o", output, ok=None, env=env)
        return Result(output.read_bytes() if run.returncode == 0 else None, run.stderr)

    def plain(self, half):
        return self.compile(half, "b", "--no-pch")

    def from_an_empty_store(self, half):
        return self.compile(half, "b", "--no-pch", env=empty_store(self.ws))

    def with_shortcuts(self, half, *options):
        """The first source's claim lets the second have a precompiled header."""
        self.compile(half, "a", "--work-dir=work")
        return self.compile(half, "b", "--work-dir=work", *options)

    def precompiled_bytes(self, half):
        """How much of b.cu a precompiled header stood for, in the last run of the front end."""
        commands = without_preprocessor(self.with_shortcuts(half, "-v").diagnostics)
        last = [line for line in commands if f"{self.directory}/b.cu" in line][-1]
        _, found, rest = last.partition("-preamble-bytes=")
        return int(rest.partition(",")[0]) if found else None
