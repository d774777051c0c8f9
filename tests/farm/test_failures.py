"""A farm that fails costs time, and changes nothing else."""

import os
import signal
import subprocess

import pytest

from caches.servers import free_port
from farm import farms
from farm.farms import wait_until
from farm.sending import expect_as_local
from support import toolchain
from support.store import empty_store, statistics
from support.workspace import Workspace
from verify.verifying import clang


@pytest.fixture
def command(ws):
    """No server has seen its source before."""
    ws.write("a.cu", f"// {ws.path}\n__global__ void k(int* out) {{ *out = 1; }}")
    return [*clang().command, "-c", "a.cu", "-o", "a.o"]


def start(ws, command, env):
    """Tests that run in a shell's background would pass on that they ignore Ctrl-C."""
    variables = {name: str(value) for name, value in (os.environ | env).items()}
    words = ["env", "--default-signal=INT", toolchain.FATLINK, *command]
    return subprocess.Popen(words, cwd=ws.path, env=variables, stderr=subprocess.PIPE, text=True)


def expect_one_warning(sent, reason):
    __tracebackhide__ = True
    assert len(sent.warnings) == 1
    assert reason in sent.warnings[0]
    assert sent.back
    assert not sent.on_farm


@pytest.mark.usefixtures("own_helpers")
def test_a_server_that_is_down_warns_once_for_a_build(ws, compiler):
    ws.write("a.cu", "__global__ void k() {}")
    command = [*compiler.command, "-c", "a.cu", "-o", "a.o"]
    env = {"FATLINK_REMOTE_EXECUTOR": f"grpc://127.0.0.1:{free_port()}"}
    env |= empty_store(ws)
    expect_one_warning(expect_as_local(ws, command, env), "it cannot be reached")
    assert ws.fatlink(*command, env=env | {"FATLINK_RECOMPILE": 1}).stderr == ""
    assert "cannot use the farm" in ws.fatlink_fails("cache", "--check-remote", env=env)


@pytest.mark.usefixtures("own_helpers")
def test_a_server_that_is_killed_halfway(ws, command):
    (ws / "farm").mkdir()
    with farms.casd(Workspace(ws / "farm")) as farm, farm.hanging():
        env = empty_store(ws) | farm.env
        with start(ws, command, env) as client:
            wait_until(lambda: len(farm.hung_workers()) == 2)
            farm.process.kill()
            said = client.communicate(timeout=300)[1]
    assert client.returncode == 0
    assert said.count("\n") == said.count("running steps here") == 1
    assert statistics(ws, env)["steps back from farm"] == "2"
    made = (ws / "a.o").read_bytes()
    ws.fatlink(*command, env=empty_store(ws))
    assert made == (ws / "a.o").read_bytes()


def test_a_worker_that_hangs(ws, farm, command):
    with farm.hanging():
        sent = expect_as_local(ws, command, farm.env | {"FATLINK_REMOTE_TIMEOUT": 1})
        expect_one_warning(sent, "has not ended after 1 s")
        wait_until(lambda: not farm.hung_workers())
    assert expect_as_local(ws, command, farm.env).on_farm.total() == 2


def test_a_worker_that_lacks_a_tool(ws, farm, command):
    env = farm.env | {"FATLINK_REMOTE_TOOLS": "installed"}
    expect_one_warning(expect_as_local(ws, command, env), "it lacks /")
    assert expect_as_local(ws, command, farm.env).on_farm.total() == 2


def test_steps_on_the_farm_take_no_job_and_an_interrupt_cancels_them(ws, farm, command):
    env = empty_store(ws) | farm.env | {"FATLINK_JOBS": 1, "TMPDIR": ws / "temp"}
    (ws / "temp").mkdir()
    with farm.hanging():
        clients = [start(ws, [*command[:-1], f"{i}.o", f"-DN={i}"], env) for i in range(3)]
        try:
            wait_until(lambda: len(farm.hung_workers()) == 6)
            ws.fatlink(*command, env=env | {"FATLINK_REMOTE_EXECUTOR": None})
        finally:
            for client in clients:
                client.send_signal(signal.SIGINT)
            assert [client.communicate(timeout=300)[1] for client in clients] == [""] * 3
        assert {client.returncode for client in clients} == {-signal.SIGINT}
        wait_until(lambda: not farm.hung_workers())
    assert [path.name for path in ws.path.glob("*.o")] == ["a.o"]
    assert not list((ws / "temp").iterdir())


@pytest.mark.usefixtures("own_helpers")
@pytest.mark.parametrize("words", [[], ["--beside", "ccache"]], ids=["alone", "beside ccache"])
def test_plain_compiles_wait_for_a_job_only_with_a_farm(ws, words):
    ws.write("a.cpp", "int warns() {}")
    env = {"FATLINK_TRACE": ws / "trace", "CCACHE_DIR": ws / "ccache"}
    farm = {"FATLINK_REMOTE_EXECUTOR": "grpc://127.0.0.1:1"}
    said = ws.run("g++", "-c", "a.cpp").stderr
    for more in ({}, farm):
        assert ws.fatlink(*words, "g++", "-c", "a.cpp", env=env | more).stderr == said
        assert ('"source":"a.cpp"' in (ws / "trace").read_text()) == bool(more)


@pytest.mark.parametrize(
    ("fault", "method", "calls"),
    [
        ("busy", "Execute", 3),
        ("broken stream", "WaitExecution", 2),
        ("lost input", "Execute", 3),
        ("lost output", "Execute", 3),
    ],
)
def test_a_fault_that_passes_is_overcome(ws, farm, proxy, command, fault, method, calls):
    ws.fatlink(*command, "-DFOR_THE_TOOLS", env=empty_store(ws) | farm.env)
    sent = expect_as_local(ws, command, proxy.env(fault))
    assert (sent.on_farm.total(), sent.warnings) == (2, [])
    assert len(proxy.calls(method)) == calls


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("damaged output", "it has lost the result"),
        ("no worker", "does one match FATLINK_REMOTE_PLATFORM"),
        ("no execution", "it executes nothing"),
        ("version 3", "does not speak version 2"),
    ],
)
def test_a_fault_that_lasts_leaves_the_steps_here(ws, farm, proxy, command, fault, reason):
    ws.fatlink(*command, "-DFOR_THE_TOOLS", env=empty_store(ws) | farm.env)
    timeout = {"FATLINK_REMOTE_TIMEOUT": 1} if fault == "no worker" else {}
    expect_one_warning(expect_as_local(ws, command, proxy.env(fault) | timeout), reason)
    assert len(proxy.calls("CancelOperation")) == (2 if timeout else 0)
