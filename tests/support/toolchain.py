"""Finds the programs that tests run. A missing compiler skips the test that asks for it."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CASES = ROOT / "tests" / "cases"
CASE_NAMES = sorted(path.name for path in CASES.iterdir() if path.is_dir())
PREFIX = Path(os.environ.get("FATLINK_PREFIX", ROOT / "build/release/prefix")).resolve()
FATLINK = PREFIX / "bin" / "fatlink"


def case_sources(name):
    return sorted((CASES / name).glob("*.cu"))


def find_program(name, description):
    path = name and shutil.which(name)
    if not path:
        pytest.skip(f"needs {description}")
    return Path(path)


def hipcxx(version=None):
    """The HIP compiler of LLVM 19, 22 or 23; by default the one that fatlink would choose."""
    variable = f"FATLINK_TEST_HIPCXX_{version}" if version else "HIPCXX"
    return find_program(os.environ.get(variable), f"a HIP compiler in {variable}")


def hip_versions():
    """Those of 19 and 22 that tools/setup composed; beside a real ROCm, only None, the default."""
    return [v for v in (19, 22) if f"FATLINK_TEST_HIPCXX_{v}" in os.environ] or [None]


def nvcc():
    return find_program(os.environ.get("CUDACXX", "nvcc"), "nvcc")


def llvm_tool(name, version=22):
    """A program such as llvm-objdump or FileCheck."""
    return find_program(f"/usr/lib/llvm-{version}/bin/{name}", f"{name} of LLVM {version}")
