"""The results as Markdown tables."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Iterator

from .measure import Cost
from .results import Result

_Figure = Callable[[Result], float | None]


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def cpu(name: str) -> _Figure:
    return lambda result: result.costs[name].cpu if name in result.costs else None


def _wall(name: str) -> _Figure:
    return lambda result: result.costs.get(name, Cost()).wall or None


def _peak(name: str) -> _Figure:
    return lambda result: result.costs.get(name, Cost()).peak or None


def _instructions(kind: str) -> _Figure:
    return lambda result: result.instructions.get(kind)


def _run_time(result: Result) -> float | None:
    return statistics.geometric_mean(result.microseconds.values()) if result.microseconds else None


_ROWS: dict[str, _Figure] = {
    "Clean build, CPU s": cpu("clean"),
    "Clean build, wall s": _wall("clean"),
    "Longest serial path, s": lambda result: result.serial_path or None,
    "Largest process, MB": _peak("clean"),
    "Device link, CPU s": cpu("link"),
    "Device link, MB": _peak("link"),
    "One kernel edited, CPU s": cpu("kernel edit"),
    "Header edited, CPU s": cpu("header edit"),
    "The same again, CPU s": cpu("again"),
    "All the commits, CPU s": cpu("commits"),
    "Library, MB": lambda result: result.size and result.size / 2**20,
    "Instructions": _instructions("all"),
    "Stores to scratch": _instructions("scratch stores"),
    "Scalar spills": _instructions("scalar spills"),
    "Kernel run time, geometric mean µs": _run_time,
    "fatlink's own CPU ms a compile": lambda result: result.own_time and result.own_time * 1000,
}


def _cell(figure: _Figure, result: Result, results: list[Result]) -> str:
    """A peer's figure comes with its ratio to fatlink's, for the same compiler."""
    value = figure(result)
    if value is None:
        return ""
    ours = (figure(r) for r in results if r.way == "fatlink" and r.compiler == result.compiler)
    base = next(ours, None)
    has_ratio = base and result.way != "fatlink"
    return number(value) + (f" ({number(value / base)}x)" if base and has_ratio else "")


def _table_lines(results: list[Result]) -> Iterator[str]:
    yield "| | " + " | ".join(result.label for result in results) + " |"
    yield "|---|" + "--:|" * len(results)
    for name, figure in _ROWS.items():
        cells = [_cell(figure, result, results) for result in results]
        if any(cells):
            yield f"| {name} | " + " | ".join(cells) + " |"


def render_tables(comparisons: dict[str, list[Result]]) -> str:
    return "\n\n".join(
        "\n".join([title, "", *_table_lines(results)]) for title, results in comparisons.items()
    )
