"""examples/launcher."""

import shutil

import pytest

from launcher.launching import CACHED, is_linked
from support import gpu, inspection, toolchain
from support.workspace import Workspace


@pytest.fixture(
    scope="module",
    params=[(arch, tool) for arch in ("gfx942", "sm_90") for tool in ("make", "cmake")],
    ids="-".join,
)
def built(request, tmp_path_factory):
    arch, tool = request.param
    compiler = toolchain.compiler_for(arch)
    ws = Workspace(tmp_path_factory.mktemp("launcher"))
    shutil.copytree(toolchain.ROOT / "examples/launcher", ws.path, dirs_exist_ok=True)
    env = {"FATLINK_LOG": ws / "log"}
    if tool == "make":
        ws.run("make", f"ARCH={arch}", f"CXX={toolchain.FATLINK} {compiler}", env=env)
    else:
        include = f"{ws.fatlink('--cmake-dir').stdout.strip()}/launcher.cmake"
        options = [f"-DARCH={arch}", f"-DCMAKE_PROJECT_TOP_LEVEL_INCLUDES={include}"]
        ws.run("cmake", ".", *options, env={"CXX": compiler if gpu.is_amd(arch) else None})
        ws.run("cmake", "--build", ".", env=env)
    return ws, arch


def test_fatlink_compiles_both_sources_into_one_image(built):
    ws, arch = built
    actions = [line.split(": ")[1] for line in (ws / "log").read_text().splitlines()]
    assert sum(action in CACHED for action in actions) == 2
    assert any(map(is_linked, actions)) == gpu.is_amd(arch)
    listing = inspection.architectures(ws, "drop")[arch]
    assert [kernel["name"] for kernel in listing["kernels"]] == ["drop(float)"]


def test_kernel_reads_what_the_host_set(built):
    ws, arch = built
    assert ws.run_on_gpu(arch, "drop").stdout == "it fell 45 m\n"
