"""What a site shares with a model, what is new, and what the site lacks."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..._records.records import listed
from .site import Site

_MOST_LISTED = 40


def overview(site: Site) -> dict[str, Any]:
    asked, known = ([q.name for q in s.questions] for s in (site.local, site.received))
    additions = site.additions
    return {
        "questions": _compared(asked, known),
        "categories": {
            q.name: list(q.categories[additions.known[q.name] :])
            for q in additions.questions
            if q.name in additions.known
        },
        "labels": _compared(site.local.labels, site.received.labels),
    }


def overview_lines(found: Mapping[str, Any]) -> list[str]:
    lines = []
    for what in ("questions", "labels"):
        for status, names in found[what].items():
            shown = f": {listed(names, _MOST_LISTED)}" if names else ""
            kept = "; kept in the model" if names and status == "absent" else ""
            lines.append(f"{status.capitalize()} {what} ({len(names)}){shown}{kept}")
    for question, categories in found["categories"].items():
        lines.append(f"New categories of '{question}': {listed(categories)}")
    return lines


def _compared(local: Sequence[str], received: Sequence[str]) -> dict[str, list[str]]:
    return {
        "shared": [name for name in received if name in local],
        "new": [name for name in local if name not in received],
        "absent": [name for name in received if name not in local],
    }
