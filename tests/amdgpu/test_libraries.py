"""Bundling and embedding: every kernel and variable of a program registers with the right image.

Each program runs against mock_runtime.cpp, and against the real runtime where there is a GPU.
"""

import struct

import pytest

from amdgpu import linking
from amdgpu.linking import Steps, assert_names
from support import toolchain
from support.toolchain import THOROUGH
from support.workspace import Workspace

ARCH = linking.arch_to_run("gfx942") or "gfx942"
DRIVERS = {"bundled": "--no-offload-new-driver", "packaged": "--offload-new-driver"}


@pytest.fixture(scope="module")
def mock_runtime(tmp_path_factory):
    ws = Workspace(tmp_path_factory.mktemp("runtime"))
    source = linking.HERE / "mock_runtime.cpp"
    ws.run("g++", "-std=c++17", "-shared", "-fPIC", source, "-o", "libmock.so")
    return ws / "libmock.so"


@pytest.fixture(params=["mock", linking.needs_gpu(ARCH)])
def expect_output(request, ws, mock_runtime):
    """Links a main that calls the functions in turn, and expects each to show its value."""

    def expect(values, *inputs):
        calls = "".join(f"void {name}(); {name}(); " for name in values)
        inputs = [ws.write("main.cpp", f"int main() {{ {calls}}}"), *inputs]
        if request.param == "mock":
            ws.run("g++", *inputs, mock_runtime, "-o", "program")
            assert ws.run("./program").stdout.split() == ["0"] * len(values)
        else:
            shown = ws.run_on_gpu(ARCH, ws.link_program(ARCH, *inputs)).stdout
            assert shown.split() == [str(value) for value in values.values()]

    return expect


def showing(name, expression):
    """A source whose host function sets a variable to 5, and shows it added to the expression."""
    return f"""
        __device__ unsigned third(unsigned);
        __device__ unsigned {name}_base;
        static __global__ void kernel(unsigned* out) {{ *out = {name}_base + {expression}; }}
        void {name}() {{ assign({name}_base, 5); show(kernel); }}
    """


THIRD = "__device__ unsigned third(unsigned x) { return x * 3; }" + showing("in_third", "third(10)")


def library(steps, name, text, *inputs, compress=(), allowed=()):
    """Runs the five steps on one source, and returns the object that holds it all."""
    ws, compiler = steps.ws, steps.target[0]
    source = ["-O2", "-fPIC", *linking.BARE, ws.write(f"{name}.cu", linking.bare(text, "host.h"))]
    ws.fatlink("compile", *steps.target, *source, "-o", f"{name}.device.o")
    ws.fatlink("host", *steps.target, *source, "-o", f"{name}.host.o")
    steps.link("--keep-registered", f"{name}.device.o", *inputs, output=f"{name}.elf")
    ws.fatlink("bundle", compiler, *compress, f"{name}.elf", "-o", f"{name}.fatbin")
    embedded = [f"{name}.fatbin", f"{name}.host.o", *inputs, *allowed]
    ws.fatlink("embed", compiler, *embedded, "-o", f"{name}.o")
    return f"{name}.o"


@pytest.fixture
def steps(ws):
    return Steps(ws, toolchain.hipcxx(), ARCH)


def test_two_static_libraries_and_a_host_only_main(steps, expect_output):
    first = steps.archive("libfirst.a", library(steps, "first", showing("first", 1)))
    second = steps.archive("libsecond.a", library(steps, "second", showing("second", 2)))
    expect_output({"first": 6, "second": 7}, first, second)


def test_shared_library_and_program_each_launch_their_own_kernels(ws, steps, expect_output):
    ws.run("g++", "-shared", library(steps, "inner", showing("inner", 1)), "-o", "libinner.so")
    outer = library(steps, "outer", showing("outer", 2))
    expect_output({"inner": 6, "outer": 7}, outer, ws / "libinner.so")
    assert "__hip_fatbin" not in ws.run("nm", "-D", "libinner.so").stdout


@pytest.mark.parametrize("form", DRIVERS)
def test_two_libraries_use_one_stock_archive(ws, hipcxx, expect_output, form):
    steps = Steps(ws, hipcxx, ARCH)
    flags = [f"--offload-arch={ARCH}", DRIVERS[form]]
    members = (
        steps.stock("third.o", THIRD, *flags),
        steps.stock("idle.o", showing("idle", 0), *flags),
    )
    third = steps.archive("libthird.a", *members)
    allowed = ["--allow-copies=idle_base", "--allow-copies=in_third_base"]
    first = library(steps, "first", showing("first", "third(1)"), third, allowed=allowed)
    second = library(steps, "second", showing("second", "third(2)"), third, allowed=allowed)
    expect_output({"first": 8, "second": 11, "in_third": 35}, first, second, third)


