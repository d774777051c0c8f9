"""A device link takes the inputs and obeys the options that the compiler's own link does."""

import json

import pytest

from launcher.launching import linked_kernels
from support import toolchain
from support.store import empty_store
from trust.vendors import AMD, kernel
from verify import verifying
from verify.verifying import expect_alike, expect_right

LINK = [
    "--offload-arch=gfx942",
    "-fgpu-rdc",
    "--hip-link",
    "-Wl,--no-as-needed",
    "-lamdhip64",
    "-o",
    "app",
]
MAIN = """
    __attribute__((weak, host, device)) int hook() { return 0x1111; }
    static __global__ void lonely(int* o, int n) { *o = hook() + n; }
    void* volatile kept = (void*)lonely;
    void set_up();
    int main() { set_up(); }
"""
PLUGIN = """
    __attribute__((host, device)) int hook() { return 0x2222; }
    __global__ void solve(int* o) { *o = 3; }
    void set_up() {}
"""


def compile_sources(ws, compiler, *launcher):
    sources = [ws.write("main.cu", MAIN), ws.write("plugin.cu", PLUGIN)]
    ws.run(*launcher, *verifying.clang(compiler).command, "-fgpu-rdc", "-fPIC", "-c", *sources)


def image_has(ws, number):
    """Only the device's instructions are in the image, which starts after the host's code."""
    ws.run("objcopy", "-O", "binary", "--only-section=.hip_fatbin", "app", "fatbin")
    return number.to_bytes(4, "little") in (ws / "fatbin").read_bytes()


@pytest.mark.parametrize("maker", ["env", toolchain.FATLINK], ids=["stock", "launcher"])
def test_archive_member_overrides_a_weak_default(ws, hipcxx, maker):
    compile_sources(ws, hipcxx, maker)
    ws.run("ar", "rc", "libplugin.a", "plugin.o")
    command = [hipcxx, *LINK, "-O2", "main.o", "libplugin.a"]
    expect_right(ws, *command)
    ws.run(*command)
    stock = image_has(ws, 0x2222), image_has(ws, 0x1111)
    ws.fatlink(*command)
    assert (image_has(ws, 0x2222), image_has(ws, 0x1111)) == stock


def test_host_compilers_link_takes_the_override_too(ws):
    compile_sources(ws, verifying.clang().path, toolchain.FATLINK)
    ws.run("ar", "rc", "libplugin.a", "plugin.o")
    ws.fatlink("g++", "main.o", "-L.", "-lplugin", "-lamdhip64", "-o", "app")
    assert image_has(ws, 0x2222)
    assert not image_has(ws, 0x1111)


def test_archive_in_a_folder_that_the_compiler_adds(ws, hipcxx):
    compile_sources(ws, hipcxx, toolchain.FATLINK)
    ws.write("site/site.cfg", f"-L{ws / 'site'}")
    ws.run("ar", "rc", "site/libplugin.a", "plugin.o")
    ws.fatlink(hipcxx, *LINK, "--config=site/site.cfg", "main.o", "-lplugin")
    assert linked_kernels(ws, "app") == {"gfx942": [["lonely", "solve"]]}


@pytest.mark.parametrize(
    "flags",
    [
        "-O3 -Xarch_device -mllvm=-amdgpu-kernarg-preload-count=8",
        "-O3 -Xoffload-linker -mllvm=-amdgpu-kernarg-preload-count=8",
        "-O3 -Xoffload-linker --defsym=added=1",
    ],
)
def test_option_of_the_device_link_has_its_effect(ws, hipcxx, flags):
    compile_sources(ws, hipcxx, "env")
    command = [hipcxx, *LINK, *flags.split(), "main.o", "plugin.o"]
    ws.run(*command)
    (ws / "app").rename(ws / "stock")
    ws.fatlink(*command)
    report = json.loads(ws.fatlink("diff", "--code", "--json", "stock", "app", ok=None).stdout)
    assert report["code"]["identical"] > 0
    # fatlink's link can tell that a kernel needs fewer hidden arguments.
    assert all(each["differs_in"] == ["arguments"] for each in report["code"]["differences"])


def test_compilers_own_link_keeps_the_launchers_static_kernels(ws, hipcxx):
    compile_sources(ws, hipcxx, toolchain.FATLINK)
    command = [hipcxx, *LINK, "-O2", "main.o", "plugin.o"]
    assert "2 kernels" in expect_alike(ws, *command)


def test_member_of_a_thin_archive_changes(ws):
    AMD.compiler()

    def write_member(value):
        ws.write("f.cu", f'#include "portable.h"\n__device__ int f() {{ return {value}; }}')
        ws.fatlink(*AMD.step("compile"), "f.cu", "-o", "f.o")

    def build(directory, env=None):
        inputs = ["--device-source=a.cu", "libf.a", f"--build-dir={directory}"]
        ws.fatlink(*AMD.step("build"), *inputs, "-o", "lib.o", env=env)
        return (ws / "lib.o").read_bytes()

    ws.write("a.cu", kernel("a", "*out = f();", before="__device__ int f();"))
    write_member(111)
    ws.run("ar", "rcsT", "libf.a", "f.o")
    before = build("kept")
    write_member(222)
    assert before != build("kept") == build("clean", empty_store(ws))
