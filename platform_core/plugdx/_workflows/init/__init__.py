"""Drafts a config from a user's file."""

from .columns import Draft, Request, draft
from .text import config_text

__all__ = ["Draft", "Request", "config_text", "draft"]
