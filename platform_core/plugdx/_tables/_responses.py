"""QuestionnaireResponses in JSON, one after another or in a Bundle: a row for each."""

import json
import re
import warnings
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from plugdx_runtime import DataWarning, UserError
from plugdx_runtime.internal import flat_response, is_response

from ._block import Block, text_block
from ._header import clean_names
from ._lines import read_lines
from ._options import ReadOptions

_HEAD = 1 << 20
_RESOURCE = re.compile(r'"resourceType"\s*:\s*"(Bundle|QuestionnaireResponse)"')
_NESTED = re.compile(r'"(item|entry)"\s*:\s*\[')
_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str)  # numbers stay as written


def holds_responses(path: Path, options: ReadOptions) -> bool:
    head = ""
    for line in read_lines(path, options.encoding, in_parts=True):
        if len(head := head + line) > _HEAD:
            break
    return bool(_RESOURCE.search(head) and _NESTED.search(head))


def read_blocks(path: Path, options: ReadOptions, expect: Collection[str]) -> Iterator[Block]:
    records, rows, withdrawn = [], [], 0
    for row, response in enumerate(filter(is_response, _resources(path, options)), 1):
        if response.get("status") == "entered-in-error":
            withdrawn += 1
        else:
            records.append(flat_response(response, f"{path.name}, response {row}"))
            rows.append(row)
    if withdrawn:
        message = f"{path.name}: the responses marked entered-in-error ({withdrawn}) are left out"
        warnings.warn(message, DataWarning, stacklevel=2)
    if not records:
        raise UserError(f"{path.name} holds no QuestionnaireResponse.")
    keys = list(dict.fromkeys(key for record in records for key in record))
    cells = [[record.get(key, "") for key in keys] for record in records]
    yield text_block(clean_names(keys, path.name), cells, rows)


def _resources(path: Path, options: ReadOptions) -> Iterator[Any]:
    text, at = "".join(read_lines(path, options.encoding, in_parts=True)), 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        value, at = _DECODER.raw_decode(text, space.end())
        for resource in value if isinstance(value, list) else [value]:
            if resource.get("resourceType") == "Bundle":
                yield from (entry.get("resource") for entry in resource.get("entry", []))
            else:
                yield resource
