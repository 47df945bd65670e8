"""Models an entry of native_functions.yaml, and derives the overloads that it yields."""

from dataclasses import dataclass, replace
from enum import Enum

from .schema import Argument, Result, Schema, Type

_INTEGER = ("uint8", "int8", "int16", "int32", "int64")
_FLOATING = ("float16", "bfloat16", "float32", "float64")
_UNSIGNED = ("uint16", "uint32", "uint64")
_FLOAT8 = ("float8_e4m3fn", "float8_e5m2")
_COMPLEX = ("complex64", "complex128")
_REAL = ("bool", *_INTEGER, *_FLOATING, *_UNSIGNED, *_FLOAT8)
DTYPE_GROUPS = {
    "any": (*_REAL, *_COMPLEX),
    "real": _REAL,
    "all": ("bool", *_INTEGER, *_FLOATING),
    "numeric": (*_INTEGER, *_FLOATING),
    "integer": _INTEGER,
    "floating": _FLOATING,
    "unsigned": _UNSIGNED,
    "float8": _FLOAT8,
    "complex": _COMPLEX,
}
# A new dtype joins "any" but not "all", so that each entry that computes opts in to it.
DTYPES = DTYPE_GROUPS["any"]
# src/native/dispatch/operator_table.h says what each tag means.
ROUNDING_TAGS = ("selects", "bounded", "well_conditioned", "contraction", "discontinuous")
TAGS = (
    *("fresh", "view", "random", "reads_strides", "data_dependent", "synchronizes"),
    *("side_effects", "updates_running_stats"),
    *ROUNDING_TAGS,
)
OPTION_NAMES = ("dtype", "layout", "device", "pin_memory")


class Kind(Enum):
    COMPOSITE = "composite"  # It is a plain function over other operators, or a view.
    KERNEL = "kernel"  # It has a meta function, and kernels that fill the allocated results.
    POINTWISE = "pointwise"  # It is a formula.


class Form(Enum):
    PLAIN = "plain"
    INPLACE = "inplace"
    OUT = "out"


@dataclass(frozen=True)
class Case:
    """Holds one formula of a pointwise operator, and the C++ condition under which it applies."""

    when: str
    floating: str
    integral: str
    complex: str
    result: str
    dtypes: tuple[str, ...]


@dataclass(frozen=True)
class Entry:
    """Holds a validated entry. docs/adding-an-operator.md describes the keys behind its fields."""

    line: int
    schema: Schema
    doc: str
    kind: Kind
    variants: frozenset[str]
    dtypes: tuple[str, ...]
    native: str  # This names a composite's function, or is the stem of a meta function's name.
    dispatch: tuple[tuple[str, str], ...]
    cases: tuple[Case, ...]
    expected: str  # The error says this when no case applies.
    operands: tuple[str, ...]  # These arguments take part in type promotion.
    check: str
    flags: frozenset[str]
    out_name: str
    out_args: tuple[str, ...]
    out_alias: str  # This letter annotates the first out tensor.
    inplace_name: str
    no_default: frozenset[str]
    may_be_undefined: frozenset[str]
    tags: frozenset[str]
    shape_only: frozenset[str]  # The operator does not read these tensors' elements.
    alias_of: "Entry | None"
    functional_of: "Entry | None" = None  # This entry runs that one on copies.


@dataclass(frozen=True)
class Overload:
    """Is one form of an entry. `function` and `method` say how C++ can call it."""

    entry: Entry
    form: Form
    schema: Schema
    function: bool
    method: bool

    @property
    def outs(self) -> tuple[Argument, ...]:
        count = len(self.entry.out_args) if self.form is Form.OUT else 0
        return self.schema.arguments[len(self.schema.arguments) - count :]

    @property
    def tags(self) -> tuple[str, ...]:
        """Returns the entry's tags, and those that follow from its kind and its schema."""
        found = set(self.entry.tags)
        if self.entry.kind is not Kind.COMPOSITE:
            found.add("fresh")
        if any(result.type.alias for result in self.schema.results):
            found.add("view")
        if self.schema.returns_arguments:
            found -= {"fresh", "view"}
        return tuple(tag for tag in TAGS if tag in found)

    @property
    def canonical(self) -> "Overload":
        """Returns the overload that this one is another name for, or else this one."""
        target = self.entry.alias_of
        forms = overloads(target) if target else []
        return next((other for other in forms if other.form is self.form), self)


