"""The results as an SVG: a row of bar charts for each comparison, each on its own linear scale."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape

from .report import cpu, number
from .results import Result

_PANELS = {
    "Clean build": cpu("clean"),
    "Device link": cpu("link"),
    "One kernel edited": cpu("kernel edit"),
    "Header edited": cpu("header edit"),
    "The same again": cpu("again"),
    "All the commits": cpu("commits"),
}
_MARGIN, _LABELS, _PANEL, _LONGEST_BAR, _LINE = 16, 140, 210, 150, 22


def _text(x: float, y: float, text: str, weight: str = "normal") -> str:
    return f'<text x="{x:.0f}" y="{y}" font-weight="{weight}">{escape(text)}</text>'


def _panel(x: int, top: int, name: str, results: list[Result]) -> Iterator[str]:
    values = [_PANELS[name](result) for result in results]
    yield _text(x, top, f"{name}, CPU s")
    for row, (result, value) in enumerate(zip(results, values, strict=True), 1):
        y = top + row * _LINE
        if value is None:
            yield _text(x, y, "not measured")
            continue
        length = max(1, _LONGEST_BAR * value / max(filter(None, values)))
        colour = "#0969da" if result.way == "fatlink" else "#afb8c1"
        yield f'<rect x="{x}" y="{y - 12}" width="{length:.1f}" height="15" fill="{colour}"/>'
        yield _text(x + length + 5, y, number(value))


def render_chart(comparisons: dict[str, list[Result]]) -> str:
    parts, top, columns = [], _MARGIN + 12, 0
    for title, results in comparisons.items():
        parts.append(_text(_MARGIN, top, title, "bold"))
        top += _LINE
        for row, result in enumerate(results, 1):
            parts.append(_text(_MARGIN, top + row * _LINE, result.label))
        measured = [name for name, figure in _PANELS.items() if any(map(figure, results))]
        columns = max(columns, len(measured))
        for column, name in enumerate(measured):
            parts += _panel(_MARGIN + _LABELS + column * _PANEL, top, name, results)
        top += (len(results) + 2) * _LINE
    width = 2 * _MARGIN + _LABELS + _PANEL * columns
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{top - _LINE}" '
        'font-family="sans-serif" font-size="13" fill="#1f2328">'
    )
    return "\n".join([head, '<rect width="100%" height="100%" fill="#fff"/>', *parts, "</svg>\n"])
