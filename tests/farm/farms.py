"""buildbox-casd on loopback, whose workers see nothing but their inputs."""

import contextlib
import json
import os
import socket
import time
from pathlib import Path

import pytest

from caches.servers import free_port, make_certificate, running
from support import toolchain
from verify.verifying import script

INSTANCE = "main/gpu"
# What a worker gets if it is asked for the platform property inject=tools.
IMAGE = [*map(Path, ("/usr", "/lib", "/lib64", "/etc")), (toolchain.ROOT / ".toolchain").resolve()]


def buildbox():
    directory = os.environ.get("FATLINK_TEST_BUILDBOX") or pytest.skip("needs buildbox-casd")
    toolchain.find_program("bwrap", "bubblewrap")
    return Path(directory)


def listening(port):
    return lambda: socket.create_connection(("127.0.0.1", port)).close()


def wait_until(condition):
    __tracebackhide__ = True
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("it has not happened")


class Farm:
    def __init__(self, ws, port, process):
        self.ws, self.port, self.process = ws, port, process
        self.env = {"FATLINK_REMOTE_EXECUTOR": f"grpc://127.0.0.1:{port}/{INSTANCE}"}

    @contextlib.contextmanager
    def hanging(self):
        """Meanwhile, a worker takes a step and never ends it."""
        self.ws.write("hung", "")
        try:
            yield
        finally:
            for pid in self.hung_workers():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, 9)
            (self.ws / "hung").unlink()

    def hung_workers(self):
        def is_hung(pid):
            with contextlib.suppress(OSError):
                return Path(f"/proc/{pid}/cmdline").read_bytes().startswith(b"sleep")

        return [int(pid) for pid in (self.ws / "hung").read_text().split() if is_hung(pid)]

    def blobs(self):
        return [path for path in (self.ws / "store/cas/objects").glob("*/*") if path.is_file()]


@contextlib.contextmanager
def casd(ws, *options):
    port = free_port()
    hung, sleep = ws / "hung", "env --default-signal sleep 600"
    hang = f"if [ -e {hung} ]; then echo $$ >>{hung}; exec {sleep}; fi"
    runner = script(ws, "runner", f'{hang}\nexec {buildbox()}/buildbox-run "$@"')
    mounts = [f"--ro-bind-mount=tools:{path.resolve()}:{path}" for path in IMAGE if path.exists()]
    command = [
        buildbox() / "buildbox-casd",
        *["--bind", f"127.0.0.1:{port}", "--buildbox-run", runner, f"--instance={INSTANCE}"],
        *["--jobs=8", "--cache-failures=false", "--reserved=1M", *options],
        *[f"--runner-arg={each}" for each in ("--staging-mode=copy-or-link", *mounts)],
        ws / "store",
    ]
    (ws / "store").mkdir()
    with running(command, listening(port)) as process:
        yield Farm(ws, port, process)
        process.kill()  # It would wait for its clients.


class Proxy:
    """Each test is another client of it."""

    def __init__(self, ws, ports):
        self.ws, self.ports, self.client = ws, ports, ""

    def env(self, fault="none", tls=False):
        url = f"grpc{'s' * tls}://127.0.0.1:{self.ports[tls]}/{INSTANCE}"
        headers = f"Client={self.client}, fault = {fault}"
        return {"FATLINK_REMOTE_EXECUTOR": url, "FATLINK_REMOTE_HEADERS": headers}

    def calls(self, method=None):
        records = map(json.loads, (self.ws / "calls").read_text().splitlines())
        own = [each for each in records if each["headers"].get("client") == self.client]
        return [each for each in own if method in (None, each["method"])]


@contextlib.contextmanager
def proxy(ws, farm):
    ports = [free_port(), free_port()]
    make_certificate(ws)
    ws.write("calls", "")
    python = buildbox().parents[5] / "bin/python"
    arguments = [f"127.0.0.1:{farm.port}", *map(str, ports), ws.path]
    command = [python, Path(__file__).with_name("proxy.py"), *arguments]
    with running(command, listening(ports[0]), {"no_proxy": "127.0.0.1"}):
        yield Proxy(ws, ports)
