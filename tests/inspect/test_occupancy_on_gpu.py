"""Occupancy against cudaOccupancyMaxActiveBlocksPerMultiprocessor, on this machine's GPU."""

import functools
from pathlib import Path

import pytest

from support import gpu, inspection, toolchain

SOURCE = Path(__file__).parent / "programs/occupancy.cu"


@pytest.mark.parametrize("builder", ["fatlink", "nvcc"])
def test_occupancy_agrees_with_the_cuda_runtime(ws, builder):
    arch = next((name for name in gpu.installed_gpus() if not gpu.is_amd(name)), None)
    if not arch:
        pytest.skip("needs an NVIDIA GPU")
    if builder == "fatlink":
        ws.fatlink("build", f"--arch={arch}", SOURCE, "-o", "host.o")
    else:
        ws.run(toolchain.nvcc(), f"-arch={arch}", "-c", SOURCE, "-o", "host.o")
    ws.link_program(arch, "host.o")

    @functools.cache
    def kernels(threads, dynamic):
        launch = [f"--block-size={threads}", f"--dynamic-shared={dynamic}"]
        return inspection.kernels(ws, "program", *launch)

    lines = [line.split() for line in ws.run_on_gpu(arch, "program").stdout.splitlines()]
    theirs = {tuple(launch): int(blocks) for *launch, blocks in lines}
    ours = {key: kernels(*key[1:])[key[0]]["occupancy"]["blocks"] for key in theirs}
    assert len(theirs) == 168
    assert ours == theirs
