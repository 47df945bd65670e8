"""Reads and validates native_functions.yaml. docs/adding-an-operator.md describes its keys."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from . import cpp
from .formulas import VARIABLE
from .model import (
    DTYPE_GROUPS,
    DTYPES,
    ROUNDING_TAGS,
    TAGS,
    Case,
    Entry,
    Kind,
    functional_entry,
    has_complex,
    overloads,
)
from .schema import EntryError, Schema, parse_schema

_TEXT_KEYS = "func like alias_of doc native expected check result out_name out_alias inplace_name"
_LIST_KEYS = (
    "variants cases operands flags out_args no_default may_be_undefined tags shape_only autogen"
)
# This maps each key to the types that its value may have.
_KEYS: dict[str, type | tuple[type, ...]] = {
    **dict.fromkeys(_TEXT_KEYS.split(), str),
    **dict.fromkeys(_LIST_KEYS.split(), list),
    "dtypes": (str, list),
    "formula": (str, dict),
    "dispatch": dict,
}
_CASE_KEYS = {"when": str, **{key: _KEYS[key] for key in ("formula", "result", "dtypes")}}
_NOT_INHERITED = "func like alias_of autogen out_name out_alias inplace_name no_default".split()
_VARIANTS = ("function", "method", "inplace", "out")
_RESULTS = ("common", "floating", "bool")
_FLAGS = (
    *("mixed_devices", "updates_self", "casts_out", "exact_out", "unnamed_out", "internal"),
    "real_result",
)
_EXCLUSIVE_TAGS = (("fresh", "view"), ROUNDING_TAGS)
_DISPATCH_KEYS = ({"All"}, {"CPU"}, {"CPU", "CUDA"}, {"cuDNN"})


class FileError(Exception):
    """Reports a problem, with the file and the line that it is on."""


class _Mapping(dict[str, Any]):
    line = 0


class _Loader(yaml.SafeLoader):
    """Remembers where each mapping starts, and refuses a key that is given twice."""


def _construct_mapping(loader: _Loader, node: yaml.MappingNode) -> _Mapping:
    mapping = _Mapping()
    mapping.line = node.start_mark.line + 1
    for key_node, value_node in node.value:
        if key_node.value in mapping:
            problem = f"the key '{key_node.value}' is given twice"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=key_node.start_mark)
        mapping[str(key_node.value)] = loader.construct_object(value_node, deep=True)
    return mapping


_Loader.add_constructor(yaml.resolver.BaseResolver.DEFAULT_MAPPING_TAG, _construct_mapping)


def read_entries(path: Path) -> list[Entry]:
    entries: dict[str, Entry] = {}
    fields_of: dict[str, dict[str, Any]] = {}
    line_of: dict[str, int] = {}
    for line, item in _load(path):
        try:
            fields = _with_inherited(item, entries, fields_of)
            entry = _make_entry(line, fields, entries)
            made = [entry, *_generated(entry, fields.get("autogen"))]
            for overload in (form for each in made for form in overloads(each)):
                cpp.check_expressible(overload)
                name = overload.schema.full_name
                if name in line_of:
                    raise EntryError(f"'{name}' is already defined on line {line_of[name]}")
                line_of[name] = line
        except EntryError as error:
            raise FileError(f"{path}:{line}: {error}") from error
        fields_of[entry.schema.full_name] = fields
        entries |= {each.schema.full_name: each for each in made}
    return list(entries.values())


def _load(path: Path) -> Iterator[tuple[int, Any]]:
    loader = _Loader(path.read_bytes())
    try:
        root = loader.get_single_node()
        if not isinstance(root, yaml.SequenceNode):
            raise FileError(f"{path}:1: expected a list of entries")
        for node in root.value:
            yield node.start_mark.line + 1, loader.construct_object(node, deep=True)
    except yaml.MarkedYAMLError as error:
        raise _located(path, error) from error


def load_yaml(path: Path) -> Any:
    """Returns the whole of a file in which no mapping has a key twice."""
    try:
        return yaml.load(path.read_bytes(), _Loader)
    except yaml.MarkedYAMLError as error:
        raise _located(path, error) from error


def _located(path: Path, error: yaml.MarkedYAMLError) -> FileError:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    return FileError(f"{path}:{line}: {error.problem}")


def _check_keys(item: Any, allowed: dict[str, Any]) -> None:
    if not isinstance(item, dict):
        raise EntryError(f"expected a mapping of keys, got '{item}'")
    for key, value in item.items():
        _check_choice("key", key, tuple(allowed))
        if not isinstance(value, allowed[key]):
            raise EntryError(f"'{key}' cannot be {value!r}")


def _check_choice(what: str, value: Any, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise EntryError(f"unknown {what} '{value}'; expected one of {', '.join(choices)}")


def _with_inherited(
    item: Any, entries: dict[str, Entry], fields_of: dict[str, dict[str, Any]]
) -> dict[str, Any]:
    """Returns the item's keys, together with those that `like` or `alias_of` lets it inherit."""
    _check_keys(item, _KEYS)
    key = "alias_of" if "alias_of" in item else "like"
    if key not in item:
        return dict(item)
    if item[key] not in fields_of:
        raise EntryError(f"'{key}' must name an earlier entry, got '{item[key]}'")
    dropped = set(_NOT_INHERITED)
    if "formula" in item or "cases" in item:  # Either one replaces both.
        dropped |= {"formula", "cases"}
    inherited = {k: v for k, v in fields_of[item[key]].items() if k not in dropped}
    if key == "alias_of":
        target = entries[item[key]]
        inherited |= {"doc": f"Another name for `{target.schema.name}`.", "native": target.native}
    return inherited | dict(item)


