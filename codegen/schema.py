"""Parses ATen's schema syntax, and prints a parsed schema back."""

import re
from dataclasses import dataclass

BASE_TYPES = frozenset(
    [
        "Tensor",
        "Scalar",
        "ScalarType",
        "Layout",
        "Device",
        "MemoryFormat",
        "Generator",
        "int",
        "SymInt",
        "float",
        "bool",
        "SymBool",
        "str",
    ]
)
_SCHEMA = re.compile(r"((?:\w+::)?\w+)(?:\.(\w+))?\((.*)\) -> (.+)")
_TYPE = re.compile(r"(\w+)(?:\(([a-z]!?(?: -> \*)?)\))?(\?)?(?:\[(\d*)\](\?)?)?")
_ARGUMENT = re.compile(r"(.+?) (\w+)(?:=(.+))?")


class EntryError(Exception):
    """Says what is wrong with an entry. The reader adds the file and the line."""


@dataclass(frozen=True)
class Type:
    """Describes a type such as `Tensor(a!)`, `int[2]?` or `Tensor?[]`."""

    base: str
    alias: str = ""
    optional: bool = False
    is_list: bool = False
    length: int | None = None
    optional_items: bool = False

    @property
    def written(self) -> bool:
        return "!" in self.alias

    def __str__(self) -> str:
        text = self.base + (f"({self.alias})" if self.alias else "")
        if self.is_list:
            text += ("?" if self.optional_items else "") + f"[{self.length or ''}]"
        return text + ("?" if self.optional else "")


@dataclass(frozen=True)
class Argument:
    name: str
    type: Type
    default: str | None = None
    keyword_only: bool = False

    def __str__(self) -> str:
        return f"{self.type} {self.name}" + ("" if self.default is None else f"={self.default}")


@dataclass(frozen=True)
class Result:
    type: Type
    name: str = ""

    def __str__(self) -> str:
        return f"{self.type} {self.name}".strip()


@dataclass(frozen=True)
class Schema:
    name: str
    overload: str
    arguments: tuple[Argument, ...]
    results: tuple[Result, ...]

    @property
    def full_name(self) -> str:
        return f"{self.name}.{self.overload}" if self.overload else self.name

    @property
    def namespace(self) -> str:
        """Returns the library whose operator this is, which is empty for ATen."""
        return self.name.rpartition("::")[0]

    @property
    def identifier(self) -> str:
        """Returns the name with an underscore after any namespace."""
        return self.name.replace("::", "_")

    @property
    def returns_arguments(self) -> bool:
        """Whether the results are the tensors that the operator writes, as in an in-place form."""
        return any(result.type.written for result in self.results)

    @property
    def tensors(self) -> list[Argument]:
        """Returns the arguments that are tensors or lists of tensors."""
        return [argument for argument in self.arguments if argument.type.base == "Tensor"]

    @property
    def written(self) -> list[Argument]:
        """Returns the arguments that the operator writes."""
        return [argument for argument in self.arguments if argument.type.written]

    def __str__(self) -> str:
        words = [str(a) for a in self.arguments if not a.keyword_only]
        if keywords := [str(a) for a in self.arguments if a.keyword_only]:
            words += ["*", *keywords]
        results = ", ".join(map(str, self.results))
        if len(self.results) != 1:
            results = f"({results})"
        return f"{self.full_name}({', '.join(words)}) -> {results}"


def parse_schema(text: str) -> Schema:
    match = _SCHEMA.fullmatch(text)
    if not match:
        raise EntryError(f"expected 'name.overload(arguments) -> results', got '{text}'")
    name, overload, arguments, results = match.groups()
    if results.startswith("(") and results.endswith(")"):
        results = results[1:-1]
    return Schema(
        name,
        overload or "",
        _parse_arguments(arguments),
        tuple(_parse_result(word) for word in _split(results)),
    )


def _split(text: str) -> list[str]:
    """Splits at the commas outside brackets."""
    return [word.strip() for word in re.split(r",(?![^\[]*\])", text)] if text else []


def _parse_type(text: str) -> Type:
    match = _TYPE.fullmatch(text)
    if not match or match[1] not in BASE_TYPES:
        raise EntryError(f"unknown type '{text}'")
    base, alias, first_mark, length, second_mark = match.groups()
    if alias and base != "Tensor":
        raise EntryError(f"only a Tensor can have an alias annotation, got '{text}'")
    if length is None:
        return Type(base, alias or "", optional=bool(first_mark))
    # In a list, a question mark before the brackets belongs to the items.
    return Type(
        base,
        alias or "",
        optional=bool(second_mark),
        is_list=True,
        length=int(length) if length else None,
        optional_items=bool(first_mark),
    )


def _parse_arguments(text: str) -> tuple[Argument, ...]:
    arguments: list[Argument] = []
    keyword_only = False
    for word in _split(text):
        if word == "*":
            keyword_only = True
            continue
        match = _ARGUMENT.fullmatch(word)
        if not match:
            raise EntryError(f"expected an argument as 'type name=default', got '{word}'")
        type_text, name, default = match.groups()
        if any(earlier.name == name for earlier in arguments):
            raise EntryError(f"two arguments are named '{name}'")
        arguments.append(Argument(name, _parse_type(type_text), default, keyword_only))
    return tuple(arguments)


def _parse_result(text: str) -> Result:
    match = _ARGUMENT.fullmatch(text)
    return Result(_parse_type(match[1]), match[2]) if match else Result(_parse_type(text))
