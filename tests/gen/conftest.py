"""Runs the generator from the source tree, as `fatlink generate` runs the installed one."""

import json
import sys
import textwrap

import pytest

from support import toolchain

PROLOGUE = """\
from fatlink import Axis, Library
lib = Library("demo")
OP = Axis("op", {"sum": "Sum", "max": "Max"})
TYPE = Axis("type", {"i32": "int", "u32": "unsigned", "f32": "float"})
"""


class Generator:
    """Expands spec.py into out/. The text given to `spec` starts on line 5, after PROLOGUE."""

    def __init__(self, ws):
        self.ws = ws
        self.out = ws / "out"
        self.command = [sys.executable, "-B", toolchain.ROOT / "gen/fatlink/__main__.py"]

    def spec(self, text):
        self.ws.write("spec.py", PROLOGUE + textwrap.dedent(text).lstrip("\n"))

    def family(self, settings=""):
        self.spec(
            f'lib.device_functions("f", axes=[OP, TYPE], body="run<$op, $type>();", {settings})'
        )

    def run(self, *args, **options):
        return self.ws.run(*self.command, "spec.py", "-o", "out", *args, **options)

    def error(self, *args):
        result = self.run(*args, ok=False)
        assert result.returncode == 1
        assert result.stderr.startswith("fatlink: error: ")
        assert "Traceback" not in result.stderr
        return result.stderr.removeprefix("fatlink: error: ")

    def listed(self, *args):
        return [line.split()[0] for line in self.run("--list", *args).stdout.splitlines()]

    def lines(self, name):
        return (self.out / name).read_text().splitlines()

    def catalogue(self):
        entries = json.loads((self.out / "specialisations.json").read_text())["specialisations"]
        return {entry["function"]: entry for entry in entries}

    def contents(self):
        return {path.name: path.read_bytes() for path in self.out.iterdir() if path.is_file()}

    def stamps(self):
        stats = {path.name: path.stat() for path in self.out.iterdir()}
        return {name: (stat.st_ino, stat.st_mtime_ns) for name, stat in stats.items()}


@pytest.fixture
def gen(ws):
    return Generator(ws)
