"""An action needs only what it declares, and no compile needs the cache to stay."""

import os
import shutil
import subprocess

import pytest

from support import toolchain
from support.store import empty_store
from verify.verifying import script

SOURCE = """
    #ifdef __HIP__
    #include <hip/hip_runtime.h>
    #endif
    #include "factor.h"
    static __device__ int calls;
    __global__ void one(int* p) { *p = calls++; }
    __global__ void two(int* p) { *p *= FACTOR; }
"""

# A sealed action comes as `env -C DIRECTORY ...`. It runs with an empty environment, where the
# workspace and every other temporary file are hidden.
SANDBOX = """
    [ "$1" = env ] || exec "$@"
    echo "$@" >>{ws}/sealed
    exec env -i PATH=/usr/bin:/bin unshare -rm sh -ec '
      cd "$3"; mount --no-canonicalize -t tmpfs none {ws}/project; mkdir {ws}/project/own
      mount --no-canonicalize --bind . {ws}/project/own; cd {ws}/project/own
      shift 3; exec env "$@"' sh "$@"
"""


def write_project(ws):
    ws.write("project/factor.h", "#define FACTOR 3\n")
    ws.write("project/a.cu", SOURCE)
    (ws / "project/tmp").mkdir()


def test_sealed_actions_run_with_only_their_inputs_in_reach(ws, compiler):
    if ws.run("unshare", "-rm", "true", ok=None).returncode != 0:
        pytest.skip("needs user namespaces")
    write_project(ws)
    sandbox = script(ws, "sandbox", SANDBOX.format(ws=ws.path))

    def build(*options):
        env = empty_store(ws) | {"TMPDIR": ws / "project/tmp"}
        result = ws.fatlink(
            *compiler.vendor.step("build"),
            "-O2",
            *options,
            "project/a.cu",
            "-o",
            "a.o",
            env=env | {"FATLINK_LOG": ws / "log"},
        )
        assert result.stderr == ""
        return (ws / "a.o").read_bytes()

    assert build(f"--launcher={sandbox}") == build()
    assert "tool_failed" not in (ws / "log").read_text()
    tools = ["-cc1"] if compiler.is_amd else ["/cudafe++ ", "/cicc ", "/ptxas "]
    assert all(tool in (ws / "sealed").read_text() for tool in tools)


@pytest.mark.parametrize("way", ["launcher", "library"])
def test_deleting_the_cache_fails_no_compile(ws, compiler, way):
    """The deleting starts with the first tool, when the plugin is found and not yet loaded."""
    write_project(ws)
    own = [*compiler.vendor.step("compile"), "-O2", "-v"]
    command = [
        *(own if way == "library" else [*compiler.command, "-c"]),
        "project/a.cu",
        "-o",
        "a.o",
    ]
    ws.fatlink(*command, env=empty_store(ws))
    expected = (ws / "a.o").read_bytes()
    (ws / "a.o").unlink()

    cache = empty_store(ws)["FATLINK_CACHE_DIR"]
    env = os.environ | {
        "FATLINK_CACHE_DIR": cache,
        "FATLINK_VERBOSE": "1",
        "FATLINK_LOG": ws / "log",
    }
    with subprocess.Popen(
        [toolchain.FATLINK, *command], cwd=ws.path, env=env, stderr=subprocess.PIPE, text=True
    ) as process:
        for _ in process.stderr:
            shutil.rmtree(cache, ignore_errors=True)
    assert process.returncode == 0
    assert "passed through" not in (ws / "log").read_text()
    assert (ws / "a.o").read_bytes() == expected
