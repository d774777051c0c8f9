"""Runs commands through the launcher, and reads what it logged."""

from support import inspection, toolchain
from trust.vendors import BARE

ARCH = "gfx942"
HIP = ["-x", "hip", f"--offload-arch={ARCH}", "-O1", "-fPIC"]
CACHED = ("reused", "partly reused", "compiled")  # Which one depends on the tests that ran before.
BARE_HIP = [*HIP, *BARE, "-include", "hip/hip_runtime.h"]
GLOBALS = toolchain.CASES / "globals"


def logging(ws):
    """The environment in which the launcher logs to the workspace, from an empty log."""
    (ws / "log").write_text("")
    return {"FATLINK_LOG": ws / "log"}


def logged(ws):
    """What the launcher did with each command, without the command."""
    return [line.split(": ")[1] for line in (ws / "log").read_text().splitlines()]


def is_linked(what):
    return what in ("linked the device code", *(f"linked the device code, {w}" for w in CACHED))


def launch(ws, *command, env=None, **options):
    """Returns the result, and what the launcher logged last."""
    result = ws.fatlink(*command, env={**logging(ws), **(env or {})}, **options)
    return result, logged(ws)[-1]


def linked_kernels(ws, path):
    """For each architecture, the names of the kernels in each linked image."""
    return {
        name: [
            sorted(k["name"].split("(")[0] for k in arch["kernels"] if k["image"] == index)
            for index, image in enumerate(arch["images"])
            if image["kind"] == "linked"
        ]
        for name, arch in inspection.architectures(ws, path).items()
        if any(image["kind"] == "linked" for image in arch["images"])
    }