def test_two_libraries_each_hold_a_packaged_object(ws, hipcxx, expect_output):
    steps = Steps(ws, hipcxx, ARCH)
    flags = [f"--offload-arch={ARCH}", DRIVERS["packaged"]]
    first = library(steps, "a", "", steps.stock("first.o", showing("first", 1), *flags))
    second = library(steps, "b", "", steps.stock("second.o", showing("second", 2), *flags))
    expect_output({"first": 6, "second": 7}, first, second)


MANAGED = """
    __attribute__((managed)) unsigned count = 4;
    __global__ void kernel(unsigned* out) { *out = count; }
    void managed() { show(kernel); }
"""


def test_managed_variable_of_a_packaged_object(ws, expect_output):
    steps = Steps(ws, toolchain.hipcxx(22), ARCH)
    stock = steps.stock("managed.o", MANAGED, f"--offload-arch={ARCH}", DRIVERS["packaged"])
    expect_output({"managed": 4}, library(steps, "a", "", stock))


def test_managed_variable_that_clang_19_packaged_is_refused(ws):
    steps = Steps(ws, toolchain.hipcxx(19), ARCH)
    stock = steps.stock("managed.o", MANAGED, f"--offload-arch={ARCH}", DRIVERS["packaged"])
    library(steps, "a", "")
    error = ws.fatlink_fails("embed", "a.fatbin", stock, "-o", "all.o")
    assert_names(error, "managed.o", "'count'", "--no-offload-new-driver")


def test_compressed_bundle_has_the_format_that_hip_6_loads(ws, hipcxx):
    steps = Steps(ws, hipcxx, ARCH)
    library(steps, "first", showing("first", 1), compress=["--compress"])
    data = (ws / "first.fatbin").read_bytes()
    assert data.startswith(b"CCOB\2\0")
    assert len(data) < (ws / "first.elf").stat().st_size


@pytest.mark.parametrize("arch", [linking.needs_gpu(ARCH)])
def test_runtime_loads_a_compressed_bundle(ws, hipcxx, arch):
    steps = Steps(ws, hipcxx, arch)
    compressed = library(steps, "first", showing("first", 1), compress=["--compress"])
    main = ws.write("main.cpp", "void first(); int main() { first(); }")
    assert ws.run_on_gpu(arch, ws.link_program(arch, main, compressed)).stdout == "6\n"


@pytest.mark.skipif(not THOROUGH, reason="needs FATLINK_TEST_THOROUGH, and 6 GB")
def test_fat_binary_above_2_gib_links(ws, steps, mock_runtime):
    """The bundle is a real one, with a hole in the file before a last entry for the host."""
    library(steps, "first", showing("first", 1))
    image, size = (ws / "first.elf").read_bytes(), (2 << 30) + 8192
    entries = [(size - 1, 1, b"host-x86_64-unknown-linux-gnu-")]
    entries += [(4096, len(image), f"hipv4-amdgcn-amd-amdhsa--{ARCH}".encode())]
    header = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(entries))
    header += b"".join(struct.pack("<QQQ", at, length, len(id)) + id for at, length, id in entries)
    with (ws / "large.fatbin").open("wb") as file:
        file.write(header.ljust(4096, b"\0") + image)
        file.truncate(size)
    ws.fatlink("embed", "large.fatbin", "first.host.o", "-o", "large.o")
    main = ws.write("main.cpp", "void first(); int main() { first(); }")
    ws.run("g++", main, "large.o", mock_runtime, "-o", "program")
    assert (ws / "program").stat().st_size > size
    assert ws.run("./program").stdout == "0\n"


def image_for(ws, arch):
    steps = Steps(ws, toolchain.hipcxx(), arch)
    steps.link(steps.compile("a", "__global__ void run() {}"), output=f"{arch}.elf")
    return f"{arch}.elf"


@pytest.mark.parametrize(
    ("other", "word"), [("gfx90a", "two images"), ("gfx90a:xnack+", "overlap")]
)
def test_bundle_refuses_images_that_fit_one_gpu(ws, other, word):
    images = image_for(ws, "gfx90a"), image_for(ws, other)
    assert_names(ws.fatlink_fails("bundle", *images, "-o", "all.fatbin"), word, *images)
    assert not (ws / "all.fatbin").exists()


def test_bundle_refuses_what_is_not_a_whole_linked_image(ws):
    (ws / "cut.elf").write_bytes((ws / image_for(ws, "gfx942")).read_bytes()[:-100])
    for name in "a.o", "cut.elf":
        assert name in ws.fatlink_fails("bundle", name, "-o", "all.fatbin")


def test_embed_refuses_what_is_not_a_whole_fat_binary(ws):
    ws.fatlink("bundle", image_for(ws, "gfx942"), "-o", "all.fatbin")
    (ws / "cut.fatbin").write_bytes((ws / "all.fatbin").read_bytes()[:-100])
    for name in "gfx942.elf", "cut.fatbin":
        assert name in ws.fatlink_fails("embed", name, "-o", "all.o")
