"""The same inputs give the same bytes, and no short cut changes one."""

import os

import pytest

from support.cmake import CMakeProject
from support.store import empty_store
from support.toolchain import THOROUGH
from support.workspace import Workspace
from trust.vendors import AMD, AMD_WITH_HEADERS, NVIDIA, kernel, write_project

# Has what a precompiled header might emit in another order, or number or place differently.
HEADER = """
    #include "portable.h"
    #ifndef TWICE
    #define TWICE
    constexpr int first = __COUNTER__;
    enum class Mode { Plain, Fused };
    struct Base { __device__ virtual int get() const { return first + __INCLUDE_LEVEL__; } };
    template <int N> constexpr int table[N] = {N};
    template <class F> __device__ __attribute__((noinline)) int apply(F f) { return f(SEED); }
    __device__ inline int early() { return __builtin_LINE(); }
    static __device__ int local() { return apply([](int x) { return x + table<2>[x]; }); }
    __device__ inline const char* where() { return __FILE__; }
    template <class T> __global__ void filler(T* out) { *out = local(); }
    #pragma clang fp contract(off)
    #endif
    """
BODY = """
    Base base; Base* volatile pointer = &base; Mode mode = Mode::Fused;
    *out = pointer->get() + early() + local() + where()[*out] + __FILE__[*out] + __COUNTER__
        + __LINE__ + int(mode) + int(out[1] * 1.5f + out[2]) + apply([](int x) { return x; });
    """
PREAMBLES = {
    "macro first": '#define SEED 1\n#include "shared.h"\n',
    "untidy": '\ufeff// A.\r\n/* B\r\n*/ #define SEED \\\r\n 1\r\n\r\n#include "shared.h"\r\n',
    "twice": '#ifndef SEED\n#define SEED 2\n#include "shared.h"\n#endif\n#include "shared.h"\n',
}


def write_sources(ws, preamble):
    ws.write("src/shared.h", HEADER)
    for lines, name in enumerate("abc"):
        text = preamble.replace("\n", "\n" + "\n" * lines, 1) + kernel(name, BODY)
        (ws / f"src/{name}.cu").write_bytes(text.encode())


def compile_source(ws, name, *options):
    """Returns the object and the commands that ran. Without a work directory the cache is empty."""
    env = None if "--work-dir=work" in options else empty_store(ws)
    command = [*AMD.step("compile"), "-v", *options, f"src/{name}.cu", "-o", f"{name}.o"]
    commands = ws.fatlink(*command, env=env).stderr
    return (ws / f"{name}.o").read_bytes(), commands


@pytest.mark.parametrize(
    ("preamble", "flags"),
    [
        ("macro first", "-O2 -g"),
        ("untidy", "-O0 -gline-tables-only"),
        ("twice", "-O3"),
        ("macro first", "-O1 -include portable.h"),
    ],
)
def test_precompiled_header_changes_no_byte(ws, hipcxx, preamble, flags):
    write_sources(ws, PREAMBLES[preamble])
    options = [f"--compiler={hipcxx}", *flags.split()]
    compile_source(ws, "a", *options, "--work-dir=work")
    shared, commands = compile_source(ws, "b", *options, "--work-dir=work")
    assert "-include-pch" in commands or "-g" in options
    assert shared == compile_source(ws, "b", *options)[0]


STATE = """
    #pragma once
    #include "portable.h"
    template <int N> __device__ int setting = N;
    static __device__ int one, two, three, four;
    inline void name_all() { int* all[] = {&one, &two, &three, &four, &setting<1>}; }
    """


def test_variables_that_a_header_s_host_code_names_stay_and_keep_their_order(ws, hipcxx):
    """Clang orders them by their addresses in its own memory."""
    ws.write("src/state.h", STATE)
    for name in "ab":
        ws.write(f"src/{name}.cu", '#include "state.h"\n' + kernel(name, "*out = one;"))
    options = [f"--compiler={hipcxx}", "-O1"]
    compile_source(ws, "a", *options, "--work-dir=work")
    objects = {compile_source(ws, "b", *options, "--work-dir=work")[0]}
    objects |= {compile_source(ws, "b", *options)[0] for _ in range(3)}
    assert len(objects) == 1


