"""The C++ of a plug-in, which uses the public API alone. docs/plugins.md describes it."""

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
    parameters: list[tuple[str, bool, bool, str]]  # As in api.Row.
    boxed_call: str


def _problem(entry: Entry) -> str | None:
    if entry.kind is Kind.POINTWISE:
        return "a plug-in has no formulas; give it a 'dispatch', or write a composite"
    if entry.tags or entry.shape_only or entry.alias_of:
        return "a plug-in has no 'tags', 'shape_only' or 'alias_of'"
    if entry.functional_of:
        return "a plug-in has no 'autogen'"
    if entry.variants != {"function"}:
        return "a plug-in's only variant is 'function'"
    if dict(entry.dispatch).keys() & {"cuDNN"}:
        return "a plug-in's 'dispatch' takes All, CPU, or CPU and CUDA"
    if any(p.type.startswith("std::array") for p in cpp.parameters(entry.schema)):
        return "a plug-in cannot take a list of bools"
    if entry.kind is Kind.KERNEL and not any(
        a.type.base == "Tensor" for a in entry.schema.arguments
    ):
        return "a kernel takes its device from a tensor argument; without one, write a composite"
    return None


def _checks(entry: Entry) -> list[str]:
    lines = ["::tenon::extension::Call tenon_call;"]
    tensors = [a for a in entry.schema.arguments if a.type.base == "Tensor"]
    for tensor in tensors if "mixed_devices" not in entry.flags else tensors[:1]:
        optional = tensor.type.optional or tensor.type.optional_items
        lines.append(f'tenon_call.add{"_optional" * optional}("{tensor.name}", {tensor.name});')
    # The group "all" is checked too, since the plug-in may meet the dtypes of a later release.
    if tensors and cpp.value_type(tensors[0].type) == "Tensor":
        allowed = ", ".join(f"::tenon::{cpp.DTYPE_CONSTANTS[name]}" for name in entry.dtypes)
        lines.append(
            f'tenon_call.check_dtype("{tensors[0].name}", {tensors[0].name}, {{{allowed}}});'
        )
    return lines


def _body(entry: Entry) -> list[str]:
    schema = entry.schema
    arguments = [
        f"{p.name}.value_or(Tensor())" if entries.is_optional_tensor(p) else p.name
        for p in cpp.parameters(schema)
    ]
    call = f"native::{entry.native}{'_meta' * (entry.kind is Kind.KERNEL)}({', '.join(arguments)})"
    if schema.returns_arguments:
        written = [f"const_cast<Tensor&>({a.name})" for a in schema.arguments if a.type.written]
        result = written[0] if len(written) == 1 else f"{{{', '.join(written)}}}"
        return [*_checks(entry), f"{call};", f"return {result};"]
    if entry.kind is Kind.COMPOSITE:
        return [*_checks(entry), f"return {call};"]
    outs = [f"tenon_out{i}" for i in range(len(schema.results))]
    lines = [*_checks(entry), f"const auto tenon_specs = {call};"]
    for i, out in enumerate(outs):
        lines.append(
            f"Tensor {out} = tenon_call.allocate(tenon_specs{f'[{i}]' * (len(outs) > 1)});"
        )
    kernels = {
        key: f"native::{name}({', '.join(arguments + outs)});" for key, name in entry.dispatch
    }
    on_cuda = kernels.get("CUDA", 'throw ::tenon::Error("there is no CUDA kernel");')
    run = kernels.get("All") or f"if (tenon_call.device().is_cpu()) {kernels['CPU']} else {on_cuda}"
    result = outs[0] if len(outs) == 1 else f"{{{', '.join(outs)}}}"
    return [*lines, f"if (tenon_call.begin()) {{ {run} }}", f"return {result};"]


def _operator(entry: Entry, namespace: str) -> Operator:
    [overload] = overloads(entry)
    schema, listed = entry.schema, cpp.parameters(entry.schema)
    start = f"{cpp.result_type(schema)} {schema.name}"
    pointer = f"{cpp.result_type(schema)} (*)({', '.join(p.type for p in listed)})"
    values = ", ".join(f"arguments.get<{cpp.stored_type(p)}>({p.position})" for p in listed)
    return Operator(
        entry,
        api.comment(overload),
        f"{start}({cpp.declared(listed, entry.no_default)})",
        f"{start}({', '.join(map(str, listed))})",
        _body(entry),
        [(a.name, a.keyword_only, a.type.written, api.boxed_default(a)) for a in schema.arguments],
        f"static_cast<{pointer}>(::{namespace}::{schema.name})({values})",
    )


def generated_files(
    path: Path, namespace: str, version: str, embedded: list[Path]
) -> dict[str, str]:
    """The text of each file, by its path under the output folder."""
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
        "sources": [
            (re.sub(r"^(?=\d)|\W", "_", file.name, flags=re.ASCII), file.read_text("utf-8-sig"))
            for file in embedded
        ],
    }
    return {
        f"include/{namespace}/operators.h": render("plugin_operators.h", **values),
        f"private/{namespace}/native.h": render("plugin_native.h", **values),
        "operators.cpp": render("plugin_operators.cpp", **values),
    }
