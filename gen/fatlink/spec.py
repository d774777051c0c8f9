"""The declarations of a spec: axes, and a library of families over them."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, Union

from .errors import GeneratorError, caller
from .rules import Combination, Rule, as_changes, as_cost, as_guard, as_text

if TYPE_CHECKING:
    from typing_extensions import Unpack

MAX_COMBINATIONS = 1_000_000

T = TypeVar("T")
PerCombination = Union[T, Callable[[Combination], T]]


def _identifier(what: str, name: object) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise GeneratorError(
            f"{what} {name!r} must be an ASCII letter followed by letters, digits and '_'"
        )
    return name


def _ordered(what: str, items: Iterable[T]) -> list[T]:
    """Lists `items`, refusing sets, whose order changes between runs, and endless iterables."""
    if isinstance(items, (str, set, frozenset)) or not isinstance(items, Iterable):
        raise GeneratorError(f"{what} must be a list, not {type(items).__name__}")
    listed = list(itertools.islice(items, MAX_COMBINATIONS + 1))
    if len(listed) > MAX_COMBINATIONS:
        raise GeneratorError(f"{what} number more than the limit of {MAX_COMBINATIONS:,}")
    return listed


def plain_text(value: object) -> str:
    """A Python value as C++ spells it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


@dataclass(frozen=True)
class Value:
    given: object  # What rules see.
    name: str  # What file names, identifiers and patterns use.
    spelling: str  # What `$axis` becomes.


class Axis:
    """A named dimension of a family.

    `values` maps each short name to its C++ spelling, or lists values that spell themselves:
    `Axis("type", {"f32": "float"})`, `Axis("unroll", [1, 2, 4])`.
    """

    def __init__(self, name: str, values: Mapping[Any, object] | Iterable[str | int]) -> None:
        self.name = _identifier("axis name", name)
        if name == "family":
            raise GeneratorError("an axis cannot be named 'family', which patterns reserve")
        self.values: dict[str, Value] = {}
        for given in _ordered(f"the values of axis '{name}'", values):
            self._add(given, values[given] if isinstance(values, Mapping) else given)
        if not self.values:
            raise GeneratorError(f"axis '{name}' has no values")

    def _add(self, given: object, spelling: object) -> None:
        name = plain_text(given)
        if not re.fullmatch(r"[A-Za-z0-9_]+", name):
            raise GeneratorError(
                f"value {given!r} of axis '{self.name}' needs a short name of ASCII letters, "
                f"digits and '_': write {{'name': {given!r}}}"
            )
        if name in self.values:
            raise GeneratorError(f"axis '{self.name}' lists '{name}' twice")
        if not isinstance(spelling, (str, int, float)):
            raise GeneratorError(f"the spelling of '{name}' must be C++ text, not {spelling!r}")
        self.values[name] = Value(given, name, plain_text(spelling))


class _Required(TypedDict):
    axes: Iterable[Axis]
    body: PerCombination[str]


class Settings(_Required, total=False):
    """The keywords that both kinds of family take."""

    parameters: Mapping[str, str]
    includes: Iterable[str]
    parameter_includes: Iterable[str]
    attributes: PerCombination[str]
    valid: PerCombination[bool]
    equivalent: PerCombination[Mapping[str, object] | None]
    guard: PerCombination[str | None]
    fallback: PerCombination[Mapping[str, object] | None]
    cost: PerCombination[float]


@dataclass(frozen=True)
class Launch:
    """How the launchers of a family of kernels start them."""

    grid: Rule[str]
    block: Rule[str]
    shared_bytes: Rule[str]


@dataclass(frozen=True, eq=False)
class Family:
    name: str
    place: str
    axes: Sequence[Axis]
    includes: Sequence[str]
    parameter_includes: Sequence[str]
    parameters: Mapping[str, str]
    returns: str
    body: Rule[str]
    attributes: Rule[str]
    valid: Rule[bool]
    equivalent: Rule[Mapping[str, object]]
    guard: Rule[str]
    fallback: Rule[Mapping[str, object]]
    cost: Rule[float]
    launch: Launch | None  # None for device functions.


@dataclass(frozen=True)
class ExtraFile:
    name: str
    text: str
    place: str


