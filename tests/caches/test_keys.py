"""Keys hold only what a step reads, and the cache's directory is a good citizen."""

import os
import shutil

import pytest

from caches.checkouts import SOURCE, checkouts
from support import toolchain
from verify.verifying import clang, nvcc, script

TEMPLATES = """
    #include "value.h"
    namespace { __global__ void clear(float* o) { *o = VALUE; } }
    template <int N> void run(float* o) { clear<<<1, N>>>(o); }
    template void run<32>(float*);
    """


def test_what_no_step_reads_compiles_no_kernel(ws, compiler):
    (one,) = checkouts(ws, compiler, "one", source=SOURCE if compiler.is_amd else TEMPLATES)
    other = "--offload-arch=gfx90a" if compiler.is_amd else "-gencode=arch=compute_80,code=sm_80"
    one.compile(other)
    assert one.counts()["kernels_compiled"] > 0
    env = {"SOURCE_DATE_EPOCH": 1, "CPATH": ws / "one/early"}
    assert not one.compile("-DBUILD_NUMBER=2", output=ws / "b.o", env=env)
    assert one.counts()["kernels_compiled"] == 0
    one.expect_fresh("-DBUILD_NUMBER=2", output=ws / "b.o", env=env)


def test_line_information_survives_another_build_directory(ws):
    """As in a second `pip install` of a PyTorch extension."""
    (one,) = checkouts(ws, nvcc(), "one", source=TEMPLATES)
    one.compile("-lineinfo")
    one.counts()
    one.path = one.root / "early"
    assert one.compile("-lineinfo", output="b.o")
    assert not one.compile("-lineinfo", "-DUNUSED", output="b.o")
    assert one.counts()["kernels_compiled"] == 0
    one.expect_fresh("-lineinfo", "-DUNUSED", output="b.o")


def test_an_unused_macro_compiles_no_kernel_of_a_library(ws, compiler):
    (one,) = checkouts(ws, compiler, "one", source='#include "portable.h"' + SOURCE)
    step = [*compiler.vendor.step("compile"), "-O2", "-I../include", "../src/a.cu", "-o", "a.o"]
    for flags, kernels in (([], 2), (["-DUNUSED"], 0)):
        one.fatlink(*step, *flags, env=one.env)
        assert one.counts()["kernels_compiled"] == kernels
    kept = (one / "a.o").read_bytes()
    one.fatlink(*step, *flags, env=one.env | {"FATLINK_RECOMPILE": 1})
    assert (one / "a.o").read_bytes() == kept


def test_a_toolkit_counts_by_its_contents(ws):
    top = toolchain.cuda_root()
    (ws / "first/bin").mkdir(parents=True)
    for entry in (*top.iterdir(), *(top / "bin").iterdir()):
        if entry.name != "bin":
            (ws / "first" / entry.relative_to(top)).symlink_to(entry)
    for name in ("nvcc", "ptxas"):
        (ws / "first/bin" / name).unlink()
        shutil.copy(top / "bin" / name, ws / "first/bin")
    (one,) = checkouts(ws, nvcc().behind(ws / "first/bin/nvcc"), "one")
    one.compile()
    one.counts()

    ptxas = (ws / "first").rename(ws / "second") / "bin/ptxas"
    os.utime(ptxas)
    one.compiler = nvcc().behind(ws / "second/bin/nvcc")
    one.compile()
    assert one.counts()["kernels_compiled"] == 0

    # The last byte is in the table of sections, which running a program does not read.
    before = ptxas.stat()
    with ptxas.open("r+b") as file:
        file.seek(-1, os.SEEK_END)
        file.write(b"\x01")
    os.utime(ptxas, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not one.compile()
    assert one.counts()["kernels_compiled"] == 2


def test_a_tiny_source_takes_little_space_that_others_can_read(ws, compiler):
    (one,) = checkouts(ws, compiler, "one")
    cache = ws / "new/cache"
    one.env = {"FATLINK_CACHE_DIR": cache}
    command = [toolchain.FATLINK, *one.command("-c")]
    one.run("sh", "-c", 'umask 022; exec "$@"', "sh", *command, env=one.env)
    assert [path for path in (cache, *cache.rglob("*")) if not path.stat().st_mode & 4] == []
    assert (cache / "CACHEDIR.TAG").read_text().startswith("Signature: 8a477f597d28d172789f068868")
    assert one.counts()["bytes"] < 30_000


def test_a_directory_with_other_files_is_not_tagged(ws):
    (one,) = checkouts(ws, clang(), "one")
    one.compile(env={"FATLINK_CACHE_DIR": one.root})
    assert (one.root / "entries").exists()
    assert not (one.root / "CACHEDIR.TAG").exists()


@pytest.mark.parametrize("value", ["", "relative"])
def test_a_cache_home_that_is_not_absolute_is_ignored(ws, value):
    env = {"FATLINK_CACHE_DIR": None, "HOME": ws.path, "XDG_CACHE_HOME": value}
    assert f" {ws.path}/.cache/fatlink\n" in ws.fatlink("cache", "--stats", env=env).stdout


def test_the_plugin_never_comes_from_the_cache_or_from_a_directory_that_others_can_write(ws):
    (one,) = checkouts(ws, clang(), "one")
    said = one.fatlink(*one.command("-c"), env=one.env | {"FATLINK_VERBOSE": 1}).stderr
    assert f"-fpass-plugin={os.environ['FATLINK_PRIVATE_DIR']}/" in said

    (ws / "open").mkdir()
    (ws / "open").chmod(0o777)
    env = {"FATLINK_PRIVATE_DIR": ws / "open", "XDG_CACHE_HOME": ws / "home"}
    result = ws.fatlink("--bin-dir", env=env)
    assert "ignoring FATLINK_PRIVATE_DIR" in result.stderr
    assert result.stdout.startswith(f"{ws / 'home/fatlink-private'}/")


def test_no_plugin_is_built_for_a_cache_that_cannot_be_written(ws):
    (one,) = checkouts(ws, clang(), "one")
    env = {
        "FATLINK_CACHE_DIR": ws.write("file", "") / "cache",
        "FATLINK_PRIVATE_DIR": ws / "private",
        "FATLINK_LOG": 1,
    }
    assert "passed through (cache_unwritable)" in one.fatlink(*one.command("-c"), env=env).stderr


def test_a_date_that_a_wrapper_sets_reaches_a_library_with_a_build_directory(ws):
    wrapper = script(ws, "nvcc", f'export SOURCE_DATE_EPOCH=$STAMP\nexec {nvcc().path} "$@"')
    ws.write("a.cu", "__device__ char date[] = __DATE__;")
    command = ["build", "--arch=sm_90", f"--compiler={wrapper}", "--build-dir=work", "-o", "k.o"]
    for stamp, year in ((0, b"1970"), (10**9, b"2001")):
        ws.fatlink(*command, "--device-source=a.cu", env={"STAMP": stamp})
        assert b" " + year in (ws / "k.o").read_bytes()
