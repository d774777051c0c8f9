"""A device variable that would have a copy in each of two images, on both vendors."""

import pytest

from support import toolchain

AMD = """
    #define __global__ __attribute__((global))
    #define __device__ __attribute__((device))
    struct dim3 { unsigned x, y, z; };
    extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);
"""
SHARED = """
    namespace outer { inline __device__ int state; }
    template <class T> __global__ void fetch(T* out) { *out = outer::state; }
    void use(const void*);
"""


@pytest.fixture(params=["gfx942", "sm_90"])
def build(request, ws):
    """Makes NAME.o of one source, with an image of its own, and returns what was said."""
    amd = request.param == "gfx942"
    compiler = toolchain.hipcxx() if amd else toolchain.nvcc()
    target = [f"--compiler={compiler}", f"--arch={request.param}"]
    flags = ["-std=c++17", *(["-nogpuinc", "-nogpulib"] if amd else [])]

    def run(name, text, *arguments):
        source = ws.write(f"{name}.cu", (AMD if amd else "") + text)
        return ws.fatlink("build", *target, *flags, source, *arguments, "-o", f"{name}.o").stderr

    run.target, run.flags = target, flags
    return run


def test_inline_variable_cannot_be_in_two_images(ws, build):
    def link(*options, ok):
        for name, kind in ("one", "int"), ("two", "long"):
            build(name, f"{SHARED} void {name}() {{ use((void*)fetch<{kind}>); }}", *options)
        return ws.run("g++", "-shared", "-o", "both.so", "one.o", "two.o", ok=ok).stderr

    error = link(ok=False)
    assert "the device variable outer::state is in two images" in error
    assert "RELOCATABLE" in error
    link("--allow-copies=outer::*", ok=True)


def test_variable_of_a_neighbouring_library_is_named(ws, build):
    build("core", "__device__ int mode; __device__ int read_mode() { return mode; }")
    build("alone", "__device__ int other; __global__ void run(int* out) { *out = other; }")
    ws.fatlink("compile", *build.target, *build.flags, "core.cu", "-o", "core.device.o")
    ws.fatlink("link", *build.target, "core.device.o", "-o", "copy.elf")
    ws.fatlink("bundle", build.target[0], "copy.elf", "-o", "copy.fatbin")
    ws.run("g++", "-shared", "core.o", "-o", "libcore.so")
    ws.run("ar", "rcs", "libcore.a", "core.o")
    embed = ["embed", build.target[0], "copy.fatbin", "-o", "copy.o"]
    assert not ws.fatlink(*embed, "--beside=alone.o").stderr
    for neighbour in "core.o", "libcore.a", "libcore.so":
        (ws / "copy.o").unlink()
        said = ws.fatlink_fails(*embed, f"--beside={neighbour}")
        assert all(word in said for word in ("variable mode ", neighbour, "RELOCATABLE")), said
        assert not (ws / "copy.o").exists()
        assert not ws.fatlink(*embed, f"--beside={neighbour}", "--allow-copies=mo*").stderr


@pytest.mark.parametrize("storage", ["", "static"])
def test_two_libraries_take_one_archives_variable(ws, build, storage):
    """Neither library's build can see the other, so the program's link has to fail."""
    build("core", f"{storage} __device__ int mode; __device__ int next() {{ return mode++; }}")
    ws.fatlink("compile", *build.target, *build.flags, "core.cu", "-o", "core.device.o")
    ws.run("ar", "rcs", "libcore.a", "core.device.o")

    def link(*options, ok):
        for name in "ab":
            text = f"__device__ int next(); __global__ void {name}(int* o) {{ *o = next(); }}"
            build(name, text, "libcore.a", *options)
        return ws.run("g++", "-shared", "a.o", "b.o", "-o", "both.so", ok=ok).stderr

    error = link(ok=False)
    assert all(word in error for word in ("variable mode", "RELOCATABLE")), error
    link("--allow-copies=mode", ok=True)