class Library:
    """Everything that one spec generates. `name` prefixes each identifier and header."""

    def __init__(self, name: str) -> None:
        self.name = _identifier("library name", name)
        self.place = caller()
        self.families: list[Family] = []
        self.extra_files: list[ExtraFile] = []

    def device_functions(
        self, name: str, *, returns: str = "void", **settings: Unpack[Settings]
    ) -> None:
        """Adds a family of `__device__` functions of one signature, behind a dispatch table."""
        family = _family(name, settings, as_text(returns), launch=None)
        if any("$" in spelling for spelling in (family.returns, *family.parameters.values())):
            raise GeneratorError("device functions share one signature, so it cannot use an axis")
        self._add(family)

    def kernels(
        self,
        name: str,
        *,
        grid: PerCombination[str | int],
        block: PerCombination[str | int],
        shared_bytes: PerCombination[str | int] = 0,
        **settings: Unpack[Settings],
    ) -> None:
        """Adds a family of `__global__` kernels, each with a host launcher callable from C."""
        launch = Launch(
            Rule("grid", grid, as_text),
            Rule("block", block, as_text),
            Rule("shared_bytes", shared_bytes, as_text),
        )
        family = _family(name, settings, "void", launch)
        if "stream" in family.parameters:
            raise GeneratorError("launchers add the parameter 'stream'; rename the kernel's own")
        if any(spelling.endswith("&") for spelling in family.parameters.values()):
            raise GeneratorError("a kernel's parameter cannot be a reference")
        self._add(family)

    def file(self, name: str, text: str) -> None:
        """Writes `text` unchanged beside the generated headers, for the project to include."""
        if not isinstance(name, str) or not re.fullmatch(r"\w[\w.+-]*", name):
            raise GeneratorError(f"{name!r} is not a plain file name")
        self.extra_files.append(ExtraFile(name, as_text(text), caller()))

    def _add(self, family: Family) -> None:
        if any(other.name == family.name for other in self.families):
            raise GeneratorError(f"family '{family.name}' is declared twice")
        self.families.append(family)
        total = sum(math.prod(len(axis.values) for axis in each.axes) for each in self.families)
        if total > MAX_COMBINATIONS:
            raise GeneratorError(
                f"family '{family.name}' brings the spec to {total:,} combinations; the limit is "
                f"{MAX_COMBINATIONS:,}. Split it into families that each have fewer axis values"
            )


def _family(name: str, settings: Settings, returns: str, launch: Launch | None) -> Family:
    _check_keywords(settings)
    return Family(
        name=_identifier("family name", name),
        place=caller(),
        axes=_axes(settings["axes"]),
        includes=_includes("includes", settings.get("includes", ())),
        parameter_includes=_includes("parameter_includes", settings.get("parameter_includes", ())),
        parameters=_parameters(settings.get("parameters", {})),
        returns=returns,
        body=Rule("body", settings["body"], as_text),
        attributes=Rule("attributes", settings.get("attributes", ""), as_text),
        valid=Rule("valid", settings.get("valid", True), bool),
        equivalent=Rule("equivalent", settings.get("equivalent"), as_changes),
        guard=Rule("guard", settings.get("guard"), as_guard),
        fallback=Rule("fallback", settings.get("fallback"), as_changes),
        cost=Rule("cost", settings.get("cost", 1), as_cost),
        launch=launch,
    )


def _check_keywords(settings: Settings) -> None:
    known = Settings.__annotations__
    if unknown := [keyword for keyword in settings if keyword not in known]:
        raise GeneratorError(f"unknown setting '{unknown[0]}'; families take {', '.join(known)}")
    if missing := [keyword for keyword in _Required.__annotations__ if keyword not in settings]:
        raise GeneratorError(f"a family needs '{missing[0]}'")


def _axes(axes: Iterable[Axis]) -> list[Axis]:
    listed = _ordered("axes", axes)
    if not all(isinstance(axis, Axis) for axis in listed):
        raise GeneratorError("axes must be a list of Axis objects")
    if len({axis.name for axis in listed}) < len(listed):
        raise GeneratorError("two axes of the family have the same name")
    return listed


def _includes(what: str, headers: Iterable[str]) -> list[str]:
    """Each header as it follows `#include`."""
    listed = _ordered(what, headers)
    for header in listed:
        if not isinstance(header, str) or not re.fullmatch(r'<[^>\r\n]+>|[^<"\r\n]+', header):
            raise GeneratorError(f"{what} takes names such as 'a.h' or '<a.h>', not {header!r}")
    return [header if header.startswith("<") else f'"{header}"' for header in listed]


def _parameters(parameters: Mapping[str, str]) -> dict[str, str]:
    if not isinstance(parameters, Mapping):
        raise GeneratorError("parameters must map names to types, as in {'count': 'size_t'}")
    return {
        _identifier("parameter name", name): as_text(spelling).strip()
        for name, spelling in parameters.items()
    }
