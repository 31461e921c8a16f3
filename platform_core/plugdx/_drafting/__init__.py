"""Drafts a config from a user's file."""

from ._draft import Draft, Request, draft
from ._text import config_text

__all__ = ["Draft", "Request", "config_text", "draft"]
