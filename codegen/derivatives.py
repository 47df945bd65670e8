"""Reads derivatives.yaml and autocast.yaml. The head of each file describes its keys."""

import re
from dataclasses import dataclass
from enum import Enum
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from .model import Entry, Kind
from .reader import FileError, load_yaml
from .schema import EntryError


class Rule(Enum):
    GRADIENTS = "gradients"  # Without formulas, the backward pass throws.
    REPLACEMENT = "replacements"
    COMPOSITE = "composites"
    CONSTANT = "constants"


@dataclass(frozen=True)
class Derivative:
    """Says how the calls of `entry`, and of its aliases, are recorded."""

    entry: Entry
    rule: Rule
    formulas: tuple[tuple[tuple[str, ...], str], ...] = ()  # Each has its arguments and its C++.
    replacement: str = ""


@dataclass(frozen=True)
class Tables:
    """Holds both files' facts by the full name of an entry."""

    derivatives: dict[str, Derivative]
    precisions: dict[str, str]


def _matching(patterns: str, entries: list[Entry]) -> list[Entry]:
    found = []
    for pattern in patterns.split():
        matches = [entry for entry in entries if fnmatchcase(entry.schema.full_name, pattern)]
        if not matches:
            raise EntryError(f"no entry of native_functions.yaml matches '{pattern}'")
        found += [entry for entry in matches if not entry.alias_of or "*" not in pattern]
    return found


def _expanded(text: str, entry: Entry) -> str:
    """Fills in the placeholders that let operators share a formula."""
    schema = entry.schema
    text = " ".join(str(text).split())
    text = re.sub(r"\bOPERATOR", f"tenon::{schema.name}", text)
    text = re.sub(r"\bFORWARD\b", f"tenon::{schema.name.removesuffix('_backward')}", text)
    names = [argument.name for argument in schema.arguments]
    return re.sub(
        r"\b(\w+)\.\.\.",
        lambda match: ", ".join(name for name in names if name.startswith(match[1])),
        text,
    )


def _with_formulas(entries: list[Entry], formulas: dict[str, str]) -> list[Derivative]:
    """A formula is left out for an overload in which its argument is no tensor."""
    found, unused = [], set(formulas)
    for entry in entries:
        tensors = [argument.name for argument in entry.schema.tensors]
        own = []
        for key, text in formulas.items():
            names = tuple(key.split())
            if [name for name in tensors if name in names] == list(names):
                unused.discard(key)
                own.append((names, _expanded(text, entry)))
        found.append(Derivative(entry, Rule.GRADIENTS, tuple(own)))
    if unused:
        raise EntryError(f"expected tensor arguments in the schema's order, got '{min(unused)}'")
    return found


def _section(rule: Rule, patterns: str, content: Any, entries: list[Entry]) -> list[Derivative]:
    matches = _matching(patterns, entries)
    if rule is Rule.GRADIENTS:
        return _with_formulas(matches, content)
    if rule is Rule.REPLACEMENT:
        return [Derivative(each, rule, replacement=_expanded(content, each)) for each in matches]
    if rule is Rule.COMPOSITE:
        for entry in matches:
            if entry.kind is not Kind.COMPOSITE or entry.functional_of:
                raise EntryError(f"{entry.schema.full_name} is no composite")
    return [Derivative(entry, rule) for entry in matches]


def _default(entry: Entry, listed: dict[str, Derivative]) -> Derivative:
    if entry.alias_of:
        target = entry.alias_of
        return listed.get(target.schema.full_name) or _default(target, listed)
    has_tensor = any(result.type.base == "Tensor" for result in entry.schema.results)
    return Derivative(entry, Rule.GRADIENTS if has_tensor else Rule.CONSTANT)


def _read_derivatives(path: Path, entries: list[Entry]) -> dict[str, Derivative]:
    listed: dict[str, Derivative] = {}
    for name, section in load_yaml(path).items():
        items = section if isinstance(section, dict) else dict.fromkeys(section)
        for patterns, content in items.items():
            try:
                for derivative in _section(Rule(name), patterns, content, entries):
                    full_name = derivative.entry.schema.full_name
                    if listed.setdefault(full_name, derivative) is not derivative:
                        raise EntryError(f"{full_name} is listed twice")
            except (EntryError, ValueError) as error:
                raise FileError(f"{path}: {patterns}: {error}") from error
    return listed


def _read_precisions(path: Path, entries: list[Entry]) -> dict[str, str]:
    try:
        listed = {
            entry.schema.full_name: precision
            for precision, lines in load_yaml(path).items()
            for entry in _matching(" ".join(lines), entries)
        }
    except EntryError as error:
        raise FileError(f"{path}: {error}") from error
    canonical = {e.schema.full_name: (e.alias_of or e).schema.full_name for e in entries}
    return {name: listed[target] for name, target in canonical.items() if target in listed}


def read_tables(entries: list[Entry], derivatives: Path | None, autocast: Path | None) -> Tables:
    """Without its file, a table lists no entry."""
    listed = _read_derivatives(derivatives, entries) if derivatives else {}
    by_name = {entry.schema.full_name: entry for entry in entries}
    return Tables(
        {name: listed.get(name) or _default(entry, listed) for name, entry in by_name.items()},
        _read_precisions(autocast, entries) if autocast else {},
    )
