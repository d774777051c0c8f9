"""A table of steps that only one test uses, and commands that run beside each other on it."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import pytest

from support import toolchain

# It stands for a compiler that fatlink passes a command to. For a source NAME.cu it notes each
# start in NAME.runs, takes as many megabytes as the source says at any time, and ends once NAME.end
# exists.
HOG = """\
import os, pathlib, sys, time
source = pathlib.Path(sys.argv[-1])
print("compiling", source, flush=True)
with source.with_suffix(".runs").open("a") as runs:
    print(os.getpid(), file=runs)
held = []
while True:
    while len(held) < int(source.read_text() or 0):
        held.append(b"x" * 2**20)
    if source.with_suffix(".end").exists():
        break
    time.sleep(0.01)
"""

# As a hook, it notes how many tools are in it at once.
COUNT = "touch in.$$; sleep 0.1; ls | grep -c '^in[.]' >>counts; rm in.$$"
# This one lets no tool go on before two are in it.
MEET = "echo >>met; while [ $(wc -l <met) -lt 2 ]; do sleep 0.01; done"


def until(condition):
    """The limit only ends a test that would otherwise hang."""
    __tracebackhide__ = True
    limit = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < limit
        time.sleep(0.01)


class Machine(AbstractContextManager):
    def __init__(self, ws, hook_library):
        self.ws = ws
        self.hook_library = hook_library
        self.started = []
        self.env = {
            "FATLINK_RUNTIME_DIR": ws / "runtime",
            "FATLINK_CACHE_DIR": ws / "cache",
            "FATLINK_TRACE": ws / "trace.json",
            "FATLINK_LOG": ws / "log",
            "MAKEFLAGS": "",
        }
        self.hog_cache = {"FATLINK_CACHE_DIR": ws / "hog/cache"}
        ws.write("hog/nvcc", f"#!{sys.executable} -S\n{HOG}").chmod(0o755)

    def __exit__(self, *_):
        for process in self.started:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.communicate()

    def hook(self, match, command):
        """The variables with which each tool that has this in its arguments runs the command."""
        hook = f"cd {self.ws.path}; {command}"
        return {"LD_PRELOAD": self.hook_library, "HOOK_MATCH": match, "HOOK": hook}

    def run(self, *command, env=None, **options):
        return self.ws.run(*command, env=self.env | (env or {}), timeout=120, **options)

    def fatlink(self, *arguments, **options):
        return self.run(toolchain.FATLINK, *arguments, **options)

    def start(self, *command, env=None):
        variables = {name: str(value) for name, value in (self.env | (env or {})).items()}
        process = subprocess.Popen(
            command,
            cwd=self.ws.path,
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        self.started.append(process)
        return process

    def start_hog(self, name, megabytes=0, ends=False):
        self.ws.write(f"{name}.cu", str(megabytes))
        if ends:
            self.end(name)
        return self.start(
            toolchain.FATLINK, "hog/nvcc", "-v", "-c", f"{name}.cu", env=self.hog_cache
        )

    def await_queued(self, process):
        until(lambda: "-steps-" in Path(f"/proc/{process.pid}/maps").read_text())

    def end(self, name):
        self.ws.write(f"{name}.end", "")

    def runs(self, name):
        """The process of each run of that hog."""
        path = self.ws / f"{name}.runs"
        return [int(pid) for pid in path.read_text().split()] if path.exists() else []

    def contained(self, **files):
        """Words that go before a command, for which these are the files of its control group."""
        if self.ws.run("unshare", "-rmC", "true", ok=None).returncode != 0:
            pytest.skip("needs user namespaces")
        for name, text in files.items():
            self.ws.write(f"group/{name.replace('__', '/').replace('_', '.', 1)}", text)
        return [
            "unshare",
            "-rmC",
            "sh",
            "-c",
            'mount --bind group /sys/fs/cgroup && exec "$@"',
            "-",
        ]

    def most_at_once(self):
        counts = [int(count) for count in (self.ws / "counts").read_text().split()]
        assert len(counts) > 1
        return max(counts)

    def events(self, category):
        events = json.loads((self.ws / "trace.json").read_text())
        return [event for event in events if event.get("cat") == category]


def finish(process):
    """Returns all that it printed."""
    output = process.communicate(timeout=120)[0]
    assert process.returncode == 0, output
    return output
