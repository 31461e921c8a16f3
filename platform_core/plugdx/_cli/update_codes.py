"""The command ``plugdx update-codes``."""

from pathlib import Path

from ..commands import Arguments, Command, Parser, print_table


class UpdateCodes(Command):
    """Apply a new edition of the code list to a model, without training it again."""

    def add_arguments(self, parser: Parser) -> None:
        parser.add_model()
        parser.add_argument("codes", metavar="CODES", type=Path, help="the whole new list")
        parser.add_argument("--encoding", help="its text encoding, such as cp1252 (default: UTF-8)")
        parser.add_out("MODEL", "the model folder to write; it may be MODEL itself")

    def run(self, arguments: Arguments) -> None:
        from .._workflows.update_codes import update_codes

        model = update_codes(
            arguments.load_model(), arguments.codes, arguments.out, encoding=arguments.encoding
        )
        retired = model.manifest["schema"]["retired"]
        if retired:
            print_table(
                ["retired", "split into"], [(k, ", ".join(v) or None) for k, v in retired.items()]
            )
        print(f"Wrote {model.folder}: {len(retired)} of its {len(model.labels)} codes are retired.")
