"""Fixtures for every test; the code behind them is in support/."""

import os
import tempfile
import zlib

import pytest

from support import toolchain
from support.workspace import Workspace


def pytest_configure(config):
    """A run has a cache of its own, which its workers inherit, unless it is given one to keep.

    Each worker has its own table of steps, since some tests hold theirs up."""
    directory = tempfile.TemporaryDirectory(prefix="fatlink-tests-")
    config.add_cleanup(directory.cleanup)
    os.environ["FATLINK_RUNTIME_DIR"] = f"{directory.name}/runtime"
    for name in ("FATLINK_REMOTE_CACHE", "FATLINK_REMOTE_EXECUTOR"):
        os.environ.pop(name, None)
    if not hasattr(config, "workerinput"):
        cache = os.environ.get("FATLINK_TEST_CACHE_DIR", f"{directory.name}/cache")
        os.environ["FATLINK_CACHE_DIR"] = cache
        os.environ["FATLINK_PRIVATE_DIR"] = f"{cache}-private"


@pytest.fixture
def ws(tmp_path):
    """An empty directory to work in."""
    return Workspace(tmp_path)


@pytest.fixture(params=toolchain.hip_versions(), ids=lambda version: f"clang{version or ''}")
def hipcxx(request):
    """Runs the test with each HIP compiler that the hook below keeps.

    Pass it as f"--compiler={hipcxx}"."""
    return toolchain.hipcxx(request.param)


def pytest_collection_modifyitems(config, items):
    """Of three or more HIP compilers, each test takes one, to keep CI short."""
    versions = toolchain.hip_versions()
    if toolchain.THOROUGH or len(versions) < 3:
        return

    def is_left_out(item):
        version = getattr(item, "callspec", None) and item.callspec.params.get("hipcxx")
        kept = versions[(zlib.crc32(item.originalname.encode()) + 1) % len(versions)]
        return version not in (None, kept)

    config.hook.pytest_deselected(items=[item for item in items if is_left_out(item)])
    items[:] = [item for item in items if not is_left_out(item)]
