"""Write a validation report for labelled records."""

from argparse import ArgumentParser, Namespace

from . import _arguments
from ._printing import print_scores


def add_arguments(parser: ArgumentParser) -> None:
    _arguments.add_model(parser)
    _arguments.add_data(parser, "labelled records that the model has not seen")
    _arguments.add_out(parser, "DIR", "the folder for metrics.json and report.html")
    parser.add_argument(
        "--by", metavar="COLUMN", action="append", default=[], help="also give results by a column"
    )
    parser.add_argument("--patient", metavar="COLUMN", help="default: as in the model's config")
    parser.add_argument(
        "--consultation",
        metavar="ID",
        help="draw one record answer by answer; report.html then holds patient data",
    )
    parser.add_argument(
        "--resamples", metavar="N", type=int, default=1000, help="for intervals (default: 1000)"
    )


def run(arguments: Namespace) -> None:
    from .._workflows.evaluate import evaluate

    metrics = evaluate(
        arguments.model,
        arguments.data,
        arguments.out,
        by=arguments.by,
        patient=arguments.patient,
        consultation=arguments.consultation,
        resamples=arguments.resamples,
        **_arguments.reading(arguments),
    )
    groups = {
        f"{column}: {name}": scores
        for column, each in metrics["by"].items()
        for name, scores in each.items()
    }
    print_scores({"all": metrics, **groups})
    print(f"Wrote {arguments.out / 'report.html'} and {arguments.out / 'metrics.json'}.")
