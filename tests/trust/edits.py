"""A small library with a source of every kind, and random edits of it."""

import os
import random

from support import toolchain
from support.store import empty_store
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
#include <outside.h>
template <int N> __device__ int scaled(int x) {{ return x * N + BIAS + TUNING + EXTERNAL; }}
__device__ int from_library(int);
__device__ inline int mix(int x) {{ return scaled<{factor}>(x) ^ LEVEL; }}
__device__ inline int unused() {{ return {unused}; }}
"""
# What each value adds comes from the environment, a wrapper or an options file.
OUTSIDE = """
#ifndef WRAPPED
#define WRAPPED 0
#endif
#ifndef OPTION
#define OPTION 0
#endif
#define EXTERNAL ({value} + WRAPPED + OPTION)
"""
KERNELS = """
#include "common.h"
{lines}
static __device__ int callee(int x) {{ {callee} return mix(x); }}
__global__ void early(int* out, const char** text) {{ {string} *out = callee(*out); }}
__global__ void {attribute} middle(int* out, const char** text) {{ *text = "kept"; *out = 1; }}
__global__ void late(int* out) {{
  {pragma} for (int i = 0; i < *out; ++i) out[i + 1] += callee(i);
}}
"""
KERNEL_PARTS = {
    "lines": "\n// {number}\n",
    "callee": "x += {number};",
    "string": '*text = "renumbers the others {number}";',
    "attribute": "__attribute__((cold))",
    "pragma": '_Pragma("unroll {small}")',
}
GUARDS = [
    "",
    "LEVEL > 1",
    "defined(EXTRA)",
    "OPTION % 2",
    "defined(__gfx942__) || __CUDA_ARCH__ >= 900",
]
ARCHS = {"amd": ["gfx942", "gfx1100", "gfx90a:xnack-"], "nvidia": ["sm_90", "80"]}
# The archive outlives a change of compiler, and clang 19 and 22 have different defaults.
VERSION = {"amd": ["-mcode-object-version=5"], "nvidia": []}
OPTIONS_FILE = {"amd": "--config=./options.cfg", "nvidia": "--options-file=options.cfg"}
FLAGS = {
    "amd": [
        "-O2",
        "-g",
        "-gline-tables-only",
        "--lto",
        "-ffast-math",
        "--max-threads=256",
        "--compress",
        "--no-pch",
    ],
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
        self.fixed_flags = [*vendor.flags, *VERSION[vendor.name]]
        self.environment, self.generated = {}, None
        self.listed = {}  # From each name in the manifest to its guard.
        self.common = {"factor": 3, "unused": 0}
        self.spec = {"values": [1, 2, 3, 4], "factor": 1, "guard": "1"}
        ws.write("include/tuning.h", "#define TUNING 1\n")
        ws.write("v0/outside.h", OUTSIDE.format(value=0))
        self.environment["CPATH"] = "v0"
        self.edit_options_file()
        self.edit_library()
        self.write_host()
        self.kernels = dict.fromkeys(KERNEL_PARTS, "")
        self.write_kernels()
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
        body = f"*out = from_library(mix({self.number()}));"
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

    def write_kernels(self):
        self.ws.write("src/kernels.cu", KERNELS.format(**self.kernels))

    def edit_one_of_several_kernels(self):
        """Each changes one piece of an AMD source, or only what surrounds the pieces."""
        part = self.random.choice(list(KERNEL_PARTS))
        text = KERNEL_PARTS[part].format(number=self.number(), small=self.random.randrange(2, 9))
        self.kernels[part] = self.random.choice([text, text, ""])
        self.write_kernels()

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
            self.environment["NVCC_APPEND_FLAGS"] = f"-DBIAS={self.number()}"

    def edit_environment(self):
        value = self.number()
        self.ws.write(f"v{value}/outside.h", OUTSIDE.format(value=value))
        self.environment["CPATH"] = f"v{value}"
        if self.vendor.name == "amd":
            self.environment["CCC_OVERRIDE_OPTIONS"] = f"# +-DBIAS={value}"

    def edit_wrapper(self):
        """The wrapper never changes. What it runs does, and for nvcc that is the host compiler."""
        real = self.vendor.compiler() if self.vendor.name == "amd" else "g++"
        inner = f'#!/bin/sh\nexec "{real}" "$@" -DWRAPPED={self.number()}\n'
        self.ws.write("wrapped", inner).chmod(0o755)
        self.update("wrapper", f'#!/bin/sh\nexec "{self.ws / "wrapped"}" "$@"\n')
        (self.ws / "wrapper").chmod(0o755)
        if self.vendor.name == "amd":
            self.compiler = self.ws / "wrapper"
        else:
            self.environment["CUDAHOSTCXX"] = self.ws / "wrapper"

    def edit_options_file(self):
        self.ws.write("options.cfg", f"-DOPTION={self.number()}\n")

    def edit_library(self):
        """Replaces the archive that -l finds, or puts one earlier on the path."""
        text = f"__device__ int from_library(int x) {{ return x + {self.number()}; }}"
        self.ws.write("library.cu", f'#include "portable.h"\n{text}')
        directory = self.ws / self.random.choice(["early", "late"])
        directory.mkdir(exist_ok=True)
        for index, arch in enumerate(ARCHS[self.vendor.name]):
            compile_for_arch = ["compile", f"--arch={arch}", *self.fixed_flags]
            self.ws.fatlink(*compile_for_arch, "library.cu", "-o", f"member{index}.o")
            self.ws.run("ar", "rc", directory / "libextra.a", f"member{index}.o")

    def build(self, directory, jobs, clean=False):
        """Returns the bytes of the library built there. A clean build reuses nothing."""
        env = {**self.environment, **(empty_store(self.ws) if clean else {})}
        listed = "--spec=src/spec.py" if self.uses_spec else "--manifest=src/list.txt"
        self.ws.fatlink(
            "build",
            f"--arch={','.join(self.archs)}",
            f"--compiler={self.compiler}",
            *self.fixed_flags,
            *sorted(self.flags),
            *(f"-D{name}={value}" for name, value in self.definitions.items()),
            OPTIONS_FILE[self.vendor.name],
            *("-Learly", "-Llate", "-lextra"),
            *(
                "-Iinclude",
                "src/host.cu",
                "--device-source=src/kernels.cu",
                listed,
                "--batch-size=2",
            ),
            *(f"-j{jobs}", f"--build-dir={directory}", "-o", f"{directory}.o"),
            env=env,
        )
        return (self.ws / f"{directory}.o").read_bytes()
