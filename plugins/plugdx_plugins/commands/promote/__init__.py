"""The command ``plugdx promote``."""

from pathlib import Path

from plugdx.commands import Arguments, Command, Parser

from .. import _flags


class Promote(Command):
    """Move an alias to a model that beats its holder. The status is 1 if it does not."""

    function = f"{__name__}.flow:promote"

    def add_arguments(self, parser: Parser) -> None:
        parser.add_model(site=False)
        parser.add_argument("name", metavar="NAME@ALIAS", help="such as fever@champion")
        parser.add_data("labelled records that neither model has seen")
        _flags.add_groups(
            parser, "refuse the model if it is clearly worse in any group of this column"
        )
        parser.add_labelling()
        what = "the folder for metrics.json and report.html (default: promotion)"
        parser.add_argument("--out", metavar="DIR", type=Path, default=Path("promotion"), help=what)

    def run(self, arguments: Arguments) -> int:
        from .flow import promote

        metrics = promote(
            arguments.model,
            arguments.name,
            arguments.data,
            arguments.out,
            by=arguments.by,
            patient=arguments.patient,
            assigned=arguments.assigned,
            **arguments.reading,
        )
        print(metrics["verdict"], *metrics["reasons"], sep="\n  ")
        print(f"Wrote {arguments.out / 'report.html'} and {arguments.out / 'metrics.json'}.")
        return int(not metrics["promoted"])
