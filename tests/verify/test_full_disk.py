"""A compile that finds the disk full leaves nothing in the cache that a later one could take."""

import pytest

from support import toolchain
from support.store import empty_store
from verify.verifying import expect_alike

# The table makes the image the largest file, so that several sizes end inside it.
SOURCE = """
    __device__ char table[4 << 20] = {1};
    __global__ void reads(char* o, int i) { *o = table[i]; }
    __global__ void fills(char* o) { *o = 1; }
"""
MOUNT = 'mount -t tmpfs -o "size=$0" none small && exec "$@"'
MEGABYTES = range(1, 40) if toolchain.THOROUGH else [3, 6, 10]


def test_full_temporary_directory(ws, compiler):
    (ws / "small").mkdir()
    cramped = ["unshare", "-rm", "sh", "-c", MOUNT]
    if ws.run(*cramped, "1m", "true", ok=None).returncode != 0:
        pytest.skip("needs to mount a file system in a user namespace")
    ws.write("a.cu", SOURCE)
    command = [*compiler.command, "-c", "a.cu", "-o", "a.o"]
    ws.run(*command[:-1], "stock.o")
    env = empty_store(ws)
    failures = 0
    for size in MEGABYTES:
        (ws / "a.o").unlink(missing_ok=True)
        small = {**env, "TMPDIR": ws / "small"}
        if ws.run(*cramped, f"{size}m", toolchain.FATLINK, *command, env=small, ok=None).returncode:
            failures += 1
        else:
            ws.fatlink("diff", "--code", "stock.o", "a.o")
    assert failures
    expect_alike(ws, *command, env=env)
