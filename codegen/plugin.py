"""Writes the C++ of a plug-in, which uses the public API alone. docs/plugins.md describes it."""

import re
from dataclasses import dataclass
from pathlib import Path

from . import api, cpp, entries
from .model import Entry, Kind, overloads
from .output import render
from .reader import FileError, read_entries

_RESERVED = ("aten", "higher_order", "std", "tenon")


@dataclass(frozen=True)
class Operator:
    entry: Entry
    comment: tuple[str, ...]
    declaration: str
    definition: str
    body: list[str]
    parameters: tuple[api.BoxedArgument, ...]
    boxed_call: str


def _problem(entry: Entry) -> str | None:
    """Says why a plug-in cannot have this entry, or returns None if it can."""
    if entry.kind is Kind.POINTWISE:
        return "a plug-in has no formulas; give it a 'dispatch', or write a composite"
    if entry.tags or entry.shape_only or entry.alias_of:
        return "a plug-in has no 'tags', 'shape_only' or 'alias_of'"
    if entry.schema.namespace:
        return "a plug-in's operators all have its own namespace, so a schema names none"
    if entry.functional_of:
        return "a plug-in has no 'autogen'"
    if entry.variants != {"function"}:
        return "a plug-in's only variant is 'function'"
    if "cuDNN" in dict(entry.dispatch):
        return "a plug-in's 'dispatch' takes All, CPU, or CPU and CUDA"
    if any(p.type.startswith("std::array") for p in cpp.parameters(entry.schema)):
        return "a plug-in cannot take a list of bools"
    if entry.kind is Kind.KERNEL and not entry.schema.tensors:
        return "a kernel takes its device from a tensor argument; without one, write a composite"
    return None


def _checks(entry: Entry) -> list[str]:
    lines = ["::tenon::extension::Call tenon_call;"]
    tensors = entry.schema.tensors
    # With mixed devices, the first tensor alone decides the device of the call.
    on_one_device = tensors[:1] if "mixed_devices" in entry.flags else tensors
    for tensor in on_one_device:
        add = "add_optional" if tensor.type.optional or tensor.type.optional_items else "add"
        lines.append(f'tenon_call.{add}("{tensor.name}", {tensor.name});')
    # The group "all" is checked too, since the plug-in may meet the dtypes of a later release.
    if tensors and cpp.value_type(tensors[0].type) == "Tensor":
        allowed = ", ".join(f"::tenon::{cpp.DTYPE_CONSTANTS[name]}" for name in entry.dtypes)
        lines.append(
            f'tenon_call.check_dtype("{tensors[0].name}", {tensors[0].name}, {{{allowed}}});'
        )
    return lines


def _kernel_body(entry: Entry, arguments: list[str]) -> list[str]:
    """Returns the lines that call the meta function, allocate the results and run a kernel."""
    outs = [f"tenon_out{index}" for index in range(len(entry.schema.results))]
    lines = [f"const auto tenon_specs = native::{entry.native}_meta({', '.join(arguments)});"]
    for index, out in enumerate(outs):
        spec = f"tenon_specs[{index}]" if len(outs) > 1 else "tenon_specs"
        lines.append(f"Tensor {out} = tenon_call.allocate({spec});")
    listed = ", ".join(arguments + outs)
    calls = {key: f"native::{name}({listed});" for key, name in entry.dispatch}
    if "All" in calls:
        run = calls["All"]
    else:
        on_cuda = calls.get("CUDA", 'throw ::tenon::Error("there is no CUDA kernel");')
        run = f"if (tenon_call.device().is_cpu()) {calls['CPU']} else {on_cuda}"
    lines.append(f"if (tenon_call.begin()) {{ const ::tenon::NoGradGuard tenon_no_grad; {run} }}")
    marking = (
        f'::tenon::extension::mark_without_gradient("{entry.schema.name}", {{{", ".join(outs)}}}'
    )
    for tensor in entry.schema.tensors:
        is_plain = not tensor.type.optional and not tensor.type.optional_items
        lines.append(
            f"{marking}, {f'::tenon::TensorList({tensor.name})' if is_plain else tensor.name});"
        )
    return [*lines, f"return {cpp.returned(outs)};"]


def _body(entry: Entry) -> list[str]:
    """Returns the lines that follow the checks."""
    schema = entry.schema
    arguments = [
        f"{p.name}.value_or(Tensor())" if entries.is_optional_tensor(p) else p.name
        for p in cpp.parameters(schema)
    ]
    if entry.kind is Kind.KERNEL:
        return _kernel_body(entry, arguments)
    call = f"native::{entry.native}({', '.join(arguments)})"
    if not schema.returns_arguments:
        return [f"return {call};"]
    written = [f"const_cast<Tensor&>({argument.name})" for argument in schema.written]
    return [f"{call};", f"return {cpp.returned(written)};"]


def _operator(entry: Entry, namespace: str) -> Operator:
    [overload] = overloads(entry)
    schema, listed = entry.schema, cpp.parameters(entry.schema)
    start = f"{cpp.result_type(schema)} {schema.name}"
    # The cast chooses among C++ overloads that share the operator's name.
    function = f"static_cast<{cpp.function_pointer_type(schema)}>(::{namespace}::{schema.name})"
    return Operator(
        entry=entry,
        comment=api.comment(overload),
        declaration=f"{start}({cpp.declared(listed, entry.no_default)})",
        definition=f"{start}({', '.join(map(str, listed))})",
        body=[*_checks(entry), *_body(entry)],
        parameters=api.boxed_arguments(schema),
        boxed_call=f"{function}({', '.join(map(cpp.unboxed, listed))})",
    )


def _identifier(file_name: str) -> str:
    """Turns a file's name into a C++ identifier, such as snake_cu for snake.cu."""
    return re.sub(r"^(?=\d)|\W", "_", file_name, flags=re.ASCII)


def generated_files(
    path: Path, namespace: str, version: str, embedded: list[Path]
) -> dict[str, str]:
    """Returns the text of each file, by its path under the output folder."""
    if not re.fullmatch(r"[A-Za-z]\w*", namespace, re.ASCII) or namespace in _RESERVED:
        raise FileError(
            f"expected a namespace that is an identifier other than {', '.join(_RESERVED)}, "
            f"got '{namespace}'"
        )
    listed = read_entries(path)
    if not listed:
        raise FileError(f"{path}:1: expected at least one entry")
    for entry in listed:
        if problem := _problem(entry):
            raise FileError(f"{path}:{entry.line}: {problem}")
    values = {
        "namespace": namespace,
        "version": version.split("."),
        "operators": [_operator(entry, namespace) for entry in listed],
        "declarations": dict.fromkeys(d for e in listed for d in entries.native_declarations(e)),
        "sources": [(_identifier(file.name), file.read_text("utf-8-sig")) for file in embedded],
    }
    return {
        f"include/{namespace}/operators.h": render("plugin_operators.h", **values),
        f"private/{namespace}/native.h": render("plugin_native.h", **values),
        "operators.cpp": render("plugin_operators.cpp", **values),
    }
