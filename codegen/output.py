"""Renders templates, and writes only the files that have changed."""

import functools
import json
from pathlib import Path
from typing import Any

import jinja2

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
# A JSON string is a C++ string too.
_ENVIRONMENT.filters["quoted"] = functools.partial(json.dumps, ensure_ascii=False)


def render(template: str, **values: Any) -> str:
    return _ENVIRONMENT.get_template(f"{template}.j2").render(values)


def write_if_changed(path: Path, text: str) -> None:
    """Leaves a file that already has this text alone, so that its dependents are not rebuilt."""
    if path.exists() and path.read_text(encoding="utf-8") == text:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
