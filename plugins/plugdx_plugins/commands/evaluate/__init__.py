"""The command ``plugdx evaluate``."""

from collections.abc import Mapping
from typing import Any

from plugdx.commands import Arguments, Command, Parser, print_scores, print_table

from .. import _flags


class Evaluate(Command):
    """Write a validation report for labelled records."""

    function = f"{__name__}.flow:evaluate"

    def add_arguments(self, parser: Parser) -> None:
        parser.add_model()
        parser.add_data("labelled records that the model has not seen")
        parser.add_out("DIR", "the folder for metrics.json and report.html")
        _flags.add_groups(parser, "also give results by a column")
        _flags.add_gaps(parser, "informative; in replayed consultations, ignored")
        parser.add_labelling()
        parser.add_argument(
            "--consultation",
            metavar="ID",
            help="draw one record answer by answer; report.html then holds patient data",
        )
        parser.add_argument(
            "--resamples", metavar="N", type=int, default=1000, help="for intervals (default: 1000)"
        )

    def run(self, arguments: Arguments) -> None:
        from .flow import evaluate

        model = arguments.load_model()
        metrics = evaluate(
            model,
            arguments.data,
            arguments.out,
            by=arguments.by,
            patient=arguments.patient,
            consultation=arguments.consultation,
            resamples=arguments.resamples,
            gaps=arguments.gaps,
            assigned=arguments.assigned,
            **arguments.reading,
        )
        groups = {
            f"{column}: {name}": scores
            for column, each in metrics["by"].items()
            for name, scores in each.items()
        }
        print_scores(model.manifest, {"all": metrics, **groups})
        if "map" in metrics:
            _print_ranking(metrics)
        if replay := metrics.get("questions_asked"):
            print(
                f"Replayed consultations were done after {replay['done']['mean_asked']:.1f} of "
                f"{replay['asked'][-1]} questions on average."
            )
        print(f"Wrote {arguments.out / 'report.html'} and {arguments.out / 'metrics.json'}.")


def _print_ranking(metrics: Mapping[str, Any]) -> None:
    depths, bands = metrics["precision_at"], metrics.get("recall_by_frequency")
    print()
    print_table(["MAP", *(f"P@{k}" for k in depths)], [[metrics["map"], *depths.values()]])
    if bands:
        rows = [(name, band["positives"], band["recall"]) for name, band in bands.items()]
        print()
        print_table(["seen in training", "true codes", "recall"], rows)