def _names(fields: dict[str, Any], key: str, choices: tuple[str, ...]) -> tuple[str, ...]:
    """Returns the list under `key`, after checking that each name is one of the choices."""
    for value in fields.get(key, ()):
        _check_choice(f"name in '{key}'", value, choices)
    return tuple(fields.get(key, ()))


def _dtypes(value: str | list[str]) -> tuple[str, ...]:
    chosen: set[str] = set()
    for name in [value] if isinstance(value, str) else value:
        _check_choice("dtype", name, (*DTYPE_GROUPS, *DTYPES))
        chosen.update(DTYPE_GROUPS.get(name, (name,)))
    return tuple(name for name in DTYPES if name in chosen)


def _default_dtypes(fields: dict[str, Any], schema: Schema) -> str:
    """A view, or an operator that ignores its first tensor's elements, takes any dtype."""
    is_view = "view" in fields.get("tags", ()) or (
        any(result.type.alias for result in schema.results) and not schema.returns_arguments
    )
    ignores_elements = any(
        first.name in fields.get("shape_only", ()) for first in schema.tensors[:1]
    )
    return "any" if is_view or ignores_elements else "all"


def _required_formula(formula: dict[str, str], key: str) -> str:
    if key not in formula:
        raise EntryError(f"the dtypes need a formula for '{key}' too")
    return formula[key]


def _make_case(own: Any, fields: dict[str, Any]) -> Case:
    _check_keys(own, _CASE_KEYS)
    merged = fields | own
    if "formula" not in merged:
        raise EntryError("each of 'cases' needs a 'formula'")
    formula = merged["formula"]
    if isinstance(formula, str):
        formula = {"floating": formula, "integral": formula}
    _check_keys(formula, {"floating": str, "integral": str, "complex": str})
    result = merged.get("result", "common")
    _check_choice("result", result, _RESULTS)
    dtypes = _dtypes(merged.get("dtypes", "all"))
    floats = {*DTYPE_GROUPS["floating"], *DTYPE_GROUPS["float8"]}
    # With a floating result, integers are converted first, and so use the floating formula too.
    needs_floating = result == "floating" or not floats.isdisjoint(dtypes)
    needs_integral = result != "floating" and not set(dtypes) <= {*floats, *DTYPE_GROUPS["complex"]}
    complex_key = "complex" if "complex" in formula else "floating"
    return Case(
        when=own.get("when", ""),
        floating=_required_formula(formula, "floating") if needs_floating else "",
        integral=_required_formula(formula, "integral") if needs_integral else "",
        complex=_required_formula(formula, complex_key) if has_complex(dtypes) else "",
        result=result,
        dtypes=dtypes,
    )


def _kind(fields: dict[str, Any]) -> Kind:
    pointwise = "formula" in fields or "cases" in fields
    if "dispatch" not in fields:
        return Kind.POINTWISE if pointwise else Kind.COMPOSITE
    if pointwise:
        raise EntryError("an entry has a formula or a dispatch, not both")
    if set(fields["dispatch"]) not in _DISPATCH_KEYS:
        got = ", ".join(fields["dispatch"])
        raise EntryError(f"'dispatch' takes All, CPU, CPU and CUDA, or cuDNN; got {got}")
    return Kind.KERNEL


def _default_out_name(schema: Schema) -> str:
    return "out" if schema.overload in ("", "Tensor") else f"{schema.overload}_out"


def _make_entry(line: int, fields: dict[str, Any], earlier: dict[str, Entry]) -> Entry:
    for key in ("func", "doc"):
        if key not in fields:
            raise EntryError(f"the key '{key}' is missing")
    schema = parse_schema(fields["func"])
    kind = _kind(fields)
    argument_names = tuple(argument.name for argument in schema.arguments)
    tensors = tuple(argument.name for argument in schema.tensors)
    cases = fields.get("cases", [{}]) if kind is Kind.POINTWISE else []
    entry = Entry(
        line=line,
        schema=schema,
        doc=" ".join(fields["doc"].split()),
        kind=kind,
        variants=frozenset(_names(fields, "variants", _VARIANTS) or ("function",)),
        dtypes=_dtypes(fields.get("dtypes", _default_dtypes(fields, schema))),
        native=fields.get("native", schema.identifier),
        dispatch=tuple(fields.get("dispatch", {}).items()),
        cases=tuple(_make_case(case, fields) for case in cases),
        expected=fields.get("expected", ""),
        operands=_names(fields, "operands", argument_names) or tensors,
        check=fields.get("check", ""),
        flags=frozenset(_names(fields, "flags", _FLAGS)),
        out_name=fields.get("out_name", _default_out_name(schema)),
        out_args=tuple(fields.get("out_args", [r.name or "out" for r in schema.results])),
        out_alias=fields.get("out_alias", "a"),
        inplace_name=fields.get("inplace_name", schema.overload),
        no_default=frozenset(_names(fields, "no_default", argument_names)),
        may_be_undefined=frozenset(_names(fields, "may_be_undefined", tensors)),
        tags=frozenset(_names(fields, "tags", TAGS)),
        shape_only=frozenset(_names(fields, "shape_only", tensors)),
        alias_of=earlier.get(fields.get("alias_of", "")),
    )
    _check_forms(entry)
    _check_names(entry)
    _check_cases(entry)
    _check_facts(entry)
    return entry