def dtypes_of(entry: Entry) -> tuple[str, ...]:
    if entry.kind is not Kind.POINTWISE:
        return entry.dtypes
    return tuple(name for name in DTYPES if any(name in case.dtypes for case in entry.cases))


def has_complex(dtypes: tuple[str, ...]) -> bool:
    return not set(_COMPLEX).isdisjoint(dtypes)


def has_options(schema: Schema) -> bool:
    """Whether the schema has the four arguments that C++ gathers in a TensorOptions."""
    names = ",".join(argument.name for argument in schema.arguments)
    return ",".join(OPTION_NAMES) in names


def overloads(entry: Entry) -> list[Overload]:
    """Returns the plain form, and then any in-place and out forms."""
    if "internal" in entry.flags:
        return []
    variants = entry.variants
    function, method = "function" in variants, "method" in variants
    found = [Overload(entry, Form.PLAIN, entry.schema, function, method)]
    if "inplace" in variants:
        found.append(Overload(entry, Form.INPLACE, _inplace_schema(entry), function, method))
    if "out" in variants:
        found.append(Overload(entry, Form.OUT, _out_schema(entry), function=True, method=False))
    return found


def functional_entry(source: Entry, full_name: str, out_name: str | None) -> Entry:
    """Returns the form of `source` that writes to copies of its arguments, and returns them."""
    schema = source.schema
    arguments = tuple(replace(a, type=replace(a.type, alias="")) for a in schema.arguments)
    written = [argument.name for argument in schema.written]
    tags = source.tags | {"fresh"}
    if schema.returns_arguments:
        results: tuple[Result, ...] = (Result(Type("Tensor")),)
        doc = f"Applies `{schema.name}` to a copy of {written[0]}, and returns the copy."
    else:
        results = (*schema.results, *(Result(Type("Tensor"), f"{name}_out") for name in written))
        doc = f"Runs `{schema.name}` on a copy of {' and '.join(written)}, which it also returns."
        tags -= set(ROUNDING_TAGS)  # These tags do not describe the extra results.
    name, _, overload = full_name.partition(".")
    return replace(
        source,
        schema=Schema(name, overload, arguments, results),
        doc=doc,
        variants=frozenset(["function"] if out_name is None else ["function", "out"]),
        out_name=out_name or "",
        out_args=("out",),
        tags=tags,
        functional_of=source,
    )


def _inplace_schema(entry: Entry) -> Schema:
    schema = entry.schema
    written = Type("Tensor", "a!")
    # Python's special names have their own in-place spelling: __and__ becomes __iand__.
    name = f"__i{schema.name[2:]}" if schema.name.startswith("__") else f"{schema.name}_"
    arguments = (replace(schema.arguments[0], type=written), *schema.arguments[1:])
    return Schema(name, entry.inplace_name, arguments, (Result(written),))


def _out_schema(entry: Entry) -> Schema:
    schema = entry.schema
    dropped = OPTION_NAMES if has_options(schema) else ()
    kept = tuple(argument for argument in schema.arguments if argument.name not in dropped)
    if schema.results[0].type.is_list:  # The out form of a list returns nothing.
        listed = replace(schema.results[0].type, alias=f"{entry.out_alias}!")
        out = Argument(entry.out_args[0], listed, keyword_only=True)
        return Schema(schema.name, entry.out_name, (*kept, out), ())
    outs, results = [], []
    for index, (name, result) in enumerate(zip(entry.out_args, schema.results, strict=True)):
        letter = chr(ord(entry.out_alias) + index)
        written = Type("Tensor", f"{letter}!")
        outs.append(Argument(name, written, keyword_only=True))
        results.append(Result(written, "" if "unnamed_out" in entry.flags else result.name))
    return Schema(schema.name, entry.out_name, (*kept, *outs), tuple(results))
