"""Writes the C++ of derivatives.yaml's formulas, and the lines with which entry points record."""

import re
from dataclasses import dataclass

from . import cpp, entries
from .derivatives import Derivative, Rule, Tables
from .model import Form, Kind, Overload, has_options

_VARIABLE = re.compile(r"(?<![\w.:\"])[A-Za-z_]\w*\b(?![(:\"])")
_ACCESSORS = "sizes|size|dim|numel|scalar_type|options|is_complex"
_GIVEN = {
    "grad": "const Tensor& grad = backward.grads()[0];",
    "grads": "const std::vector<Tensor>& grads = backward.grads();",
    "filled_grads": "const std::vector<Tensor> filled_grads = backward.filled_grads();",
    "keeps_graph": "const bool keeps_graph = backward.keeps_graph();",
}
# autograd/recording.cpp keeps a borrowed argument as the type on the right.
_OWNED = {
    "IntArrayRef": "std::vector<int64_t>",
    "OptionalIntArrayRef": "std::optional<std::vector<int64_t>>",
    "std::string_view": "std::string",
    "std::optional<std::string_view>": "std::optional<std::string>",
}


@dataclass(frozen=True)
class Formula:
    """Has the fields of autograd::Formula. Formulas with the same lines share a function."""

    gives: int
    reads: int
    reads_results: int
    lines: tuple[str, ...]


@dataclass(frozen=True)
class Table:
    """Has the fields of autograd::Derivative."""

    identifier: str
    name: str
    formulas: tuple[Formula, ...]
    constants: int
    has_one_result: bool


def _declaration(parameter: cpp.Parameter, position: int) -> str:
    name, kind = parameter.name, cpp.stored_type(parameter)
    if kind in ("Tensor", "std::optional<Tensor>"):
        return f"const Tensor {name} = backward.tensor({position});"
    if "Tensor>" in kind or kind == "TensorList":
        getter = "tensors" if kind == "TensorList" else "optional_tensors"
        return f"const auto {name} = backward.{getter}({position});"
    value = f"backward.value<{_OWNED.get(kind, kind)}>({position})"
    return f"const {kind} {name} = {f'borrowed({value})' if kind in _OWNED else value};"


def _formula(parameters: list[cpp.Parameter], names: tuple[str, ...], text: str) -> Formula:
    positions = {parameter.name: i for i, parameter in enumerate(parameters)}
    if text == "zeros":
        text = f"tenon::zeros({names[0]}.sizes(), {names[0]}.options())"
    text = re.sub(
        r"\b(metadata|metadata_list)\((\w+)\)",
        lambda m: f"backward.{m[1]}({positions[m[2]]})",
        text,
    )
    lines, reads, reads_results = [], 0, 0
    for name in dict.fromkeys(_VARIABLE.findall(text)):
        if name in _GIVEN:
            lines.append(_GIVEN[name])
        elif name == "wanted":
            flags = ", ".join(f"backward.is_wanted({positions[each]})" for each in names)
            lines.append(f"const std::array<bool, {len(names)}> wanted = {{{flags}}};")
        elif match := re.fullmatch(r"result(\d?)", name):
            index = int(match[1] or 0)
            reads_results |= 1 << index
            lines.append(f"const Tensor {name} = backward.result({index});")
        elif name in positions:
            position = positions[name]
            is_tensor = cpp.stored_type(parameters[position]).rstrip(">").endswith("Tensor")
            if is_tensor and name not in _VARIABLE.findall(
                re.sub(rf"\b{name}\.({_ACCESSORS})\(", "(", text)
            ):
                lines.append(f"const Metadata& {name} = backward.metadata({position});")
            else:
                reads |= 1 << position
                lines.append(_declaration(parameters[position], position))
    gives = sum(1 << positions[name] for name in names)
    return Formula(gives, reads, reads_results, (*lines, f"backward.give({text});"))


