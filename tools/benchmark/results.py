"""What was measured. Each way has a file of its own, so that it can be run again alone."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .measure import Cost


@dataclass
class Result:
    way: str = ""
    compiler: str = ""  # "clang 19"
    archs: str = ""
    subject: str = ""  # "636 functions"
    machine: str = ""
    # Of "clean", "link", "kernel edit", "header edit", "again" and "commits", those that were run.
    costs: dict[str, Cost] = field(default_factory=dict)
    serial_path: float = 0
    size: int | None = None
    own_time: float | None = None  # fatlink's own CPU seconds in the median compile.
    instructions: dict[str, int] = field(default_factory=dict)
    microseconds: dict[str, float] = field(default_factory=dict)  # A call of each combination.
    steps: dict[str, Cost] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return f"{self.way}, {self.compiler}"

    @property
    def file_stem(self) -> str:
        name = f"{self.archs}.{self.subject}.{self.compiler}.{self.way}"
        return "".join(c if c.isalnum() or c in "._" else "-" for c in name)

    def save(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        (directory / f"{self.file_stem}.json").write_text(json.dumps(asdict(self)) + "\n")


def load(path: Path) -> Result:
    fields = json.loads(path.read_text())
    for name in ("costs", "steps"):
        fields[name] = {key: Cost(**value) for key, value in fields[name].items()}
    return Result(**fields)


def load_comparisons(directory: Path) -> dict[str, list[Result]]:
    """The results that built the same thing on the same machine, under a title that says what."""
    comparisons: dict[str, list[Result]] = {}
    for result in map(load, sorted(directory.glob("*.json"))):
        archs = result.archs.replace(",", ", ")
        title = f"{result.subject}, for {archs}; {result.machine}"
        comparisons.setdefault(title, []).append(result)
    for results in comparisons.values():
        results.sort(key=lambda each: (each.compiler, each.way != "fatlink", each.way != "stock"))
    return comparisons
