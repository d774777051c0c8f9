import os
import shutil

import pytest

from caches import servers
from verify import verifying


@pytest.fixture(params=[verifying.clang, verifying.nvcc], ids=["amd", "nvidia"])
def compiler(request):
    return request.param()


@pytest.fixture
def own_helpers(ws, monkeypatch):
    """Clears the settings of any real remote cache. A helper ends when its socket is removed."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "FATLINK_REMOTE_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("FATLINK_RUNTIME_DIR", str(ws / "runtime"))
    yield
    shutil.rmtree(ws / "runtime", ignore_errors=True)


@pytest.fixture
def server(own_helpers):
    with servers.Unreliable() as unreliable:
        yield unreliable
