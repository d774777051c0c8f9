"""Builds and installs the examples that are Python packages, and runs scripts against them."""

import importlib.util
import shutil
import sys

import pytest

from support import gpu, toolchain
from support.cmake import CMakeProject

ARCHS = ["sm_90", "gfx942"]


def install(ws, example, arch, *options):
    """Leaves the package in site/, which is not where it was installed."""
    amd = gpu.is_amd(arch)
    (toolchain.hipcxx if amd else toolchain.nvcc)()
    shutil.copytree(toolchain.ROOT / "examples" / example, ws / "source")
    archs = f"-DGPU_TARGETS={arch}" if amd else f"-DCMAKE_CUDA_ARCHITECTURES={arch}"
    project = CMakeProject(ws, "source")
    project.configure(archs, *options)
    project.build()
    ws.run("cmake", "--install", "build", "--prefix", "first place")
    (ws / "first place").rename(ws / "site")
    shutil.rmtree(ws / "build")


def run(ws, script):
    ws.write("script.py", script)
    return ws.run(sys.executable, "script.py", env={"PYTHONPATH": ws / "site"}).stdout


def needs_torch_on(arch):
    if arch not in gpu.installed_gpus() or not importlib.util.find_spec("torch"):
        pytest.skip(f"needs PyTorch and a {arch} GPU")
