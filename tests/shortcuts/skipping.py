"""Two sources with one header, and the stock compiler as the judge of each skip."""

import re

from support.store import empty_store

SKIPPED = "which reaches no changed code"


class Project:
    """The first source is compiled first, and so is the one that vouches for the second."""

    def __init__(self, ws, compiler, first, second, flags=()):
        self.ws, self.compiler, self.flags = ws, compiler, list(flags)
        self.env = empty_store(ws)
        for name, text in (("first", first), ("second", second)):
            ws.write(f"{name}.cu", '#include "shared.h"\n' + text)

    def command(self, name):
        return [*self.compiler.command, *self.flags, "-MD", "-c", f"{name}.cu", "-o", f"{name}.o"]

    def compile(self, name):
        """Returns "skipped", "compiled" or "failed". What is skipped must be what stock gives."""
        __tracebackhide__ = True
        ws, command = self.ws, self.command(name)
        ours = ws.fatlink(*command, env=self.env | {"FATLINK_VERBOSE": 1}, ok=None)
        if SKIPPED not in ours.stderr:
            return "failed" if ours.returncode else "compiled"
        files = [(ws / f"{name}.{kind}").read_bytes() for kind in "od"]
        ws.fatlink(*command, env=empty_store(ws))
        assert [(ws / f"{name}.{kind}").read_bytes() for kind in "od"] == files
        said = re.sub(r"(?m)^# .*\n", "", ours.stderr.partition(SKIPPED + "\n")[2])
        assert ws.run(*command).stderr == said
        assert (ws / f"{name}.d").read_bytes() == files[1]
        return "skipped"

    def build(self, header):
        __tracebackhide__ = True
        self.ws.write("shared.h", header)
        return [self.compile("first"), self.compile("second")]
