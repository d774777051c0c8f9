"""Follows docs/tutorial.md."""

import os
import re

import pytest

from support import gpu, toolchain


@pytest.mark.parametrize("arch", ["gfx942", "sm_90"])
def test_the_tutorial_does_what_it_says(ws, arch):
    toolchain.hipcxx() if gpu.is_amd(arch) else toolchain.nvcc()
    if not gpu.is_amd(arch) and gpu.launcher(arch) is None:
        pytest.skip(f"needs an {arch} GPU")
    text = (toolchain.ROOT / "docs/tutorial.md").read_text()
    for name, code in re.findall(r"^`([\w.]+)` (?:.+\n)+\n```(?!sh)\S+\n((?s:.*?))```", text, re.M):
        ws.write(name, code)
    script = "".join(re.findall(r"```sh\n(.*?)```", text, re.S)).replace("gfx942", arch)
    path = f"{toolchain.FATLINK.parent}:{os.environ['PATH']}"
    environment = {"PATH": path, "CMAKE_BUILD_PARALLEL_LEVEL": 2}
    output = ws.run("sh", "-ec", script, env=environment).stdout

    assert len(re.findall(r"^fold_\w+ ", output, re.M)) == 12
    assert "dispatch(int, void*, int)" in output
    assert len(list(ws.path.glob(f"build/device_ir/demo/{arch}/fold_sum_f32_4.*"))) == 1
    assert (ws / "build/device_report.html").exists()
    assert ws.run_on_gpu(arch, "build/app").stdout == "the sum is 10\n"
