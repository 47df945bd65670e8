"""Writes the C++ between a public function and the hand-written code behind it."""

from collections.abc import Sequence
from dataclasses import dataclass

from . import cpp, formulas
from .model import DTYPES, Entry, Form, Kind, Overload, has_complex, has_options


@dataclass(frozen=True)
class Function:
    signature: str
    body: tuple[str, ...]


def is_optional_tensor(parameter: cpp.Parameter) -> bool:
    return parameter.type == "const std::optional<Tensor>&"


def native_parameters(entry: Entry) -> list[str]:
    """Returns the parameters of hand-written code, which sees an absent tensor as undefined."""
    return [
        f"const Tensor& {p.name}" if is_optional_tensor(p) else str(p)
        for p in cpp.parameters(entry.schema)
    ]


def _native_arguments(entry: Entry) -> list[str]:
    return [p.name for p in cpp.parameters(entry.schema)]


def composite_result(entry: Entry) -> str:
    return "void" if entry.schema.returns_arguments else cpp.result_type(entry.schema)


def _kernel_signature(entry: Entry, name: str) -> str:
    count = len(entry.schema.results)
    outs = ["const Tensor& out"] if count == 1 else [f"const Tensor& out{i}" for i in range(count)]
    return f"void {name}({', '.join(native_parameters(entry) + outs)})"


def native_declarations(entry: Entry) -> list[str]:
    """Returns the functions that somebody has to write for this entry."""
    listed = ", ".join(native_parameters(entry))
    if entry.functional_of:
        return []
    if entry.kind is Kind.COMPOSITE:
        return [f"{composite_result(entry)} {entry.native}({listed})"]
    if entry.kind is Kind.POINTWISE:
        return [f"void {entry.check}({listed})"] if entry.check else []
    count = len(entry.schema.results)
    specs = "TensorSpec" if count == 1 else f"std::array<TensorSpec, {count}>"
    kernels = [_kernel_signature(entry, name) for _, name in entry.dispatch]
    return [f"{specs} {entry.native}_meta({listed})", *kernels]


def cuda_kernels(entry: Entry) -> list[str]:
    """Returns the kernels that a build without CUDA needs stubs for."""
    return [_kernel_signature(entry, name) for key, name in entry.dispatch if key == "CUDA"]


def _device_rule(entry: Entry) -> str:
    if "mixed_devices" in entry.flags:
        return "kAny"
    return "kSameOrHostScalar" if entry.kind is Kind.COMPOSITE else "kSame"


def _checks(entry: Entry) -> list[str]:
    """Returns the lines that check the tensors, and leave their device in `devices`."""
    tensors = entry.schema.tensors
    rules = _device_rule(entry) + ("" if has_complex(entry.dtypes) else ", DeviceCheck::kReal")
    lines = [f"DeviceCheck devices(DeviceCheck::{rules});"] if tensors else []
    for tensor in tensors:
        optional = tensor.type.optional or tensor.name in entry.may_be_undefined
        add = "add_optional" if optional else "add"
        lines.append(f'devices.{add}("{tensor.name}", {tensor.name});')
    if tensors and entry.dtypes != DTYPES and not tensors[0].type.is_list:
        first = tensors[0].name
        lines.append(f'check_dtype("{first}", {first}, {cpp.dtype_set(entry.dtypes)});')
    return lines


def _functional_body(source: Entry) -> list[str]:
    """Returns the lines that call `source` on copies of what it writes, and return the copies."""
    copies = {argument.name: f"{argument.name}_out" for argument in source.schema.written}
    lines = [f"Tensor {copy} = {name}.clone();" for name, copy in copies.items()]
    arguments = ", ".join(copies.get(name, name) for name in _native_arguments(source))
    call = f"native::{source.native}({arguments})"
    listed = ", ".join(copies.values())
    if source.schema.returns_arguments:
        return [*lines, f"{call};", f"return {listed};"]
    results = call if len(source.schema.results) > 1 else f"std::tuple({call})"
    return [*lines, f"return std::tuple_cat({results}, std::tie({listed}));"]


def _composite_body(entry: Entry) -> list[str]:
    if entry.functional_of:
        return [*_checks(entry), *_functional_body(entry.functional_of)]
    call = f"native::{entry.native}({', '.join(_native_arguments(entry))})"
    return [*_checks(entry), f"return {call};"]


def _no_case_failure(entry: Entry) -> str:
    """Returns the line that throws when no case applies. It quotes each string argument."""
    message = "expected " + entry.expected.replace('"', r"\"")
    values = ""
    for argument in entry.schema.arguments:
        if argument.type.base == "str":
            message += r", got \"{}\""
            values += f", {argument.name}"
            if argument.type.optional:
                values += '.value_or("")'
    return f'fail("{message}"{values});'


def _pointwise_body(entry: Entry) -> list[str]:
    lines = [f"{entry.check}({', '.join(_native_arguments(entry))});"] if entry.check else []
    operands = ", ".join(
        f"Operand::optional({a.name})" if a.type.optional else a.name
        for a in formulas.inputs(entry)
    )
    for case in entry.cases:
        formula = f"formulas::{formulas.formula_name(entry, case)}"
        call = f"return run_pointwise({formula}, {{{operands}}}, given);"
        lines.append(f"if ({case.when}) {call}" if case.when else call)
    if entry.cases[-1].when:
        lines.append(_no_case_failure(entry))
    return lines


