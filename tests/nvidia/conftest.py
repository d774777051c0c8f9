"""Every test here needs nvcc."""

import pytest

from support import toolchain


@pytest.fixture(autouse=True)
def _nvcc():
    toolchain.nvcc()
