"""A project's own compile commands, replayed over its last commits with each launcher.

The commits are checked out in a clone, so the project's checkout and build stay as they are. After
each commit, a source is compiled again if a file that its depfile lists has changed, as in ninja.
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from .launchers import Launcher
from .measure import BenchError, Cost, Words, in_sequence, output_of, run_jobs
from .results import Result
from .sampling import Compile

_OUTPUT_FLAGS = ("-o", "-MF", "-MT")


def source_of(command: Compile) -> Path:
    if "-c" not in command.words[:-1]:
        raise BenchError(f"no -c SOURCE in: {' '.join(command.words)}")
    return (command.directory / command.words[command.words.index("-c") + 1]).resolve()


def gpu_sample(compiles: Sequence[Compile], size: int | None) -> list[Compile]:
    """The commands of GPU sources, evenly spaced in the order of their names."""
    found = [c for c in compiles if source_of(c).suffix in (".cu", ".hip") or "hip" in c.words]
    if not found:
        raise BenchError("none of the commands compiles a GPU source")
    found.sort(key=source_of)
    count = min(size or len(found), len(found))
    return [found[index * len(found) // count] for index in range(count)]


def archs_of(command: Compile) -> list[str]:
    names = re.findall(r"\b(?:gfx[0-9a-f]+|sm_[0-9]+[af]?)\b", " ".join(command.words))
    return list(dict.fromkeys(names))


class Replay:
    def __init__(self, compiles: Sequence[Compile], directory: Path, jobs: int) -> None:
        self.compiles, self.directory, self.jobs = compiles, directory, jobs
        common = os.path.commonpath([source_of(each).parent for each in compiles])
        self.root = Path(output_of(["git", "-C", common, "rev-parse", "--show-toplevel"]).strip())
        self.clone = directory / "clone"
        self.gpu_code = Path(common).relative_to(self.root)
        output_of(["git", "clone", "--quiet", "--shared", self.root, self.clone])

    def _git(self, *words: str | Path) -> list[str]:
        return output_of(["git", "-C", self.clone, *words]).splitlines()

    def _object(self, way: str, index: int) -> Path:
        return self.directory / f"{way}.{index}.o"

    def _command(self, way: str, launcher: Launcher, index: int) -> Words:
        """Paths in the project lead into the clone, except those in its build directory."""
        command, output = self.compiles[index], self._object(way, index)
        project = rf"(?!{re.escape(str(command.directory))}(/|$)){re.escape(str(self.root))}(?=/|$)"
        words = [
            re.sub(project, lambda _: str(self.clone), word)
            for before, word in zip(["", *command.words], command.words, strict=False)
            if word not in (*_OUTPUT_FLAGS, "-MD") and before not in _OUTPUT_FLAGS
        ]
        outputs: Words = ["-MD", "-MF", output.with_suffix(".d"), "-o", output]
        return ["env", "-C", command.directory, *launcher.words, *words, *outputs]

    def _reads_any(self, index: int, changed: set[str]) -> bool:
        """A source that is new has no depfile yet."""
        depfile = self._object("stock", index).with_suffix(".d")
        return not depfile.exists() or not changed.isdisjoint(
            map(os.path.normpath, depfile.read_text().split())
        )

    def _build(self, ways: dict[str, Launcher], changed: set[str] | None = None) -> dict[str, Cost]:
        """The ways take turns, so that a machine whose speed drifts treats them alike."""
        indices = [
            index
            for index, command in enumerate(self.compiles)
            if (self.clone / source_of(command).relative_to(self.root)).exists()
            and (changed is None or self._reads_any(index, changed))
        ]
        before = {way: launcher.server_cpu() for way, launcher in ways.items()}
        jobs = [[self._command(way, ways[way], index)] for index in indices for way in ways]
        costs, _ = run_jobs(jobs, self.directory, self.jobs)
        totals = {}
        for place, (way, launcher) in enumerate(ways.items()):
            own = sum(each.cpu for each in costs[place :: len(ways)])
            totals[way] = Cost(own + launcher.server_cpu() - before[way])
        times = ", ".join(f"{way} {cost.cpu:.1f}" for way, cost in totals.items())
        commit = self._git("rev-parse", "--short", "HEAD")[0]
        print(f"bench: {commit}, {len(indices)} sources, CPU s: {times}", file=sys.stderr)
        return totals

    def measure(self, ways: dict[str, Launcher], count: int) -> list[Result]:
        """Replays the last `count` commits that change the directory of the sources."""
        log = ["log", "--first-parent", "--reverse", "--format=%H", f"-{count + 1}"]
        first, *commits = self._git(*log, "--", self.gpu_code)
        self._git("checkout", "--quiet", first)
        clean = self._build(ways)
        # The compiler alone would only repeat its clean build.
        again = clean | self._build({way: ways[way] for way in ways if way != "stock"})
        rebuilds = []
        for commit in commits:
            changed = {str(self.clone / name) for name in self._git("diff", "--name-only", commit)}
            self._git("checkout", "--quiet", commit)
            rebuilds.append(self._build(ways, changed))
        subject = f"{len(self.compiles)} sources of {self.root.name}, {len(commits)} commits"
        return [
            Result(
                way=way,
                subject=subject,
                costs={
                    "clean": clean[way],
                    "again": again[way],
                    "commits": in_sequence(each[way] for each in rebuilds),
                },
            )
            for way in ways
        ]

    def verify(self, fatlink: Path) -> None:
        """Requires that what the replay has left in fatlink's cache is the compiler's result."""
        verify = Launcher([fatlink, "verify"])
        jobs = [[self._command("fatlink", verify, index)] for index in range(len(self.compiles))]
        run_jobs(jobs, self.directory, self.jobs)
        print("bench: fatlink verify found no difference", file=sys.stderr)
