"""`--only`: parses a pattern and narrows what is built to its matches.

A pattern is clauses joined by `|`, of which one must hold. A clause is terms joined by spaces, all
of which must hold. A term is `[!][axis=]glob[,glob...]`.
"""

from __future__ import annotations

import dataclasses
import fnmatch
import re
from collections.abc import Mapping, Sequence

from .errors import GeneratorError
from .expand import Expansion, Key, axis_values, name_of, values_of
from .spec import Family, Library


@dataclasses.dataclass(frozen=True)
class _Term:
    negated: bool
    axis: str | None
    words: frozenset[str]  # Every word that one of its globs matches.

    def holds(self, values: Mapping[str, str], names: Sequence[str]) -> bool:
        words = [values.get(self.axis)] if self.axis else [*values.values(), *names]
        return self.words.isdisjoint(words) == self.negated


def select(library: Library, expansions: list[Expansion], pattern: str) -> list[Expansion]:
    """Keeps what serves a matching combination, and its fallbacks. A blank pattern keeps all."""
    if not pattern.strip():
        return expansions
    values = {"family": [family.name for family in library.families], **axis_values(library)}
    names = [
        name
        for each in expansions
        for key in each.served_by
        for name in _names(library, each.family, key)
    ]
    try:
        clauses = [[_term(text, values, names) for text in terms] for terms in _split(pattern)]
        selected = [_narrow(library, each, clauses) for each in expansions]
        if not any(each.built for each in selected):
            raise GeneratorError("no specialisation matches")
    except GeneratorError as error:
        listing = "".join(f"\n  {axis}: {', '.join(known)}" for axis, known in values.items())
        raise GeneratorError(f"--only='{pattern}': {error}; valid values:{listing}") from None
    return selected


def _names(library: Library, family: Family, key: Key) -> tuple[str, str]:
    name = name_of(family, key)
    return name, f"{library.name}_{name}"


def _split(pattern: str) -> list[list[str]]:
    """The terms of each clause. A comma before `axis=` or `!` separates terms too."""
    tight = re.sub(r"\s*(,|!?=)\s*", r"\1", pattern)
    spaced = re.sub(r",(?=!|\w+!?=)", " ", tight)
    return [clause.split() for clause in re.split(r"[|;]", spaced) if clause.strip()]


def _term(text: str, values: Mapping[str, list[str]], names: list[str]) -> _Term:
    match = re.fullmatch(r"(!?)(?:(\w+)(!?)=)?([^=]+)", text)
    if not match:
        raise GeneratorError(f"cannot read '{text}' as [!][axis=]value[,value...]")
    leading_not, axis, inner_not, globs = match.groups()
    if axis and axis not in values:
        raise GeneratorError(f"there is no axis '{axis}'")
    known = values[axis] if axis else [word for each in (*values.values(), names) for word in each]
    words: set[str] = set()
    for glob in filter(None, globs.split(",")):
        matches = fnmatch.filter(known, glob)
        if not matches:
            raise GeneratorError(f"'{glob}' matches no {axis or 'name or axis value'}")
        words.update(matches)
    return _Term(bool(leading_not) != bool(inner_not), axis, frozenset(words))


def _narrow(library: Library, expansion: Expansion, clauses: list[list[_Term]]) -> Expansion:
    family = expansion.family
    wanted = set()
    for key, specialisation in expansion.served_by.items():
        values = {"family": family.name, **values_of(family, key)}
        names = _names(library, family, key)
        if any(all(term.holds(values, names) for term in clause) for clause in clauses):
            wanted.update(specialisation.with_fallbacks())
    return dataclasses.replace(expansion, built=[s for s in expansion.built if s in wanted])
