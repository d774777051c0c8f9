"""The driver is the same for both vendors, so its tests use the compiler that starts fastest."""

import pytest

from support import toolchain


@pytest.fixture(autouse=True)
def _hipcxx():
    toolchain.hipcxx()
