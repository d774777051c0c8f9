"""After any edit, an incremental build gives the bytes of a clean one in another directory."""

import os
import shutil

import pytest

from support.store import empty_store
from support.toolchain import THOROUGH
from trust.edits import EditedLibrary
from trust.vendors import AMD, AMD_WITH_HEADERS, NVIDIA, kernel

TOOLCHAIN_EDITS = ["environment", "wrapper", "options_file", "library"]
# The vendor, whether a spec is used, the kinds of edit, and their count.
RUNS = {
    "amd manifest": (AMD, False, None, 200 if THOROUGH else 5),
    "amd toolchain": (AMD, False, [*TOOLCHAIN_EDITS, "wrapper"], 5),
    "amd pieces": (AMD, False, ["one_of_several_kernels"], 60 if THOROUGH else 4),
    "amd spec": (
        AMD_WITH_HEADERS,
        True,
        ["spec", "guard", "header"] if THOROUGH else ["spec"],
        6 if THOROUGH else 1,
    ),
    "nvidia manifest": (NVIDIA, False, None, 24 if THOROUGH else 2),
    "nvidia toolchain": (NVIDIA, False, ["wrapper"], 1),
}


@pytest.mark.parametrize(("vendor", "uses_spec", "kinds", "count"), RUNS.values(), ids=RUNS)
def test_random_edits(ws, vendor, uses_spec, kinds, count):
    library = EditedLibrary(ws, vendor, count, uses_spec)
    kinds = kinds or library.kinds()
    edits = [kind for _ in range(count) for kind in library.random.sample(kinds, len(kinds))]
    library.build("kept", jobs=2)
    for done, kind in enumerate(edits[:count], 1):
        library.edit(kind)
        same = library.build("kept", jobs=2) == library.build("clean", jobs=1, clean=True)
        assert same, f"after {edits[:done]}"
        shutil.rmtree(ws / "clean")


def test_symlink_that_moves_during_a_step_is_noticed_by_the_next_build(ws):
    """The wrapper moves it just after the compiler has read the header."""
    for value in "12":
        ws.write(f"v{value}/value.h", f"#define VALUE {value}\n")
    (ws / "current").symlink_to("v1")
    ws.write("a.cu", kernel("a", "*out = VALUE;", before='#include "value.h"'))
    move = 'case "$*" in *a.cu*) [ -e moved ] || { touch moved; ln -sfn v2 current; } ;; esac'
    ws.write("cxx", f'#!/bin/sh\n"{AMD.compiler()}" "$@" || exit\n{move}\n').chmod(0o755)

    def build(directory, env=None):
        inputs = ["--compiler=./cxx", "-Icurrent", "--device-source=a.cu"]
        ws.fatlink(*AMD.step("build"), *inputs, f"--build-dir={directory}", "-o", "a.o", env=env)
        return (ws / "a.o").read_bytes()

    assert build("kept") != build("kept") == build("clean", empty_store(ws))


def test_line_information_follows_a_source_that_was_only_touched(ws):
    """ptxas records the source's time, which the PTX does not hold."""
    NVIDIA.compiler()
    source = ws.write("a.cu", kernel("a", "*out = 1;"))

    def compile_source(output, *options, env=None):
        ws.fatlink(*NVIDIA.step("compile"), "-lineinfo", *options, "a.cu", "-o", output, env=env)
        return (ws / output).read_bytes()

    compile_source("kept.o", "--work-dir=work")
    os.utime(source, (1e9, 1e9))
    clean = compile_source("clean.o", env=empty_store(ws))
    assert compile_source("kept.o", "--work-dir=work") == clean
