"""Every family and algorithm of kernels/ on AMD, in a sample small enough for an emulator."""

import pytest

from support import gpu, toolchain
from support.cmake import CMakeProject

SAMPLE = [
    "op=max type=i16 unroll!=4",
    "op=sum type=f32 unroll!=2",
    "op=prod type=bf16 algo=direct,shuffle,split unroll!=4",
    "op=min type=u64 algo=staged,shuffle,split unroll!=4",
]


# On wave32, the other patterns hold two scans that an emulator mishandles.
@pytest.mark.parametrize(("arch", "sample"), [("gfx942", SAMPLE), ("gfx1100", SAMPLE[:1])])
def test_sample_matches_the_cpu(ws, arch, sample):
    if gpu.launcher(arch) is None:
        pytest.skip(f"needs a {arch} GPU or a launcher")
    project = CMakeProject(ws, toolchain.ROOT / "kernels")
    options = [f"-DGPU_TARGETS={arch}", f"-DFATLINK_ONLY={'|'.join(sample)}"]
    project.configure("-DCMAKE_BUILD_TYPE=Release", *options)
    project.build()
    *lines, totals = ws.run_on_gpu(arch, "build/check_kernels", "--small").stdout.splitlines()
    print(totals)
    families = {line.removeprefix("ok ").split("_")[0] for line in lines}
    assert families == {"copy", "reduce", "scan", "accumulate"}
