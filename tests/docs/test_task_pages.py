"""Types the commands of each task page, and checks what the page says of them."""

import re

import pytest

from docs import pages
from support import gpu, inspection
from support.workspace import Workspace


@pytest.fixture(scope="module", params=["gfx942", "sm_90"])
def tutorial(request, tmp_path_factory):
    arch = request.param
    if not gpu.is_amd(arch) and gpu.launcher(arch) is None:
        pytest.skip(f"needs an {arch} GPU")
    ws = Workspace(tmp_path_factory.mktemp("tutorial"))
    return ws, arch, pages.follow(ws, "tutorial", arch)


def test_tutorial_builds_and_lists_twelve_functions(tutorial):
    ws, arch, output = tutorial
    assert len(re.findall(r"^fold_\w+ ", output, re.M)) == 12
    assert "dispatch(int, void*, int)" in output
    assert len(list(ws.path.glob(f"build/device_ir/demo/{arch}/fold_sum_f32_4.*"))) == 1
    assert (ws / "build/device_report.html").exists()


def test_tutorial_program_sums(tutorial):
    ws, arch, _ = tutorial
    assert ws.run_on_gpu(arch, "build/app").stdout == "the sum is 10\n"


def only_kernel(ws, path):
    (kernel,) = inspection.architectures(ws, path)["gfx942"]["kernels"]
    return kernel


def test_existing_build(ws):
    output = pages.follow(ws, "existing-build")
    assert re.findall(r"^fatlink: ([\w ,]+):", output, re.M) == [
        "reused",
        "reused",
        "linked the device code, reused",
    ]
    assert only_kernel(ws, "examples/launcher/build/drop")["name"] == "drop(float)"
    assert "2 alike, 0 different" in output


def test_rebuilds(ws):
    output = pages.follow(ws, "rebuilds", env={"FATLINK_CACHE_DIR": ws / "cache"})
    shown = re.findall(r"^fatlink: (?:/src)?(.*?)(?:  #.*)?$", pages.text_of("rebuilds"), re.M)
    assert len(shown) == 2
    assert [line for line in shown if line not in output] == []
    assert "kernels reused" in output
    assert re.search(r"other_action +1\n", output)


def test_verify(ws):
    output = pages.follow(ws, "verify")
    assert len(re.findall(r"^alike: ", output, re.M)) == 2
    assert "verified 2 of 2 GPU commands: 2 alike, 0 different" in output


@pytest.fixture(scope="module")
def device_library(tmp_path_factory):
    ws = Workspace(tmp_path_factory.mktemp("library"))
    pages.follow(ws, "device-library")
    return ws


def test_device_library_joins_the_programs_image(device_library):
    images = inspection.architectures(device_library, "app/build/app")["gfx942"]["images"]
    assert [image["kind"] for image in images].count("linked") == 1


def test_device_library_has_one_copy_of_its_variable(device_library):
    assert device_library.run_on_gpu("gfx942", "app/build/app").stdout == "it fell 45 m\n"


def test_kernel_speed(ws):
    pages.follow(ws, "kernel-speed")
    default, budget, lto, whole = (
        only_kernel(ws, f"{name}.o") for name in ("default", "budget", "lto", "whole")
    )
    assert default["spills"] > budget["spills"] == 0
    assert budget["occupancy"]["waves"] < default["occupancy"]["waves"] < 8
    assert lto["occupancy"]["waves"] == whole["occupancy"]["waves"] == 8


def test_debugging(ws):
    output = pages.follow(ws, "debugging")
    assert "_Z6answerv:" in output
    assert b".debug_info" in (ws / "examples/find_package/hello.o").read_bytes()
    assert "answer.cu" in (ws / "examples/find_package/report.html").read_text()


def test_memory(ws):
    assert "time spent waiting" in pages.follow(ws, "memory")
    assert "answer.cu: device compile" in (ws / "examples/find_package/build.json").read_text()


def test_caching(ws):
    output = pages.follow(ws, "caching", env={"CCACHE_DIR": ws / "ccache"})
    assert "answer.cu for gfx942: compiling" in output
    assert not re.search(r"hello\.cu.*: compiling", output)