def table(derivative: Derivative) -> Table:
    schema = derivative.entry.schema
    parameters = cpp.parameters(schema)
    constant = {name for names, text in derivative.formulas if text == "none" for name in names}
    constant |= derivative.entry.shape_only
    texts = [text for _, text in derivative.formulas]
    return Table(
        identifier=cpp.unique_name(schema),
        name=schema.name,
        formulas=tuple(_formula(parameters, *f) for f in derivative.formulas if f[1] != "none"),
        constants=sum(1 << i for i, p in enumerate(parameters) if p.name in constant),
        has_one_result=bool(texts) and not re.search(r"\b(filled_)?grads\b", " ".join(texts)),
    )


def replacement(derivative: Derivative) -> entries.Function:
    entry = derivative.entry
    listed = ", ".join(f"[[maybe_unused]] {each}" for each in entries.native_parameters(entry))
    result = entries.composite_result(entry)
    line = f"{derivative.replacement};" if result == "void" else f"return {derivative.replacement};"
    return entries.Function(f"{result} {cpp.unique_name(entry.schema)}({listed})", (line,))


def _recording(overload: Overload, derivative: Derivative, again: str) -> list[str]:
    entry, schema = overload.entry, overload.schema
    tensors = [tensor.name for tensor in schema.tensors if tensor.name not in entry.shape_only]
    compares = entry.kind is Kind.POINTWISE and all(case.result == "bool" for case in entry.cases)
    if not entry.schema.tensors or not tensors:
        return []
    records = f"autograd::records({', '.join(tensors)})"
    scope = f"const autograd::CallScope scope({records}"
    target = cpp.unique_name(derivative.entry.schema)
    if derivative.rule is Rule.CONSTANT or (compares and overload.form is not Form.INPLACE):
        return [f"{scope}, /*records_inner_calls=*/false);"]
    if derivative.rule is Rule.COMPOSITE:
        return [f"{scope});"]
    if derivative.rule is Rule.GRADIENTS and overload.form is not Form.OUT:
        call = f"autograd::call_recorded(autograd::derivatives::{target}, {again})"
        return [f"if ({records}) [[unlikely]] return {call};"]
    owner = "autograd::replacements" if derivative.rule is Rule.REPLACEMENT else "ops"
    name = target if derivative.rule is Rule.REPLACEMENT else cpp.unique_name(entry.schema)
    call = f"{owner}::{name}({', '.join(entries.runner_arguments(overload))})"
    lines = entries.finishing(overload, call, delivers=overload.form is not Form.PLAIN)
    return [f"{scope});", f"if (scope) [[unlikely]] {{ {' '.join(lines)} }}"]


def preamble(overload: Overload, tables: Tables) -> list[str]:
    """Returns the lines of an entry point that come before its own work."""
    entry, schema = overload.entry, overload.schema
    derivative = tables.derivatives[entry.schema.full_name]
    function = cpp.unique_name(schema)
    names = [parameter.name for parameter in cpp.parameters(schema)]
    again = ", ".join([f"&{function}", *names])
    lines = []
    if has_options(schema) and [result.type.base for result in schema.results] == ["Tensor"]:
        plain = ("options.requires_grad(false)" if name == "options" else name for name in names)
        call = f"{function}({', '.join(plain)}).requires_grad_()"
        lines.append(f"if (options.requires_grad()) [[unlikely]] return {call};")
    precision = tables.precisions.get(entry.schema.full_name) if overload.form is Form.PLAIN else ""
    if precision or (entry.kind is not Kind.POINTWISE and "view" not in overload.tags):
        lines.append("const autograd::AutocastPause pause;")
    if precision:
        call = f"autograd::call_with_casts(autograd::Precision::k{precision.title()}, {again})"
        lines.append(f"if (pause.is_for_users_call()) [[unlikely]] return {call};")
    lines += _recording(overload, derivative, again)
    if derivative.rule is not Rule.CONSTANT or overload.form is not Form.PLAIN:
        lines += [f"autograd::note_write({argument.name});" for argument in schema.written]
    return lines
