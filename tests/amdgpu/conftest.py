import pytest

from amdgpu import linking
from support import toolchain


@pytest.fixture
def steps(ws):
    """For what does not depend on the compiler: the default one, and gfx942."""
    return linking.Steps(ws, toolchain.hipcxx(), "gfx942")
