"""A small project in any number of checkouts, which share one new cache."""

import json
import re

from support.store import empty_store
from support.workspace import Workspace

SOURCE = """
    #include "value.h"
    __global__ void first(int* out) { *out = VALUE; }
    __global__ void second(int* out) { out[1] = 2; }
    """


class Checkout(Workspace):
    """Commands run in its directory `build`, and name all else by absolute paths, as CMake's do."""

    def __init__(self, root, compiler, env, source=SOURCE):
        super().__init__(root / "build")
        self.root, self.compiler, self.env = root, compiler, env
        self.files = Workspace(root)
        for name in ("build", "early"):
            (root / name).mkdir(parents=True)
        self.files.write("src/a.cu", source)
        self.files.write("include/value.h", "#define VALUE 1\n")

    def command(self, *flags, output="a.o"):
        includes = [f"-I{self.root}/early", f"-I{self.root}/include"]
        return [*self.compiler.command, *includes, *flags, self.root / "src/a.cu", "-o", output]

    def compile(self, *flags, output="a.o", env=None, stop="-c"):
        """Returns whether it was a direct hit."""
        variables = self.env | {"FATLINK_VERBOSE": 1} | (env or {})
        said = self.fatlink(*self.command(stop, *flags, output=output), env=variables).stderr
        return "# from the cache: all of " in said

    def expect_fresh(self, *flags, output="a.o", env=None, stop="-c"):
        """The output must be what an empty cache gives."""
        __tracebackhide__ = True
        kept = (self / output).read_bytes()
        alone = {"FATLINK_REMOTE_CACHE": None} | empty_store(self.files)
        self.compile(*flags, output=output, env=(env or {}) | alone, stop=stop)
        assert (self / output).read_bytes() == kept

    def counts(self):
        """The statistics since the last call."""
        return json.loads(self.fatlink("cache", "--json", "--zero-stats", env=self.env).stdout)


def checkouts(ws, compiler, *names, source=SOURCE):
    env = empty_store(ws)
    return [Checkout(ws / name, compiler, env, source) for name in names]


def machine(ws, name, compiler, remote, source=SOURCE):
    """A new checkout with an empty cache, behind which `remote` names a server."""
    return Checkout(ws / name, compiler, empty_store(ws) | remote, source)


def programs_run(ws, *command, env):
    """The file name of each program that the command starts, itself first."""
    ws.run("strace", "-f", "-qq", "-e", "trace=execve", "-o", "calls", *command, env=env)
    return re.findall(r'execve\("[^"]*?([^"/]+)".* = 0$', (ws / "calls").read_text(), re.M)