def _generated(entry: Entry, names: list[Any] | None) -> list[Entry]:
    """Returns the functional form that `autogen` asks for, if any."""
    if names is None:
        return []
    written = [argument.type for argument in entry.schema.written]
    if entry.kind is not Kind.COMPOSITE or not entry.schema.results:
        raise EntryError("'autogen' needs a composite that has results")
    if not written or any(kind.is_list or kind.optional for kind in written):
        raise EntryError("'autogen' needs an operator that writes arguments of type Tensor")
    if entry.schema.returns_arguments and len(written) > 1:
        raise EntryError("'autogen' needs an in-place operator that writes only one argument")
    listed = ", ".join(map(str, names))
    # This matches "name" or "name.overload", and then optionally ", name.out_overload".
    match = re.fullmatch(r"((\w+)(?:\.\w+)?)(?:, \2\.(\w+))?", listed)
    if not match:
        raise EntryError(
            f"'autogen' takes a functional form's name, then its out form's if any; got [{listed}]"
        )
    full_name, _, out_name = match.groups()
    if out_name and not entry.schema.returns_arguments:
        raise EntryError("only the functional form of an in-place operator can have an out form")
    return [functional_entry(entry, full_name, out_name)]


def _check_facts(entry: Entry) -> None:
    """Checks `alias_of`, the tags and the flag `internal`."""

    def parameter_types(schema: Schema) -> list[str]:
        return [parameter.type for parameter in cpp.parameters(schema)]

    if entry.alias_of and parameter_types(entry.schema) != parameter_types(entry.alias_of.schema):
        raise EntryError("an alias needs the parameter types of the entry that 'alias_of' names")
    if "internal" in entry.flags and entry.kind is not Kind.POINTWISE:
        raise EntryError("only a formula can be internal")
    for group in _EXCLUSIVE_TAGS:
        if len(entry.tags.intersection(group)) > 1:
            raise EntryError(f"an entry has at most one of the tags {', '.join(group)}")


def _check_forms(entry: Entry) -> None:
    """Checks that the schema allows the entry's kind and its variants."""
    schema = entry.schema
    results = [str(result.type) for result in schema.results]
    returns_new_tensors = bool(results) and all(result == "Tensor" for result in results)
    needs_new_tensors = entry.kind is not Kind.COMPOSITE or entry.variants & {"inplace", "out"}
    fills_a_list = (
        results == ["Tensor[]"] and entry.kind is Kind.COMPOSITE and "inplace" not in entry.variants
    )
    if needs_new_tensors and not (returns_new_tensors or fills_a_list):
        raise EntryError(
            "a kernel, a formula, or an out or in-place form needs new tensors as results"
        )
    if schema.namespace and entry.variants != {"function"}:
        raise EntryError("the only variant of an operator in a namespace is 'function'")
    has_self = any(argument.name == "self" for argument in schema.tensors)
    if "method" in entry.variants and not has_self:
        raise EntryError("a method needs an argument 'Tensor self'")
    starts_with_tensor = bool(schema.arguments) and str(schema.arguments[0].type) == "Tensor"
    if "inplace" in entry.variants and (len(results) > 1 or not starts_with_tensor):
        raise EntryError("an in-place form needs a tensor first and one result")
    if "out" in entry.variants and len(set(entry.out_args)) != len(results):
        raise EntryError("'out_args' needs a distinct name for each result")


def _check_names(entry: Entry) -> None:
    """Checks the names that go into the generated C++ and the derived schemas."""
    checks = [entry.check] if entry.check else []
    kernels = [kernel for _, kernel in entry.dispatch]
    for name in (entry.native, *checks, *kernels):
        if not re.fullmatch(r"[A-Za-z_]\w*", str(name)):
            raise EntryError(f"expected the name of a C++ function, got '{name}'")
    if not re.fullmatch("[a-t]", entry.out_alias):
        raise EntryError(f"'out_alias' must be a letter, got '{entry.out_alias}'")


def _check_cases(entry: Entry) -> None:
    if entry.cases and entry.cases[-1].when and not entry.expected:
        raise EntryError("'expected' must say what is wrong when no case applies")
    known = {argument.name for argument in entry.schema.arguments}
    for case in entry.cases:
        for name in VARIABLE.findall(f"{case.floating} {case.integral} {case.complex}"):
            if name not in known:
                raise EntryError(f"the formula uses '{name}', which is not an argument")
