"""Runs a build's commands, and samples the resident memory of all their processes together."""

from __future__ import annotations

import os
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .measure import BenchError

_PAUSE = 0.05


@dataclass(frozen=True)
class Compile:
    words: Sequence[str]
    directory: Path


@dataclass(frozen=True)
class Build:
    """Seconds and bytes."""

    wall: float
    cpu: float
    peak: int


def _resident(pid: int) -> int:
    """That of a process and of all its descendants."""
    total = 0
    with suppress(OSError):
        total = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(_resident(int(child)) for child in children.read_text().split())
    return total


def _children_cpu() -> float:
    return os.times().children_user + os.times().children_system


def sampled_build(
    compiles: Sequence[Compile],
    jobs: int,
    prefix: Sequence[str | Path] = (),
    variables: Mapping[str, str] | None = None,
    most: int | None = None,
) -> Build:
    """Runs `jobs` at once, in order. It stops as soon as they take more than `most` bytes."""
    start, cpu, peak = time.monotonic(), _children_cpu(), 0
    waiting = list(compiles)
    running: dict[subprocess.Popen[bytes], Compile] = {}
    with (
        tempfile.TemporaryDirectory() as temp,
        tempfile.TemporaryFile("w+", errors="replace") as log,
    ):
        try:
            while (waiting or running) and (most is None or peak <= most):
                while waiting and len(running) < jobs:
                    each = waiting.pop(0)
                    child = subprocess.Popen(
                        [*prefix, *each.words],
                        cwd=each.directory,
                        env={**os.environ, "TMPDIR": temp, **(variables or {})},
                        stdout=log,
                        stderr=log,
                        start_new_session=True,
                    )
                    running[child] = each
                time.sleep(_PAUSE)
                peak = max(peak, sum(_resident(child.pid) for child in running))
                for child in [child for child in running if child.poll() is not None]:
                    ended = running.pop(child)
                    if child.returncode != 0:
                        log.seek(0)
                        raise BenchError(f"{shlex.join(ended.words)}\n{log.read()}failed")
        finally:
            for child in running:
                os.killpg(child.pid, signal.SIGKILL)
                child.wait()
    return Build(time.monotonic() - start, _children_cpu() - cpu, peak)
