"""Rules: the settings of a family that may differ from one combination to the next."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

from .errors import GeneratorError, caller, explain

T = TypeVar("T")


class Combination:
    """One value of each axis, as attributes named after the axes: `s.op == "sum"`."""

    def __init__(self, values: Mapping[str, object]) -> None:
        self.__dict__.update(values)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"no axis '{name}'; this family has {', '.join(vars(self))}")

    def __repr__(self) -> str:
        return " ".join(f"{axis}={value}" for axis, value in vars(self).items())


class Rule(Generic[T]):
    """A constant or a function of a Combination, with the place in the spec that gave it."""

    def __init__(self, keyword: str, given: object, check: Callable[[object], T]) -> None:
        code = getattr(given, "__code__", None)
        self._place = f"{code.co_filename}:{code.co_firstlineno}" if code else caller()
        self._keyword = keyword
        self._given = given
        self._check = check

    def __call__(self, combination: Combination) -> T:
        try:
            return self._check(self._given(combination) if callable(self._given) else self._given)
        except (Exception, SystemExit) as error:
            message = explain(error, self._place)
            raise GeneratorError(message + self._context(combination)) from error

    def error(self, combination: Combination, cause: str) -> GeneratorError:
        """An error about what this rule answered for `combination`."""
        return GeneratorError(f"{self._place}: {cause}{self._context(combination)}")

    def _context(self, combination: Combination) -> str:
        return f"\n  in '{self._keyword}', for {combination}"


def as_text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, (str, int)):
        raise GeneratorError(f"expected C++ text, got {value!r}")
    return str(value)


def as_cost(value: object) -> float:
    if not isinstance(value, (int, float)) or not 0 <= value < math.inf:
        raise GeneratorError(f"a cost is a finite number, zero or more; got {value!r}")
    return float(value)


def as_guard(value: object) -> str:
    """The guard on one line, or "" for none."""
    if value is None:
        return ""
    if not isinstance(value, str):
        raise GeneratorError(f"a guard is the text of an #if expression, or None; got {value!r}")
    if any(mark in value for mark in ("//", "/*", "\\", "#")):
        raise GeneratorError(f"a guard holds no comment, backslash or '#'; got {value!r}")
    if value.count("(") != value.count(")"):
        raise GeneratorError(f"unbalanced parentheses in guard {value!r}")
    return " ".join(value.split())


def as_changes(value: object) -> Mapping[str, object]:
    """The axis values in which another combination differs; empty for none."""
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise GeneratorError(f"expected a dict such as {{'type': 'u32'}}, or None; got {value!r}")
    return value
