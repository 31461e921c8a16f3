"""QuestionnaireResponses in JSON, one after another or in a Bundle: a row for each."""

import json
import re
import warnings
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from plugdx_runtime import DataWarning, UserError
from plugdx_runtime.internal.forms import Response

from ._block import Block, text_block
from ._header import clean_names
from ._lines import read_lines
from ._options import ReadOptions

_HEAD = 1 << 20
_RESOURCE = re.compile(r'"resourceType"\s*:\s*"(Bundle|QuestionnaireResponse)"')
_NESTED = re.compile(r'"(item|entry)"\s*:\s*\[')
_STATUSES = {
    "entered-in-error": "marked entered-in-error",
    **dict.fromkeys(("in-progress", "stopped"), "unfinished"),
}
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str)  # numbers stay as written


def holds_responses(path: Path, options: ReadOptions) -> bool:
    head = ""
    for line in read_lines(path, options.encoding, in_parts=True):
        if len(head := head + line) > _HEAD:
            break
    return bool(_RESOURCE.search(head) and _NESTED.search(head))


def read_answers(path: Path, options: ReadOptions) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Each answer in a file of QuestionnaireResponses, as JSON, with the ``linkId`` of its item.

    Args:
        path: A file of any kind. One that holds no responses, or is damaged, has no answers.
        options: How to read it.

    >>> list(plugdx.data.read_answers(Path("visits.csv"), plugdx.data.ReadOptions()))
    []
    """
    with suppress(OSError, ValueError, AttributeError, KeyError, TypeError, RecursionError):
        for response in _responses(path, options) if holds_responses(path, options) else ():
            if not _why_left_out(response, options):
                yield from response.answers()


def _why_left_out(response: Response, options: ReadOptions) -> str | None:
    if not response.is_for(options.questionnaire):
        return f"for another Questionnaire than {options.questionnaire[0]}"
    return _STATUSES.get(str(response.content.get("status")))


def read_blocks(path: Path, options: ReadOptions, expect: Collection[str]) -> Iterator[Block]:
    records, rows, left_out, links = [], [], Counter[str](), set()
    for row, response in enumerate(_responses(path, options), 1):
        if why := _why_left_out(response, options):
            left_out[why] += 1
        else:
            records.append(response.flat(f"{path.name}, response {row}"))
            rows.append(row)
            links.add(response.questionnaire)
    counted = ", ".join(f"{count:,} {why}" for why, count in left_out.items())
    if not records:
        others = f" that can be read ({counted})" if counted else ""
        raise UserError(f"{path.name} holds no QuestionnaireResponse{others}.")
    if len(links := links - {""}) > 1 and not options.questionnaire:
        raise UserError(
            f"{path.name} holds responses to several Questionnaires, such as "
            f"{' and '.join(sorted(links)[:2])}. Name yours in the option `questionnaire`."
        )
    if counted:
        message = f"{path.name}: some responses are left out ({counted})"
        warnings.warn(message, DataWarning, stacklevel=2)
    keys = list(dict.fromkeys(key for record in records for key in record))
    cells = [[record.get(key, "") for key in keys] for record in records]
    yield text_block(clean_names(keys, path.name), cells, rows)


def _responses(path: Path, options: ReadOptions) -> Iterator[Response]:
    return filter(None, map(Response.of, _resources(path, options)))


def _resources(path: Path, options: ReadOptions) -> Iterator[Any]:
    text, at = "".join(read_lines(path, options.encoding, in_parts=True)), 0
    pages = []
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        value, at = _DECODER.raw_decode(text, space.end())
        for resource in value if isinstance(value, list) else [value]:
            if resource.get("resourceType") == "Bundle":
                pages.append({link.get("relation") for link in resource.get("link", [])})
                yield from (entry.get("resource") for entry in resource.get("entry", []))
            else:
                yield resource
    if pages and ("next" in pages[-1] or pages[0] & {"previous", "prev"}):
        raise UserError(
            f"{path.name} is one page of several, so it lacks some of the responses. Put all the "
            "pages in one file, one after another, or use the server's bulk export."
        )