def test_precompiled_header_gives_way_to_a_header_that_hides_its_own(ws, amd):
    write_sources(ws, '#define SEED 1\n#include "shared.h"\n')
    (ws / "include").mkdir()
    (ws / "src/shared.h").rename(ws / "include/shared.h")
    for name in "ab":
        compile_source(ws, name, "-Iinclude", "--work-dir=work")
    ws.write("src/shared.h", HEADER.replace("SEED", "7"))
    shared, _ = compile_source(ws, "c", "-Iinclude", "--work-dir=work")
    assert shared == compile_source(ws, "c", "-Iinclude")[0]


@pytest.mark.parametrize("flags", ["-O2", "-O2 -g"])
def test_early_cut_off_changes_no_byte(ws, amd, flags):
    write_sources(ws, PREAMBLES["macro first"])
    compile_source(ws, "a", *flags.split(), "--work-dir=work")
    for edit in "__device__ inline void unused() {}\n", "// Moves every line.\n":
        ws.write("src/shared.h", f'#include "portable.h"\n{edit}{HEADER}')
        kept, _ = compile_source(ws, "a", *flags.split(), "--work-dir=work")
        (ws / "a.o").rename(ws / "kept.o")
        assert kept == compile_source(ws, "a", *flags.split())[0]
        (ws / "kept.o").rename(ws / "a.o")


def write_library(ws):
    ws.write("src/place.h", '#include "portable.h"\n#define PLACE(i) __FILE__[i]\n')
    for name in ["host", "a", "b"]:
        ws.write(f"src/{name}.cu", '#include "place.h"\n' + kernel(name, "*out = PLACE(*out);"))
    ws.write("src/list.txt", "a.cu a\nb.cu b")


def build(ws, vendor, *options, env=None):
    """Each build has a cache of its own, or the second would only repeat the first."""
    env = {**empty_store(ws), **(env or {})}
    ws.fatlink(*vendor.step("build"), *options, "-o", "lib.o", env=env)
    return (ws / "lib.o").read_bytes()


def test_jobs_build_directory_time_and_locale_change_nothing(ws, vendor):
    write_library(ws)
    inputs = ["src/host.cu", "--manifest=src/list.txt", "--batch-size=2", "-g"]
    first = build(ws, vendor, *inputs, "-j1")
    for path in (ws / "src").iterdir():
        os.utime(path, (1e9, 1e9))
    env = {"TZ": "Asia/Tokyo", "LC_ALL": "C.UTF-8", "TMPDIR": ws.path}
    assert first == build(ws, vendor, *inputs, "-j3", "--build-dir=far/down/here", env=env)


@pytest.mark.skipif(not THOROUGH, reason="needs FATLINK_TEST_THOROUGH")
@pytest.mark.parametrize("vendor", [AMD_WITH_HEADERS, NVIDIA], ids=["amd", "nvidia"])
def test_generated_sources_do_not_name_the_temporary_directory(ws, vendor):
    spec = """
        from fatlink import Axis, Library
        lib = Library("made")
        lib.kernels("k", axes=[Axis("n", [1, 2])], parameters={"out": "int*"}, grid=1, block=1,
                    body="*out = __FILE__[*out];")
        """
    options = [f"--spec={ws.write('spec.py', spec)}", "-g"]
    assert build(ws, vendor, *options) == build(ws, vendor, *options)


def test_checkout_may_move(ws, vendor):
    def build_checkout(directory):
        inside = Workspace(ws / directory)
        write_library(inside)
        moved = [f"--root={inside.path}", f"-ffile-prefix-map={inside.path}=."]
        return build(inside, vendor, *moved, "-g", inside / "src/host.cu")

    assert build_checkout("one") == build_checkout("another")


def test_cmake_build_directory_and_generator_change_nothing(ws, amd, monkeypatch):
    write_library(ws)
    write_project(
        ws, "ARCHS gfx942 SOURCES host.cu MANIFEST list.txt BATCH_SIZE 2", directory="src"
    )

    def build_in(directory, generator, jobs):
        cache = empty_store(ws)["FATLINK_CACHE_DIR"]
        monkeypatch.setenv("FATLINK_CACHE_DIR", str(cache))
        project = CMakeProject(ws, "src", directory, generator)
        project.configure("-DCMAKE_BUILD_TYPE=Release")
        project.build(jobs=jobs)
        return (ws / directory / "libk.a").read_bytes()

    assert build_in("one", "Ninja", 3) == build_in("src/far/down", "Unix Makefiles", 1)
