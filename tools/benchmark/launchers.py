"""The words that can stand in front of a compiler: fatlink, nothing, ccache and sccache."""

from __future__ import annotations

import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from .measure import BenchError, Words


@dataclass(frozen=True)
class Launcher:
    words: Words
    server: int | None = None  # The process that runs the compilers in the launcher's place.

    def server_cpu(self) -> float:
        """The seconds that the server and its finished children have taken so far."""
        if self.server is None:
            return 0
        fields = Path(f"/proc/{self.server}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def _sccache(program: str, directory: Path) -> Iterator[Launcher]:
    socket = directory / "sccache.socket"
    os.environ.update(SCCACHE_DIR=str(directory / "sccache"), SCCACHE_SERVER_UDS=str(socket))
    foreground = {"SCCACHE_START_SERVER": "1", "SCCACHE_NO_DAEMON": "1"}
    variables = {**os.environ, **foreground, "SCCACHE_IDLE_TIMEOUT": "0"}
    with subprocess.Popen([program], env=variables) as server:
        try:
            while not socket.exists():
                if server.poll() is not None:
                    raise BenchError(f"sccache's server exited with {server.returncode}")
                time.sleep(0.05)
            yield Launcher([program], server.pid)
        finally:
            server.terminate()


@contextmanager
def launchers(directory: Path, fatlink: Path) -> Iterator[dict[str, Launcher]]:
    """Yields those that are installed. ccache and sccache get empty caches in `directory`."""
    found = {"fatlink": Launcher([fatlink]), "stock": Launcher([])}
    with ExitStack() as stack:
        if shutil.which("ccache"):
            os.environ["CCACHE_DIR"] = str(directory / "ccache")
            found["ccache"] = Launcher(["ccache"])
        if program := shutil.which(os.environ.get("FATLINK_TEST_SCCACHE", "sccache")):
            found["sccache"] = stack.enter_context(_sccache(program, directory))
        yield found
