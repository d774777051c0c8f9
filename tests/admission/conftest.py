from pathlib import Path

import pytest

from admission.machine import Machine
from support.workspace import Workspace
from verify.conftest import compiler  # noqa: F401


@pytest.fixture(scope="session")
def hook_library(tmp_path_factory):
    ws = Workspace(tmp_path_factory.mktemp("hook"))
    ws.run("g++", "-shared", "-fPIC", Path(__file__).parent / "hook.cpp", "-o", "hook.so")
    return ws / "hook.so"


@pytest.fixture
def machine(ws, hook_library):
    with Machine(ws, hook_library) as own:
        yield own
