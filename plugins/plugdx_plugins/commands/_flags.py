"""Flags that several of the built-in commands take."""

from argparse import ArgumentParser
from pathlib import Path

from plugdx_runtime import UserError


def add_groups(parser: ArgumentParser, what: str) -> None:
    parser.add_argument("--by", metavar="COLUMN", action="append", default=[], help=what)


def add_gaps(parser: ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--gaps",
        choices=["informative", "ignored"],
        help=f"whether the fact that a question was asked counts as evidence (default: {default})",
    )


def add_skip_sure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--skip-sure",
        action="store_true",
        help="let notes whose codes are all sure skip review, at a cost in missed codes",
    )


def check_distinct(*given: Path | None) -> None:
    """Stop if two of a command's files are one."""
    paths = [path.resolve() for path in given if path]
    if len(set(paths)) < len(paths):
        raise UserError(f"one file would overwrite another: {', '.join(map(str, paths))}")
