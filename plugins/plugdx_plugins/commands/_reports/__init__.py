"""Self-contained HTML reports and their JSON, and the folder that they are written to."""

import base64
import json
import os
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from pandas import DataFrame

from plugdx.data import write_table
from plugdx.outcomes import Heading
from plugdx_runtime import UserError


def render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(values)


def as_template(source: str) -> Template:
    """An outcome's section, which a report includes."""
    return _templates().from_string(source)


def titles(headings: Mapping[str, Heading]) -> dict[str, str]:
    """Each score's title, as it stands at the head of a column."""
    return {name: each.title[0].upper() + each.title[1:] for name, each in headings.items()}


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__name__, ""),
        autoescape=True,
        undefined=StrictUndefined,
    )
    environment.filters |= {"image": _image, "number": _number, "count": "{:,}".format}
    environment.filters["sentence"] = lambda words: words[:1].upper() + words[1:]
    return environment


def strict_json(content: Mapping[str, Any]) -> str:
    return json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def as_csv(rows: Sequence[Mapping[str, object]]) -> str:
    """Through the one writer of tables, which keeps text from becoming a formula."""
    with TemporaryDirectory() as scratch:
        write_table([DataFrame(rows)], path := Path(scratch, "table.csv"))
        return path.read_text(encoding="utf-8")


def check_writable(out: Path) -> None:
    """Refuse, before any work, a place that cannot become a folder of results."""
    nearest = next(path for path in (out, *out.resolve().parents) if path.exists())
    if not nearest.is_dir():
        raise UserError(f"{nearest} is a file; the output is a folder")
    if not os.access(nearest, os.W_OK):
        raise UserError(f"{nearest} cannot be written to; name another folder for the output")


def _image(svg: str) -> str:
    """An SVG as a data URL for an ``img``, where it can neither run a script nor fetch anything."""
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"


def _number(value: float | None, pattern: str = ".3f") -> str:
    if value is None:
        return "–"
    return re.sub(r"^-(?=[0.]+%?$)", "", format(value, pattern)).replace("-", "−")
