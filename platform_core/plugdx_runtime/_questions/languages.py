"""How a form names its languages."""

import re

_NAMED = {"english": "en", "french": "fr", "français": "fr", "spanish": "es", "español": "es"}
LANGUAGE_TAG = r"[a-z]{2,3}(?:-[A-Z][a-z]{3})?(?:-(?:[A-Z]{2}|\d{3}))?"
"""A language with its script and region, which every browser's ``Intl.Locale`` takes."""


def language_tag(language: str) -> str:
    """The tag of a language that a form names as ``French (fr)``, or just by a word."""
    if found := re.search(rf"\(({LANGUAGE_TAG})\)\s*$", language):
        return found[1]
    return _NAMED.get(language.casefold(), language)
