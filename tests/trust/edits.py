"""A small library with a source of every kind, and random edits of it."""

import os
import random

from support import toolchain
from trust.vendors import kernel

SPEC = """
from fatlink import Axis, Library
lib = Library("made")
lib.device_functions(
    "f", axes=[Axis("n", {values})], includes=["common.h"], parameters={{"out": "int*"}},
    body="*out = mix(*out) + $n * {factor};", guard=lambda s: {guard!r} if s.n % 2 else None,
    attributes='__attribute__((visibility("default")))',
)
"""
COMMON = """
#pragma once
#include "portable.h"
#include "tuning.h"
#ifndef BIAS
#define BIAS 0
#endif
template <int N> __device__ int scaled(int x) {{ return x * N + BIAS + TUNING; }}
__device__ inline int mix(int x) {{ return scaled<{factor}>(x) ^ LEVEL; }}
__device__ inline int unused() {{ return {unused}; }}
"""
GUARDS = ["", "LEVEL > 1", "defined(EXTRA)", "defined(__gfx942__) || __CUDA_ARCH__ >= 900"]
ARCHS = {"amd": ["gfx942", "gfx1100", "gfx90a:xnack-"], "nvidia": ["sm_90", "80"]}
FLAGS = {
    "amd": ["-O2", "-g", "-ffast-math", "--max-threads=256", "--compress", "--no-pch"],
    "nvidia": ["-O2", "-lineinfo", "--use_fast_math", "--max-threads=256", "--compress"],
}


class EditedLibrary:
    """Each method edit_* makes one kind of change, and leaves a library that builds."""

    def __init__(self, ws, vendor, seed, uses_spec):
        self.ws, self.vendor, self.uses_spec = ws, vendor, uses_spec
        self.random = random.Random(seed)
        self.archs = ARCHS[vendor.name][:1]
        self.flags, self.definitions = {"-O2"}, {"LEVEL": 1}
        self.compiler = vendor.compiler()
        self.environment, self.generated = {}, None
        self.listed = {}  # From each name in the manifest to its guard.
        self.common = {"factor": 3, "unused": 0}
        self.spec = {"values": [1, 2, 3, 4], "factor": 1, "guard": "1"}
        ws.write("include/tuning.h", "#define TUNING 1\n")
        self.write_host()
        for _ in range(4):
            self.edit_add_source()
        self.write_lists()

    def edit(self, kind):
        getattr(self, f"edit_{kind}")()
        self.write_lists()

    @classmethod
    def kinds(cls):
        return [name.removeprefix("edit_") for name in vars(cls) if name.startswith("edit_")]

    def number(self):
        """Always as long, so that an edit leaves a file's size alone."""
        return self.random.randrange(100, 1000)

    def update(self, name, text):
        path = self.ws / name
        if not path.exists() or path.read_text() != text.lstrip("\n"):
            self.ws.write(name, text)

    def write_lists(self):
        self.update("include/common.h", COMMON.format(**self.common))
        self.update("src/spec.py", SPEC.format(**self.spec))
        lines = [f"{name} f {guard}" for name, guard in self.listed.items()]
        if not self.uses_spec:
            lines += self.generated_lines()
        self.update("src/list.txt", "\n".join(lines))

    def generated_lines(self):
        """The spec's functions without its tables, which need the real runtime's header."""
        if self.generated != self.spec:
            self.ws.fatlink("generate", "src/spec.py", "-o", "src/made")
            self.generated = dict(self.spec)
        return [f"made/{n}" for n in (self.ws / "src/made/manifest.txt").read_text().splitlines()]

    def write_host(self):
        body = f"*out = mix({self.number()});"
        self.ws.write("src/host.cu", kernel("launched", body, '#include "common.h"'))

    def write_source(self, name):
        bias = self.random.choice(["", "", f"#undef BIAS\n#define BIAS {self.number()}\n"])
        text = kernel(
            f"k{self.random.getrandbits(40):010x}", f"*out = mix(*out) + {self.number()};"
        )
        self.ws.write(f"src/{name}", f'{bias}#include "common.h"\n{text}')

    def any_source(self):
        return self.random.choice(list(self.listed))

    def edit_source(self):
        self.write_source(self.any_source())

    def edit_host_source(self):
        self.write_host()

    def edit_comment(self):
        path = self.ws / "src" / self.any_source()
        path.write_text(f"// {self.number()}\n{path.read_text()}")

    def edit_add_source(self):
        name = f"s{self.random.getrandbits(32):x}.cu"
        self.listed[name] = ""
        self.write_source(name)

    def edit_delete_source(self):
        if len(self.listed) <= 3:
            return self.edit_add_source()
        del self.listed[name := self.any_source()]
        return (self.ws / "src" / name).unlink()

    def edit_rename_source(self):
        old, new = self.any_source(), f"r{self.random.getrandbits(32):x}.cu"
        self.listed[new] = self.listed.pop(old)
        (self.ws / "src" / old).rename(self.ws / "src" / new)

    def edit_header(self):
        self.common["factor"] = self.number()

    def edit_unused_code(self):
        self.common["unused"] = self.number()

    def edit_header_keeping_its_time(self):
        path = self.ws / "include/tuning.h"
        status = path.stat()
        self.ws.write("new.h", f"#define TUNING {self.number()}\n").rename(path)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    def edit_shadowing_header(self):
        """Quoted includes look beside the source first."""
        if (path := self.ws / "src/common.h").exists():
            path.unlink()
        else:
            self.ws.write(path, COMMON.format(factor=self.number(), unused=0))

    def edit_spec(self):
        self.spec["values"] = sorted(self.random.sample(range(1, 8), 4))
        self.spec["factor"] = self.random.choice([self.spec["factor"], self.number()])

    def edit_guard(self):
        self.listed[self.any_source()] = self.random.choice(GUARDS)
        self.spec["guard"] = self.random.choice(GUARDS[1:])

    def edit_definition(self):
        self.definitions = {"LEVEL": self.random.randrange(4)}
        if self.random.random() < 0.5:
            self.definitions["EXTRA"] = 1

    def edit_flag(self):
        self.flags ^= {self.random.choice(FLAGS[self.vendor.name])}

    def edit_architectures(self):
        self.archs = self.random.sample(ARCHS[self.vendor.name], self.random.randint(1, 2))

    def edit_compiler(self):
        if self.vendor.name == "amd":
            compilers = {toolchain.hipcxx(version) for version in toolchain.hip_versions()}
            self.compiler = min(compilers - {self.compiler}, default=self.compiler)
        else:
            self.environment = {"NVCC_APPEND_FLAGS": f"-DBIAS={self.number()}"}

    def build(self, folder, jobs):
        """Builds in that folder, and returns the library's bytes."""
        listed = "--spec=src/spec.py" if self.uses_spec else "--manifest=src/list.txt"
        self.ws.fatlink(
            "build",
            f"--arch={','.join(self.archs)}",
            f"--compiler={self.compiler}",
            *self.vendor.flags,
            *sorted(self.flags),
            *(f"-D{name}={value}" for name, value in self.definitions.items()),
            *("-Iinclude", "src/host.cu", listed, "--batch-size=2"),
            *(f"-j{jobs}", f"--build-dir={folder}", "-o", f"{folder}.o"),
            env=self.environment,
        )
        return (self.ws / f"{folder}.o").read_bytes()
