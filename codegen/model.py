"""What an entry of native_functions.yaml means, and the overloads that it yields."""

from dataclasses import dataclass, replace
from enum import Enum

from .schema import Argument, Result, Schema, Type

DTYPES = (
    *("bool", "uint8", "int8", "int16", "int32", "int64"),
    *("float16", "bfloat16", "float32", "float64"),
)
DTYPE_GROUPS = {
    "all": DTYPES,
    "numeric": DTYPES[1:],
    "integer": DTYPES[1:6],
    "floating": DTYPES[6:],
}
# src/native/dispatch/operator_table.h says what each tag means.
ROUNDING_TAGS = ("selects", "bounded", "well_conditioned", "contraction", "discontinuous")
TAGS = (
    *("fresh", "view", "random", "reads_strides", "data_dependent", "synchronizes"),
    *("side_effects", "updates_running_stats"),
    *ROUNDING_TAGS,
)
OPTION_NAMES = ("dtype", "layout", "device", "pin_memory")


class Kind(Enum):
    COMPOSITE = "composite"  # A plain function over other operators, or a view.
    KERNEL = "kernel"  # A meta function, allocation, and a kernel for each device.
    POINTWISE = "pointwise"  # A formula.


class Form(Enum):
    PLAIN = "plain"
    INPLACE = "inplace"
    OUT = "out"


@dataclass(frozen=True)
class Case:
    """One formula of a pointwise operator, and the C++ condition under which it applies."""

    when: str
    floating: str
    integral: str
    result: str
    dtypes: tuple[str, ...]


@dataclass(frozen=True)
class Entry:
    line: int
    schema: Schema
    doc: str
    kind: Kind
    variants: frozenset[str]
    dtypes: tuple[str, ...]
    native: str  # A composite's function, or the stem of a kernel operator's meta function.
    dispatch: tuple[tuple[str, str], ...]
    cases: tuple[Case, ...]
    expected: str  # What to say when no case applies.
    operands: tuple[str, ...]  # The arguments that take part in type promotion.
    check: str
    flags: frozenset[str]
    out_name: str
    out_args: tuple[str, ...]
    out_alias: str  # The letter that annotates the first out tensor.
    inplace_name: str
    no_default: frozenset[str]
    may_be_undefined: frozenset[str]
    tags: frozenset[str]
    shape_only: frozenset[str]  # The tensors whose elements the operator does not read.
    alias_of: "Entry | None"
    functional_of: "Entry | None" = None  # The operator that this one runs on copies.


@dataclass(frozen=True)
class Overload:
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
        """The entry's tags, and those that follow from its kind and its schema."""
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
        """The overload that this one is another name for, or else itself."""
        target = self.entry.alias_of
        forms = overloads(target) if target else []
        return next((other for other in forms if other.form is self.form), self)


def has_options(schema: Schema) -> bool:
    """Whether the schema has the four arguments that C++ gathers in a TensorOptions."""
    names = ",".join(argument.name for argument in schema.arguments)
    return ",".join(OPTION_NAMES) in names


def overloads(entry: Entry) -> list[Overload]:
    if "internal" in entry.flags:
        return []
    variants = entry.variants
    found = [
        Overload(entry, Form.PLAIN, entry.schema, "function" in variants, "method" in variants)
    ]
    if "inplace" in variants:
        function, method = "function" in variants, "method" in variants
        found.append(Overload(entry, Form.INPLACE, _inplace_schema(entry), function, method))
    if "out" in variants:
        found.append(Overload(entry, Form.OUT, _out_schema(entry), True, False))
    return found


def functional_entry(source: Entry, full_name: str, out_name: str | None) -> Entry:
    """The form of `source` that writes to copies of its arguments, and returns them too."""
    schema = source.schema
    arguments = tuple(replace(a, type=replace(a.type, alias="")) for a in schema.arguments)
    written = [a.name for a in schema.arguments if a.type.written]
    tags = source.tags | {"fresh"}
    if schema.returns_arguments:
        results: tuple[Result, ...] = (Result(Type("Tensor")),)
        doc = f"Applies `{schema.name}` to a copy of {written[0]}, and returns the copy."
    else:
        results = (*schema.results, *(Result(Type("Tensor"), f"{name}_out") for name in written))
        doc = f"Runs `{schema.name}` on a copy of {' and '.join(written)}, which it also returns."
        tags -= set(ROUNDING_TAGS)  # They do not speak of these further results.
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
    name = f"__i{schema.name[2:]}" if schema.name.startswith("__") else f"{schema.name}_"
    arguments = (replace(schema.arguments[0], type=written), *schema.arguments[1:])
    return Schema(name, entry.inplace_name, arguments, (Result(written),))


def _out_schema(entry: Entry) -> Schema:
    schema = entry.schema
    dropped = OPTION_NAMES if has_options(schema) else ()
    kept = tuple(argument for argument in schema.arguments if argument.name not in dropped)
    types = [
        Type("Tensor", f"{chr(ord(entry.out_alias) + i)}!") for i in range(len(schema.results))
    ]
    outs = (Argument(n, t, None, True) for n, t in zip(entry.out_args, types, strict=True))
    names = ("" if "unnamed_out" in entry.flags else result.name for result in schema.results)
    results = (Result(t, name) for name, t in zip(names, types, strict=True))
    return Schema(schema.name, entry.out_name, (*kept, *outs), tuple(results))
