import shutil

import pytest

from caches.conftest import compiler, own_helpers  # noqa: F401
from farm import farms
from support.workspace import Workspace


@pytest.fixture(scope="session")
def shared_farm(tmp_path_factory):
    """Tools are uploaded to it once."""
    ws = Workspace(tmp_path_factory.mktemp("farm"))
    with farms.casd(ws) as started:
        yield started
    shutil.rmtree(ws.path, ignore_errors=True)


@pytest.fixture(scope="session")
def shared_proxy(tmp_path_factory, shared_farm):
    with farms.proxy(Workspace(tmp_path_factory.mktemp("proxy")), shared_farm) as started:
        yield started


@pytest.fixture
def farm(own_helpers, shared_farm):  # noqa: F811
    return shared_farm


@pytest.fixture
def proxy(ws, farm, shared_proxy):
    shared_proxy.client = ws.path.name
    return shared_proxy
