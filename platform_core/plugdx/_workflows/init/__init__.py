"""Drafts a config from a user's file."""

from .columns import draft
from .form import draft_with_form
from .request import Draft, Request
from .text import config_text

__all__ = [
    "Draft",
    "Request",
    "config_text",
    "draft",
    "draft_with_form",
]
