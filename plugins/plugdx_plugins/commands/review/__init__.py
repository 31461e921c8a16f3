"""The command ``plugdx review``."""

from pathlib import Path

from plugdx.commands import Arguments, Command, Parser

from .. import _flags


class Review(Command):
    """Let coders check a model's codes in the browser, or read back a queue that they filled in."""

    def add_arguments(self, parser: Parser) -> None:
        parser.add_model()
        parser.add_data("the notes to review, or a queue with its decisions")
        parser.add_out("FILE", "the reviewed file to write, or to continue")
        parser.add_argument(
            "--final", metavar="FILE", type=Path, help="also write every note with its final codes"
        )
        parser.add_argument(
            "--audit",
            metavar="SHARE",
            type=float,
            default=0.05,
            help="the share of notes drawn at random to check the automatic codes (default: 0.05)",
        )
        _flags.add_skip_sure(parser)
        parser.add_argument(
            "--codes",
            metavar="FILE",
            type=Path,
            help="a code list, to add codes that the model lacks",
        )
        parser.add_argument(
            "--coder",
            metavar="NAME",
            default="",
            help="who filled in the queue, or who uses the page",
        )
        parser.add_argument("--no-page", action="store_true", help="only write the files, and stop")
        parser.add_argument(
            "--port", type=int, default=8643, help="default: 8643; 0 for any free one"
        )

    def run(self, arguments: Arguments) -> None:
        from .flow import review

        review(arguments)