def _kernel_body(entry: Entry) -> list[str]:
    count = len(entry.schema.results)
    arguments = _native_arguments(entry)
    tensors = [tensor.name for tensor in entry.schema.tensors]
    if "updates_self" in entry.flags:
        tensors[0] = f"Inputs::updated({tensors[0]})"

    outputs = [f"outputs[{index}]" for index in range(count)]
    calls = {key: f"{name}({', '.join(arguments + outputs)});" for key, name in entry.dispatch}

    lines = _checks(entry)
    if "cuDNN" in calls:
        lines.append("check_cudnn_device(devices);")
    lines += [
        f"Outputs<{count}> outputs({{{entry.native}_meta({', '.join(arguments)})}}, "
        f"devices.device(), given, {{{', '.join(tensors)}}});",
        "if (outputs.has_work()) {",
        "  const DeviceGuard guard(devices.device());",
    ]
    if "CPU" in calls:
        on_cuda = calls.get("CUDA", 'fail("there is no CUDA kernel");')
        lines += [f"  if (devices.device().is_cpu()) {calls['CPU']}", f"  else {on_cuda}"]
    else:
        [only_call] = calls.values()
        lines.append(f"  {only_call}")
    return [*lines, "}", "return outputs.finish();"]


def runner(entry: Entry) -> Function:
    """Returns the function that an entry's plain, in-place and out forms share."""
    listed = native_parameters(entry)
    name = f"run_{cpp.unique_name(entry.schema)}"
    if entry.kind is Kind.COMPOSITE:
        signature = f"{composite_result(entry)} {name}({', '.join(listed)})"
        return Function(signature, tuple(_composite_body(entry)))
    listed.append("const Destination* given")
    body = _pointwise_body(entry) if entry.kind is Kind.POINTWISE else _kernel_body(entry)
    return Function(f"{cpp.result_type(entry.schema)} {name}({', '.join(listed)})", tuple(body))


def runner_arguments(overload: Overload) -> list[str]:
    """Returns what a form passes to its runner. An out form takes its options from `out`."""
    words = []
    for parameter in cpp.parameters(overload.entry.schema):
        word = parameter.name
        if is_optional_tensor(parameter):
            word = f"or_undefined({word})"
        elif overload.form is Form.OUT and has_options(overload.entry.schema) and word == "options":
            word = f"{overload.outs[0].name}.options()"
        elif overload.form is Form.OUT and str(parameter) == "std::optional<ScalarType> dtype":
            implied = f"{overload.outs[0].name}.scalar_type()"
            if "real_result" in overload.entry.flags:
                implied = f"self.is_complex() ? toComplexType({implied}) : {implied}"
            word = f"dtype.value_or({implied})"
        words.append(word)
    return words


def _destinations(overload: Overload) -> list[str]:
    """Returns a C++ Destination for each tensor that an in-place or out form fills."""
    entry = overload.entry
    mode = "kInPlace" if overload.form is Form.INPLACE else "kOut"
    casts_by_default = entry.kind is Kind.POINTWISE and "exact_out" not in entry.flags
    casts = "true" if casts_by_default or "casts_out" in entry.flags else "false"
    targets = overload.outs or overload.schema.arguments[:1]
    return [f'{{{a.name}, "{a.name}", Destination::{mode}, {casts}}}' for a in targets]


def finishing(overload: Overload, call: str, delivers: bool) -> list[str]:
    """Returns the lines that make `call`, and return what the overload does."""
    schema = overload.schema
    if delivers:
        call = f"deliver({call}, given)"
    if not schema.returns_arguments:
        return [f"return {call};"]
    returned = [result.type for result in schema.results]
    written = [f"const_cast<Tensor&>({a.name})" for a in schema.arguments if a.type in returned]
    return [f"{call};", f"return {cpp.returned(written)};"]


def entry_point(overload: Overload, preamble: Sequence[str] = ()) -> Function:
    """Returns `ops::name`, whose body the template wraps to add the operator's name to errors."""
    entry, schema = overload.entry, overload.schema
    arguments = runner_arguments(overload)
    lines = []
    if overload.outs and overload.outs[0].type.is_list:
        lines.append(f"const TensorList given = {overload.outs[0].name};")
    elif overload.form is not Form.PLAIN:
        lines.append(f"const Destination given[] = {{{', '.join(_destinations(overload))}}};")
    if entry.kind is not Kind.COMPOSITE:
        arguments.append("nullptr" if overload.form is Form.PLAIN else "given")
    call = f"run_{cpp.unique_name(entry.schema)}({', '.join(arguments)})"
    delivers = entry.kind is Kind.COMPOSITE and overload.form is not Form.PLAIN
    lines += [*preamble, *finishing(overload, call, delivers)]
    listed = ", ".join(map(str, cpp.parameters(schema)))
    return Function(f"{cpp.result_type(schema)} {cpp.unique_name(schema)}({listed})", tuple(lines))
