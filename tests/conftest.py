"""Fixtures for every test; the code behind them is in support/."""

import pytest

from support import toolchain
from support.workspace import Workspace


@pytest.fixture
def ws(tmp_path):
    """An empty directory to work in."""
    return Workspace(tmp_path)


@pytest.fixture(params=toolchain.hip_versions(), ids=lambda version: f"clang{version or ''}")
def hipcxx(request):
    """Runs the test once with each HIP compiler; pass it as f"--compiler={hipcxx}"."""
    return toolchain.hipcxx(request.param)
