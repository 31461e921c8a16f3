"""Set a model's cut-off so that it keeps a promised error rate."""

from argparse import ArgumentParser, Namespace

from . import _arguments


def add_arguments(parser: ArgumentParser) -> None:
    _arguments.add_model(parser)
    _arguments.add_data(parser, "labelled records that the model has not seen")
    parser.add_argument(
        "--risk", type=float, required=True, help="the most error among accepted records, as 0.1"
    )
    parser.add_argument(
        "--confidence", type=float, default=0.95, help="the chance that this holds (default: 0.95)"
    )
    parser.add_argument(
        "--error",
        choices=["record", "label"],
        default="record",
        help="count a record as wrong if any label is (default), or by its share of wrong labels",
    )
    _arguments.add_assigned(parser)
    parser.add_argument("--patient", metavar="COLUMN", help="default: as in the model's config")
    _arguments.add_out(parser, "MODEL", "the model folder to write; it may be MODEL itself")
    _arguments.add_register(parser)


def run(arguments: Namespace) -> None:
    from .._workflows.certify import certify

    model = certify(
        arguments.model,
        arguments.data,
        arguments.out,
        risk=arguments.risk,
        confidence=arguments.confidence,
        error=arguments.error,
        patient=arguments.patient,
        register=arguments.register,
        assigned=arguments.assigned,
        **_arguments.reading(arguments),
    )
    certificate = model.manifest["certificate"]
    print(certificate["statement"])
    print(f"This assumes: {certificate['assumption']}")
    print(
        "The cut-off of {cutoff:.4g} accepts {accepted} of these {records} records "
        "({coverage:.1%}), with an error of {observed_error:.1%}.".format_map(certificate)
    )
    print(f"Wrote {model.folder}.")
