"""Turns nested configs and any label into the flat keys that MLflow accepts."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any

_LONGEST_KEY, _LONGEST_VALUE = 250, 6000
_KEYED_BY_USER = ("questions", "encoders", "missing", "test", "mapping")


def safe_key(name: str) -> str:
    """The name if MLflow accepts it; else the nearest one, with a hash that keeps it distinct."""
    parts = re.sub(r"[^/\w.\- ]", "_", unicodedata.normalize("NFC", name)).split("/")
    key = "/".join(part if part.strip(".") else "_" for part in parts)
    key = re.sub(r"^\.\.", "_", key)
    if key == name and len(key) <= _LONGEST_KEY:
        return key
    return f"{key[: _LONGEST_KEY - 9]} {short_hash(name)}"


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def parameters(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Dotted keys, down to where they would be the user's names rather than ours."""
    if key == "members":
        value = dict(enumerate(value))
    if isinstance(value, Mapping) and key.rpartition(".")[2] not in _KEYED_BY_USER:
        for name, item in value.items():
            yield from parameters(item, f"{key}.{name}" if key else name)
    else:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        yield safe_key(key), text[:_LONGEST_VALUE]
