"""The command ``plugdx amend``."""

from pathlib import Path

from ..commands import Arguments, Command, Parser

_MOST_SAID = 10


class Amend(Command):
    """Change a model's wording, costs, limits or danger rules, without training it again."""

    def add_arguments(self, parser: Parser) -> None:
        parser.add_model()
        what = "a YAML file with any of questions, diagnoses, min_gain and intended_use"
        parser.add_argument("config", metavar="CONFIG", type=Path, help=what)
        parser.add_out("MODEL", "the model folder to write; it may be MODEL itself")
        parser.add_register()

    def run(self, arguments: Arguments) -> None:
        from .._records.records import listed
        from .._workflows.amend import amend

        model = amend(
            arguments.load_model(), arguments.config, arguments.out, register=arguments.register
        )
        assert model.manifest["parent"] is not None
        print(f"Amended {listed(model.manifest['parent']['amended'], _MOST_SAID)}.")
        if certificate := model.manifest["certificate"]:
            print(f"The certificate stays: {certificate['statement']}")
        print(f"Wrote {model.folder}.")
