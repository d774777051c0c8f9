"""Runs a spec, and notes the files that it reads."""

from __future__ import annotations

import contextlib
import os
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .errors import GeneratorError, explain, in_standard_library
from .spec import Library


@contextlib.contextmanager
def watching_reads() -> Iterator[set[str]]:
    """Collects the absolute path of each module and data file that the block opens to read."""
    paths: set[str] = set()
    watching = True

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if watching and event == "open":
            path, _, flags = arguments
            if not isinstance(path, int) and flags & os.O_ACCMODE == os.O_RDONLY:
                paths.add(str(Path(os.fsdecode(path)).absolute()))

    sys.addaudithook(note)
    try:
        yield paths
    finally:
        watching = False


def build_inputs(paths: set[str]) -> list[str]:
    """Of the paths read, the ones that a build must watch, with the generator's own modules."""
    own = {str(module) for module in Path(__file__).absolute().parent.glob("*.py")}
    return sorted(
        path
        for path in paths | own
        if Path(path).is_file()
        and not in_standard_library(path)
        and not path.startswith(("/proc/", "/sys/"))
    )


def load(path: str) -> Library:
    """Runs the spec as Python would run a script, and returns its one Library."""
    source = Path(path).read_bytes()
    sys.path.insert(0, str(Path(path).absolute().parent))
    # Bytecode is neither written nor read: Python would take it for current after an edit that
    # keeps a module's size within the same second.
    sys.dont_write_bytecode = True
    sys.pycache_prefix = os.devnull
    module = sys.modules["__spec_module__"] = types.ModuleType("__spec_module__")
    module.__file__ = str(Path(path).absolute())
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise GeneratorError(explain(error, path)) from error
    return _only_library(path, module)


def _only_library(path: str, module: types.ModuleType) -> Library:
    libraries = {value for value in vars(module).values() if isinstance(value, Library)}
    if len(libraries) != 1:
        raise GeneratorError(
            f'{path}: a spec holds one library, as in `lib = Library("name")`; '
            f"found {len(libraries)}"
        )
    library = libraries.pop()
    if not library.families:
        raise GeneratorError(f"{library.place}: library '{library.name}' has no families")
    return library
