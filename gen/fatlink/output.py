"""Brings the output folder up to date, touching only what differs.

Changed files are first written aside, so a full disk leaves the old output whole. The manifest is
then taken away, and returns after every other file is in place: a folder with a manifest is
complete. A record of the files written, widened before the first of them lands, tells the next run
which are the generator's to replace or remove, wherever this one stopped.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from .errors import GeneratorError
from .names import MANIFEST

_RECORD = ".fatlink-generated"
_RECORD_HEAD = "fatlink generated files, version 1"
_STAGING = ".fatlink-staging"


def write_output(folder: Path, files: Mapping[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with _locked(folder), _staging(folder) as staging:
        owned = _read_record(folder)
        changed = _changed_files(folder, files, owned)
        if not changed and owned == files.keys():
            return
        for name in changed:
            (staging / name).write_bytes(files[name])
        _write_record(folder, owned | files.keys())

        if MANIFEST in changed:
            (folder / MANIFEST).unlink(missing_ok=True)
        else:
            (folder / MANIFEST).replace(staging / MANIFEST)
        for name in changed - {MANIFEST}:
            (staging / name).replace(folder / name)
        for name in owned - files.keys():
            (folder / name).unlink(missing_ok=True)
        _write_record(folder, files)
        (staging / MANIFEST).replace(folder / MANIFEST)


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    staging = folder / _STAGING
    shutil.rmtree(staging, ignore_errors=True)  # A killed run leaves one behind.
    staging.mkdir()
    try:
        yield staging
    finally:
        shutil.rmtree(staging)


def _changed_files(folder: Path, files: Mapping[str, bytes], owned: set[str]) -> set[str]:
    present = {path.name for path in folder.iterdir()}
    changed = {
        name
        for name, content in files.items()
        if name not in present or (folder / name).read_bytes() != content
    }
    if foreign := (changed & present) - owned:
        raise GeneratorError(
            f"{folder / min(foreign)} was not written by fatlink generate and would be "
            "overwritten; move it, or choose another output folder"
        )
    return changed


def _read_record(folder: Path) -> set[str]:
    path = folder / _RECORD
    if not path.exists():
        return set()
    head, *names = os.fsdecode(path.read_bytes()).splitlines() or [""]
    if head != _RECORD_HEAD or any(not name or "/" in name or "\0" in name for name in names):
        raise GeneratorError(
            f"{path} is damaged or comes from a newer fatlink; remove the generated files and it"
        )
    return set(names)


def _write_record(folder: Path, names: Iterable[str]) -> None:
    draft = folder / _STAGING / _RECORD
    draft.write_bytes(os.fsencode("\n".join([_RECORD_HEAD, *sorted(names), ""])))
    draft.replace(folder / _RECORD)
