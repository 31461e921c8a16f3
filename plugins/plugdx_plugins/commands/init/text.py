"""Writes a draft as a short, commented config."""

import os
import re
import sys
import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from plugdx.data import Draft

_WIDTH = 100
_PLAIN = re.compile(r"[^\W\d][\w./*-]*")
_NOT_TEXT = frozenset(("null", "true", "false", "yes", "no", "on", "off"))
_COMMENTS = {
    "id": "carried into predictions",
    "patient": "keeps a patient on one side of every split",
    "targets": "an empty cell is an unknown label",
    "labels": "an empty cell means no code",
    "diagnosis": "exactly one for each record; an empty cell is unknown",
    "categorical": "the rest is inferred; add numbers that are codes",
}


def config_text(
    draft: Draft, dataset: str, form: Path | None, folder: Path, files: Mapping[str, Path]
) -> str:
    """``folder`` is where the config will be, since its paths are relative to that.

    ``files`` hold measurements, each under the name of the question that it is to answer.
    """
    return "".join(f"{line}\n" for line in _lines(draft, dataset, form, folder, files))


def scalar(text: str) -> str:
    """Text as a YAML value that any parser reads back as that text, in a list too."""
    if _PLAIN.fullmatch(text) and text.lower() not in _NOT_TEXT:
        return text
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=sys.maxsize).strip()


def _lines(
    draft: Draft, dataset: str, form: Path | None, folder: Path, files: Mapping[str, Path]
) -> Iterator[str]:
    request, keys, comments = draft.request, dict(draft.keys), _COMMENTS | draft.comments
    yield f"pipeline: {draft.pipeline}"
    yield "data:"
    yield f"  type: {dataset}"
    if form:
        yield _entry("form", _relative(form, folder))
    yield _entry("train", _relative(request.data, folder), "valid: and test: are optional")
    for key, value in request.reading.model_dump(exclude_defaults=True).items():
        if key != "missing":
            yield _entry(key, value)
    excluded = dict.fromkeys(keys.pop("exclude", []), "as asked") | draft.aside
    for key, value in keys.items():
        yield _entry(key, value, comments.get(key))
    if draft.inputs or files:
        remark = "  # a relative path in a cell starts from the folder of its table"
        yield "  inputs:" + remark * bool(draft.inputs)
    yield from (f"    {scalar(name)}: {{type: {kind}}}" for name, kind in draft.inputs.items())
    for name, file in files.items():
        keys = {"type": "measurements", "file": _relative(file, folder)}
        yield f"    {scalar(name)}: {_value(keys)}  # add `until` or `at`, to leave out later rows"
    if draft.diagnosis:
        yield f"  # diagnosis: {scalar(draft.diagnosis)}  # in place of labels, if it is so"
    if excluded:
        yield "  exclude:" + (f"  # {comments['exclude']}" if "exclude" in comments else "")
        yield from (f"    - {scalar(column)}  # {reason}" for column, reason in excluded.items())
    yield from _missing(draft)
    if draft.blank:
        yield "  # These look like tick boxes. Uncomment them if an empty cell is this answer."
        yield "  # blank:"
        yield from (f"  #   {scalar(name)}: {scalar(text)}" for name, text in draft.blank.items())
    yield "seed: 0"


def _missing(draft: Draft) -> Iterator[str]:
    given = list(draft.request.reading.missing)
    if given and not (draft.sure or draft.missing):
        yield _entry("missing", given, "these mean no answer")
        return
    live = {**draft.sure, "*": [*given, *draft.sure.get("*", [])]}
    live = {column: codes for column, codes in live.items() if codes}
    if live:
        yield "  missing:  # these mean no answer"
        for column, codes in live.items():
            more = draft.missing.get(column)
            remark = f"  # add {_value(more)} if that is no answer either" if more else ""
            yield f"    {scalar(column)}: {_value(codes)}{remark}"
    if guesses := {column: codes for column, codes in draft.missing.items() if column not in live}:
        yield "  # These may be codes for no answer. They are answers until you uncomment them."
        yield from [] if live else ["  # missing:"]
        yield from (f"  #   {scalar(column)}: {_value(codes)}" for column, codes in guesses.items())


def _entry(key: str, value: Any, comment: str | None = None) -> str:
    remark = f"  # {comment}" if comment else ""
    line = f"  {key}: {_value(value)}"
    if len(line) <= _WIDTH or isinstance(value, str | dict):
        return line + remark
    # Only the spaces between items may break, so those inside one are hidden meanwhile.
    items = ", ".join(scalar(item).replace(" ", "\0") for item in value)
    lines = textwrap.wrap(items, _WIDTH - 4, break_long_words=False, break_on_hyphens=False)
    body = "".join(f"    {line}\n" for line in lines).replace("\0", " ")
    return f"  {key}: [{remark}\n{body}    ]"


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {scalar(text)}" for key, text in value.items()) + "}"
    if isinstance(value, bool):
        return str(value).lower()
    return scalar(value) if isinstance(value, str) else f"[{', '.join(map(scalar, value))}]"


def _relative(path: Path, folder: Path) -> str:
    absolute = path.parent.resolve() / path.name
    try:
        return Path(os.path.relpath(absolute, folder.resolve())).as_posix()
    except ValueError:  # on another Windows drive
        return absolute.as_posix()
