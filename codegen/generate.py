"""Renders every file that native_functions.yaml yields."""

from . import api, cpp, documents, entries, formulas, gradients, python_functions
from .derivatives import Rule, Tables
from .model import DTYPE_GROUPS, DTYPES, Entry, overloads
from .output import render

# The entry points are spread over this many files, which compile in parallel.
# cmake/Generate.cmake lists the same number of files.
SHARDS = 4


def _unique(items: list[str]) -> list[str]:
    return list(dict.fromkeys(items))


def reference(listed: list[Entry]) -> str:
    """Returns the text of docs/operators.md."""
    public = [entry for entry in listed if overloads(entry)]
    public.sort(key=lambda entry: entry.schema.name.strip("_"))
    rows = [(entry, documents.dtypes_in_words(entry), overloads(entry)) for entry in public]
    return render("operators.md", rows=rows)


def _gradient_files(listed: list[Entry], tables: Tables) -> dict[str, str]:
    own = [tables.derivatives[entry.schema.full_name] for entry in listed if overloads(entry)]
    own = list({id(each.entry): each for each in own if each.entry.schema.tensors}.values())
    found = [gradients.table(each) for each in own if each.rule is Rule.GRADIENTS]
    replacements = [gradients.replacement(each) for each in own if each.rule is Rule.REPLACEMENT]
    bodies = list(dict.fromkeys(formula.lines for table in found for formula in table.formulas))
    return {
        f"autograd/{name}": render(name, tables=found, replacements=replacements, bodies=bodies)
        for name in ("derivatives.h", "derivatives.cpp")
    }


def generated_files(listed: list[Entry], tables: Tables) -> dict[str, str]:
    """Returns the text of each file, by its path under the output folder."""
    every = [overload for entry in listed for overload in overloads(entry)]
    every_formula = formulas.formulas(listed)
    bodies = list(dict.fromkeys(formula.body for formula in every_formula))
    rows = api.rows(every)
    files = {
        "include/tenon/functions.h": render("functions.h", functions=api.functions(every)),
        "include/tenon/tensor_methods.inc": render(
            "tensor_methods.inc", methods=api.methods(every)
        ),
        "native/declarations.h": render(
            "declarations.h",
            declarations=_unique([d for e in listed for d in entries.native_declarations(e)]),
        ),
        "native/cuda_stubs.cpp": render(
            "cuda_stubs.cpp", kernels=_unique([k for e in listed for k in entries.cuda_kernels(e)])
        ),
        "native/dtype_checks.cpp": render(
            "dtype_checks.cpp",
            constants={name: cpp.DTYPE_CONSTANTS[name] for name in DTYPES},
            groups={group: cpp.dtype_set(members) for group, members in DTYPE_GROUPS.items()},
        ),
        "native/formulas.h": render("formulas.h", formulas=every_formula),
        "native/formulas.cpp": render("formulas.cpp", formulas=every_formula, bodies=bodies),
        "native/cpu/formula_bodies.inc": render(
            "formula_bodies.inc",
            bodies=bodies,
            for_bools={formula.body for formula in every_formula if formula.takes_bools},
        ),
        "native/operator_ids.h": render("operator_ids.h", rows=rows),
        "native/operator_table.cpp": render(
            "operator_table.cpp",
            rows=rows,
            entry_points=[entries.entry_point(overload) for overload in every],
            unboxers=_unique([row.unboxer for row in rows]),
            defaults=_unique([a.default for row in rows for a in row.arguments if a.default]),
        ),
        "include/tenon/compatibility/namespaces.h": render(
            "namespaces.h", namespaces=api.namespaces(every)
        ),
        "Declarations.yaml": documents.declarations(every),
        "ops.pyi": render("ops.pyi", operators=documents.python_stubs(every)),
        "functions.pyi": render(
            "functions.pyi",
            functions=python_functions.stubs(every, as_methods=False),
            methods=python_functions.stubs(every, as_methods=True),
        ),
        "signatures.json": python_functions.signatures(every),
    }
    for shard in range(SHARDS):
        part = [entry for entry in listed[shard::SHARDS] if overloads(entry)]
        forms = [overload for entry in part for overload in overloads(entry)]
        files[f"native/entries_{shard}.cpp"] = render(
            "entries.cpp",
            runners=[entries.runner(entry) for entry in part],
            entry_points=[
                (form.schema.name, entries.entry_point(form, gradients.preamble(form, tables)))
                for form in forms
            ],
            public=api.functions(forms) + api.methods(forms),
        )
    return files | _gradient_files(listed, tables)
