"""A cache that has seen nothing, for tests that compare a reused result with a fresh one."""

import functools
import re
import shutil
import tempfile
from pathlib import Path

from support.workspace import Workspace


@functools.cache
def plugin_entries(compiler):
    """The plugin in the test run's cache, and the small entry that leads to it."""
    with tempfile.TemporaryDirectory() as directory:
        ws = Workspace(Path(directory))
        ws.write("empty.cu", "")
        command = ["compile", f"--compiler={compiler}", "--arch=gfx942", "-nogpuinc", "-nogpulib"]
        said = ws.fatlink(*command, "-v", "empty.cu", "-o", "empty.o").stderr
    plugin = Path(re.search(r"-fpass-plugin=([^\s']+)", said)[1])
    small = (path for path in plugin.parents[1].glob("*/[!.]*") if path.stat().st_size < 200)
    return [plugin, *(path for path in small if plugin.name.encode() in path.read_bytes())]


def empty_store(ws, *hip_compilers):
    """The environment for a new cache, with nothing but these compilers' plugins in it."""
    directory = Path(tempfile.mkdtemp(prefix="cache-", dir=ws.path))
    for compiler in hip_compilers:
        for entry in plugin_entries(compiler):
            copy = directory / "entries" / entry.parent.name / entry.name
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(entry, copy)
    return {"FATLINK_CACHE_DIR": directory}


def statistics(ws, env):
    """What `fatlink cache --stats` prints, by label."""
    lines = ws.fatlink("cache", "--stats", env=env).stdout.splitlines()
    return dict(re.split(r"  +", line.strip(), maxsplit=1) for line in lines)
