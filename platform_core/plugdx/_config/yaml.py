"""YAML without its traps: a value is what it looks like, no key is lost, and size is bounded.

In YAML 1.1, which PyYAML reads, the code ``042`` is 34, the answer ``no`` is false, ``1:30`` is 90
and ``1e-3`` is text. Here, only plain decimals, true, false and null are anything but text.
"""

import re
from typing import Any, ClassVar

import yaml

from plugdx_runtime import UserError

LARGEST = 1_000_000  # bytes of a file, and characters once aliases are written out
MOST_VALUES = 100_000
DEEPEST = 32

_TAG = "tag:yaml.org,2002:"
_TYPES = {
    "null": r"~|null|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"-?(0|[1-9][0-9]{0,29})",
    "float": r"-?((0|[1-9][0-9]*)\.[0-9]+|\.[0-9]+)([eE][-+]?[0-9]+)?|-?[1-9][0-9]*[eE]-[0-9]+",
    "merge": r"<<",
}


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        None: [(_TAG + name, re.compile(rf"({pattern})\Z")) for name, pattern in _TYPES.items()]
    }


def parse(text: str | bytes, name: str) -> Any:
    """The one document in ``text``. ``name`` starts each message."""
    if len(text) > LARGEST:
        raise UserError(f"{name} is larger than the limit of 1 MB for a config")
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            return None
        _check(root, name)
        return loader.construct_document(root)
    except UserError:
        raise
    except yaml.MarkedYAMLError as error:
        raise UserError(_explained(error, name)) from None
    except yaml.reader.ReaderError:
        raise UserError(f"{name} is not plain text in UTF-8. Save it as that") from None
    except RecursionError:
        raise _too_large(name) from None
    except (ValueError, KeyError, AttributeError) as error:  # from a tag, as in `!!int many`
        raise UserError(f"{name} is not valid YAML: a tagged value is wrong ({error})") from None


def _check(root: yaml.Node, name: str) -> None:
    """Walks the document with its aliases written out, and stops as soon as it is too large."""
    waiting, values, characters = [(root, 0)], 1, 0
    while waiting:
        node, depth = waiting.pop()
        children = []
        if isinstance(node, yaml.MappingNode):
            _check_keys(node, name)
            children = [child for pair in node.value for child in pair]
        elif isinstance(node, yaml.SequenceNode):
            children = node.value
        else:
            characters += len(node.value)
        values += len(children)
        if values > MOST_VALUES or characters > LARGEST or depth > DEEPEST:
            raise _too_large(name)
        waiting += [(child, depth + 1) for child in children]


def _check_keys(mapping: yaml.MappingNode, name: str) -> None:
    lines: dict[str, int] = {}
    for key, _ in mapping.value:
        line = key.start_mark.line + 1
        if not isinstance(key, yaml.ScalarNode) or not key.value:
            raise UserError(f"{name}, line {line}: a key is missing. Put quotes around a lone ?")
        if key.value in lines:
            raise UserError(
                f"{name}, line {line}: the key '{key.value}' is already on line "
                f"{lines[key.value]}. Keep one"
            )
        lines[key.value] = line
        if key.tag != _TAG + "merge":
            key.tag = _TAG + "str"  # keys are names and categories, so 1 stays "1"


def _too_large(name: str) -> UserError:
    return UserError(
        f"{name} is too large once its aliases are written out. The limits for a config are "
        f"{MOST_VALUES:,} values, 1 MB of text and {DEEPEST} levels"
    )


def _explained(error: yaml.MarkedYAMLError, name: str) -> str:
    problem = ", ".join(filter(None, (error.context, error.problem)))
    mark = error.problem_mark or error.context_mark
    place = f"{name}, line {mark.line + 1}" if mark else name
    if "'\\t'" in problem:
        advice = "Indent with spaces, not tabs"
    elif mark and "\xa0" in (mark.buffer or ""):
        advice = "Replace the no-break spaces, which come with text copied from a web page"
    elif "escape" in problem:
        advice = "Write a path with / or in single quotes"
    else:
        advice = "Check the indentation, and quote a value that starts with * or holds , : ? or |"
    return f"{place}: not valid YAML ({problem}). {advice}"
