"""A cache that has seen nothing, for tests that compare a reused result with a fresh one."""

import re
import tempfile
from pathlib import Path

# No source that may read the date gets a direct hit, so its steps run and can be watched.
NO_DIRECT_HIT = "-DUNUSED_DATE=__DATE__"


def empty_store(ws):
    """The environment for a new cache."""
    return {"FATLINK_CACHE_DIR": Path(tempfile.mkdtemp(prefix="cache-", dir=ws.path))}


def statistics(ws, env):
    """What `fatlink cache --stats` prints, by label."""
    lines = ws.fatlink("cache", "--stats", env=env).stdout.splitlines()
    return dict(re.split(r"  +", line.strip(), maxsplit=1) for line in lines)
