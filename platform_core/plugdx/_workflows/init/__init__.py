"""Drafts a config from a user's file."""

from .columns import draft
from .request import Draft, Request
from .text import config_text

__all__ = ["Draft", "Request", "config_text", "draft"]
