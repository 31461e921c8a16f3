"""The command ``plugdx compare``."""

from pathlib import Path

from plugdx.commands import Arguments, Command, Parser, print_table
from plugdx_runtime import UserError

from .. import _flags


class Compare(Command):
    """Cross-validate configs beside simple baselines, or score trained models on one file."""

    function = f"{__name__}.flow:compare"

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument(
            "configs",
            metavar="CONFIG",
            nargs="+",
            help="configs, or trained models and then a labelled file; the first is the reference",
        )
        parser.add_out("DIR", "the folder for comparison.csv, metrics.json and report.html")
        protocol = parser.add_mutually_exclusive_group()
        protocol.add_argument(
            "--splits", default="5x2", help="repeats x folds (default: 5x2), or a count of folds"
        )
        protocol.add_argument(
            "--leave-out",
            metavar="COLUMN",
            help="test on each value of a column in turn, such as each site, and train on the rest",
        )
        parser.add_argument("--no-baselines", action="store_true", help="run the configs alone")
        parser.add_overrides()
        _flags.add_groups(parser, "for trained models: also compare them within a column's groups")
        parser.add_data(None)

    def run(self, arguments: Arguments) -> None:
        from .flow import compare

        given, data = list(arguments.configs), None
        if _is_model(given[0]) and _is_model(data := given.pop()):
            raise UserError("trained models are compared on a labelled file. Name it after them")
        table = compare(
            given,
            arguments.out,
            splits=arguments.splits,
            leave_out=arguments.leave_out,
            baselines=not arguments.no_baselines,
            overrides=arguments.overrides,
            data=data,
            by=arguments.by,
            **arguments.reading,
        )
        shown_scores = dict(list(table.attrs["scores"].items())[:2])
        rows = []
        for name, row in table.iterrows():
            cells: list[object] = [name]
            for score in shown_scores:
                paired = row.reindex([f"{score}_{part}" for part in ("difference", "low", "high")])
                shown = (
                    "{:+.3f} ({:+.3f} to {:+.3f})".format(*paired) if paired.notna().all() else None
                )
                cells += [row[score]] if data else [row[score], shown]
            rows.append(cells)
        beside = [] if data else ["difference (95%)"]
        print_table(["", *(x for title in shown_scores.values() for x in (title, *beside))], rows)
        print(table.attrs["verdict"])
        page = arguments.out / "report.html"
        print(f"Wrote {page}, with comparison.csv and metrics.json beside it.")


def _is_model(name: str) -> bool:
    return name.startswith(("models:/", "runs:/")) or Path(name, "manifest.json").is_file()
