"""Spells the types, defaults and names of schemas in C++."""

import re
from dataclasses import dataclass

from .model import OPTION_NAMES, Form, Overload, has_options
from .schema import Argument, EntryError, Schema, Type

_VALUE_TYPES = {
    "Tensor": "Tensor",
    "Scalar": "Scalar",
    "Generator": "Generator",
    "int": "int64_t",
    "SymInt": "int64_t",
    "float": "double",
    "bool": "bool",
    "SymBool": "bool",
    "str": "std::string_view",
    **{name: name for name in ("ScalarType", "Layout", "Device", "MemoryFormat")},
}
_NAMED_DEFAULTS = {
    ("bool", "True"): "true",
    ("bool", "False"): "false",
    ("MemoryFormat", "contiguous_format"): "MemoryFormat::Contiguous",
    ("ScalarType", "long"): "kLong",
    ("int", "Mean"): "1",
}
DTYPE_CONSTANTS = {
    **{"bool": "kBool", "uint8": "kByte", "int8": "kChar", "int16": "kShort", "int32": "kInt"},
    **{"int64": "kLong", "float16": "kHalf", "bfloat16": "kBFloat16"},
    **{"float32": "kFloat", "float64": "kDouble"},
    **{"uint16": "kUInt16", "uint32": "kUInt32", "uint64": "kUInt64"},
    **{"float8_e4m3fn": "kFloat8_e4m3fn", "float8_e5m2": "kFloat8_e5m2"},
    **{"complex64": "kComplexFloat", "complex128": "kComplexDouble"},
}


@dataclass(frozen=True)
class Parameter:
    """Is a C++ parameter. It stands for one argument, or for the four that make a TensorOptions."""

    name: str
    type: str
    default: str | None
    position: int  # This is the index of its first argument in the schema.
    argument: Argument | None

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


def value_type(kind: Type) -> str:
    """Returns the C++ type without `const&`."""
    text = _VALUE_TYPES[kind.base]
    if kind.is_list:
        if kind.base == "bool" and kind.length:
            return f"std::array<bool, {kind.length}>"
        if text not in ("int64_t", "double", "Tensor", "Scalar"):
            raise EntryError(f"lists of {kind.base} are not supported")
        item = f"std::optional<{text}>" if kind.optional_items else text
        text = f"OptionalArrayRef<{item}>" if kind.optional else f"ArrayRef<{item}>"
        text = text.replace("ArrayRef<int64_t>", "IntArrayRef")
        return text.replace("ArrayRef<Tensor>", "TensorList")
    return f"std::optional<{text}>" if kind.optional else text


def parameter_type(kind: Type) -> str:
    by_reference = kind.base in ("Tensor", "Scalar", "Generator") and not kind.is_list
    return f"const {value_type(kind)}&" if by_reference else value_type(kind)


def stored_type(parameter: Parameter) -> str:
    return parameter.type.removeprefix("const ").removesuffix("&")


def unboxed(parameter: Parameter) -> str:
    """Returns the C++ that reads this parameter from the boxed `arguments`."""
    return f"arguments.get<{stored_type(parameter)}>({parameter.position})"


def default_value(argument: Argument) -> str | None:
    kind, text = argument.type, argument.default
    if text is None:
        return None
    if text == "None" and kind.optional:
        return "std::nullopt"
    if (kind.base, text) in _NAMED_DEFAULTS:
        return _NAMED_DEFAULTS[kind.base, text]
    if kind.base == "str" and re.fullmatch(r"""(["'])\w*\1""", text):
        return f'"{text[1:-1]}"'
    if kind.is_list and re.fullmatch(r"\[[-\d, ]*\]", text):
        return f"{{{text[1:-1]}}}"
    number = r"-?\d+" if kind.base in ("int", "SymInt") else r"-?\d+(\.\d*)?(e-?\d+)?"
    if kind.base in ("int", "SymInt", "float", "Scalar") and re.fullmatch(number, text):
        return text
    raise EntryError(f"'{text}' is no default for '{kind} {argument.name}'")


def parameters(schema: Schema) -> list[Parameter]:
    """Returns the C++ parameters in the schema's order."""
    gathered = OPTION_NAMES if has_options(schema) else ()
    found = []
    for position, argument in enumerate(schema.arguments):
        if argument.name not in gathered:
            kind = parameter_type(argument.type)
            found.append(
                Parameter(argument.name, kind, default_value(argument), position, argument)
            )
        elif argument.name == "dtype":
            found.append(Parameter("options", "TensorOptions", "{}", position, None))
    return found


def public_parameters(overload: Overload) -> list[Parameter]:
    """Returns the C++ parameters in ATen's order, which has the out tensors first."""
    found = parameters(overload.schema)
    split = len(found) - len(overload.outs)
    return found[split:] + found[:split]


def declared(listed: list[Parameter], no_default: frozenset[str]) -> str:
    """Returns a parameter list with its trailing defaults, which are the only ones C++ allows."""
    words: list[str] = []
    trailing = True
    for parameter in reversed(listed):
        trailing = trailing and parameter.default is not None and parameter.name not in no_default
        words.append(f"{parameter} = {parameter.default}" if trailing else str(parameter))
    return ", ".join(reversed(words))


def result_type(schema: Schema) -> str:
    types = []
    for result in schema.results:
        if result.type.optional or result.type.base in ("str", "Generator"):
            raise EntryError(f"a result cannot be '{result.type}'")
        text = _VALUE_TYPES[result.type.base] + ("&" if result.type.written else "")
        types.append(f"std::vector<{text}>" if result.type.is_list else text)
    if len(types) > 1:
        return f"std::tuple<{', '.join(types)}>"
    return types[0] if types else "void"


def function_pointer_type(schema: Schema) -> str:
    types = ", ".join(parameter.type for parameter in parameters(schema))
    return f"{result_type(schema)} (*)({types})"


def returned(values: list[str]) -> str:
    """Returns the operand of a `return` statement, which is one value or a braced tuple."""
    listed = ", ".join(values)
    return listed if len(values) == 1 else f"{{{listed}}}"


def public_name(overload: Overload) -> str:
    return overload.schema.name + ("_out" if overload.form is Form.OUT else "")


def unique_name(schema: Schema) -> str:
    """Returns an identifier that no other overload has."""
    return f"{schema.identifier}_{schema.overload or 'default'}"


def enumerator(schema: Schema) -> str:
    """Returns the overload's name in the enum `Op`."""
    return schema.full_name.replace("::", "_").replace(".", "_")


def dtype_set(dtypes: tuple[str, ...]) -> str:
    return f"dtype_set({', '.join(DTYPE_CONSTANTS[name] for name in dtypes)})"


def check_expressible(overload: Overload) -> None:
    """Raises EntryError for a type or a default that C++ has no spelling for."""
    parameters(overload.schema)
    result_type(overload.schema)
