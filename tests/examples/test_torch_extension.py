"""examples/torch_extension."""

import os
import shutil
import sys

from examples import python_packages
from support import toolchain
from support.store import statistics

CHECK = """
import torch, softsign
x = torch.randn(1000, device="cuda")
torch.testing.assert_close(softsign.forward(x), torch.nn.functional.softsign(x))
"""


def test_setup_py_compiles_through_the_launcher(ws):
    python_packages.needs_torch_on("sm_90")
    shutil.copytree(toolchain.ROOT / "examples/torch_extension", ws.path, dirs_exist_ok=True)
    env = {
        "PYTORCH_NVCC": f"fatlink {toolchain.nvcc()}",
        "PATH": f"{toolchain.FATLINK.parent}:{os.environ['PATH']}",
        "FATLINK_CACHE_DIR": ws / "cache",
    }
    ws.run(sys.executable, "setup.py", "build_ext", "--inplace", env=env)
    assert statistics(ws, env)["kernels compiled"] == "1"
    ws.run(sys.executable, "-c", CHECK)
