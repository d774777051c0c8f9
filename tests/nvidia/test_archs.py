"""What each spelling of an architecture puts in the fat binary."""

import pytest

from nvidia import steps
from support import gpu, toolchain


def bundle(ws, *archs):
    images = [steps.link(ws, a, steps.compile_text(ws, "f.cu", steps.FUNCTION, a)) for a in archs]
    ws.fatlink("bundle", *images, "-o", "f.fatbin")
    return steps.contents(ws, "f.fatbin")


@pytest.mark.parametrize(
    ("spellings", "expected"),
    [
        (["sm_90", "90-real", "9.0", "SM_90", "sm_90;9.0,"], ["sm_90.cubin"]),
        (["sm_90a", "9.0a", "90a-real"], ["sm_90a.cubin"]),
        (["80", "8.0+PTX", "80-real;80-virtual"], ["sm_80.cubin", "sm_80.ptx"]),
        (["compute_80", "80-virtual"], ["sm_80.ptx"]),
    ],
    ids=lambda value: value[0],
)
def test_spellings(ws, spellings, expected):
    assert bundle(ws, spellings[0]) == expected
    first = (ws / f"f.{spellings[0]}.o").read_bytes()
    for spelling in spellings[1:]:
        assert (ws / steps.compile_device(ws, "f.cu", spelling)).read_bytes() == first


def test_plain_and_specific_processor_together(ws):
    assert bundle(ws, "10.0", "10.0a") == ["sm_100.cubin", "sm_100a.cubin"]


def test_cmakes_groups_come_from_the_compiler(ws):
    ws.write("f.cu", "")
    error = ws.fatlink_fails("compile", "--arch=all-major", "f.cu", "-o", "f.o")
    assert "sm_80, sm_90" in error
    assert "sm_86" not in error
    assert error.count("+ptx") == 1


def test_unknown_processor_names_the_compiler(ws):
    ws.write("f.cu", "")
    error = ws.fatlink_fails("compile", "--arch=sm_99", "f.cu", "-o", "f.o")
    assert "sm_99" in error
    assert str(toolchain.nvcc()) in error


def test_native(ws):
    if gpu.installed_gpus() != ["sm_90"]:
        pytest.skip("needs an sm_90 GPU")
    assert bundle(ws, "native") == ["sm_90.cubin"]


def test_ptx_is_never_dropped_in_silence(ws):
    machine_code = steps.compile_text(ws, "f.cu", steps.FUNCTION, "sm_80")
    error = ws.fatlink_fails("link", "--arch=80", machine_code, "-o", "f.elf")
    assert "f.sm_80.o: has no PTX" in error

    ws.run(toolchain.nvcc(), "-dc", "-gencode=arch=compute_80,code=sm_80", "f.cu", "-o", "third.o")
    assert "third.o has no PTX" in ws.fatlink("link", "--arch=80", "third.o", "-o", "f.elf").stderr


def test_ptx_alone_is_still_checked_for_undefined_symbols(ws):
    kernel = steps.compile_text(ws, "k.cu", steps.KERNEL, "compute_80")
    assert "twice(unsigned int)" in ws.fatlink_fails("link", "--arch=compute_80", kernel, "-o", "e")


def test_bundle_refuses_two_images_of_a_processor_and_compresses(ws):
    bundle(ws, "sm_90")
    image = "image.sm_90.elf"
    assert "two images for sm_90" in ws.fatlink_fails("bundle", image, image, "-o", "x")
    ws.fatlink("bundle", image, "--compress", "-o", "small.fatbin")
    assert (ws / "small.fatbin").stat().st_size < (ws / "f.fatbin").stat().st_size / 2
    assert steps.contents(ws, "small.fatbin") == ["sm_90.cubin"]


def test_a_large_image_is_compressed_as_nvcc_would_unless_that_is_turned_off(ws):
    table = steps.compile_text(ws, "table.cu", "__device__ char table[12 << 20] = {1};")
    image = steps.link(ws, "sm_90", table)
    ws.run(toolchain.nvcc(), "-arch=sm_90", "-dc", "table.cu", "-o", "stock.o")
    ws.run(toolchain.nvcc(), "-arch=sm_90", "-dlink", "stock.o", "-o", "linked.o")
    ws.fatlink("bundle", image, "-o", "usual.fatbin")
    ws.fatlink("bundle", image, "--no-compress", "-o", "plain.fatbin")
    assert (ws / "usual.fatbin").stat().st_size <= (ws / "linked.o").stat().st_size
    assert (ws / "plain.fatbin").stat().st_size > 12 << 20
    both = ws.fatlink_fails("bundle", image, "--compress", "--no-compress", "-o", "x")
    assert "exclude each other" in both


@pytest.mark.parametrize(("arch", "holds"), [("sm_80", False), ("sm_90", True)])
def test_guard(ws, arch, holds):
    guard = "--guard=CUDART_VERSION >= 12010 && __CUDA_ARCH__ >= 900"
    image = steps.link(
        ws, arch, steps.compile_text(ws, "k.cu", "__global__ void k() {}", arch, guard)
    )
    assert ("_Z1kv" in steps.symbols(ws, image)) == holds
