"""The command ``plugdx certify``."""

from ..commands import Arguments, Command, Parser, print_table


class Certify(Command):
    """Set a model to keep a promised error rate, precision or coverage."""

    def add_arguments(self, parser: Parser) -> None:
        parser.add_model()
        parser.add_data("labelled records that the model has not seen")
        promise = parser.add_mutually_exclusive_group(required=True)
        promise.add_argument(
            "--risk",
            type=float,
            help="the highest error rate allowed among accepted records, such as 0.1",
        )
        promise.add_argument(
            "--precision",
            type=float,
            help="the lowest share of the sure labels that must be right, such as 0.9",
        )
        promise.add_argument(
            "--coverage",
            type=float,
            help="the lowest share of differentials or intervals that must hold the truth",
        )
        parser.add_argument(
            "--consultations",
            action="store_true",
            help="make the promise for consultations that follow the model's suggestions, and not "
            "for whole records",
        )
        parser.add_argument(
            "--confidence",
            type=float,
            default=0.95,
            help="the confidence level of the promise (default: 0.95)",
        )
        parser.add_argument(
            "--error",
            choices=["record", "label"],
            default="record",
            help="with --risk: count a record as wrong if any label is (default), or count its "
            "share of wrong labels",
        )
        parser.add_labelling()
        parser.add_out("MODEL", "the model folder to write; it may be MODEL itself")
        parser.add_register()

    def run(self, arguments: Arguments) -> None:
        from .._model.model import open_model
        from .._workflows.certify import certify
        from .._workflows.certify.certificate import promise_of

        model = certify(
            arguments.load_model(),
            arguments.data,
            arguments.out,
            risk=arguments.risk,
            precision=arguments.precision,
            coverage=arguments.coverage,
            consultations=arguments.consultations,
            confidence=arguments.confidence,
            error=arguments.error,
            patient=arguments.patient,
            register=arguments.register,
            assigned=arguments.assigned,
            **arguments.reading,
        )
        certificate = model.manifest["certificate"]
        assert certificate is not None
        print(certificate["statement"], certificate["observed"], sep="\n")
        print(f"This assumes: {certificate['assumption']}")
        for detail in promise_of(open_model(model)).details(model.manifest):
            if isinstance(detail, str):
                print(detail)
            else:
                print()
                print_table(list(map(str, detail[0])), detail[1:])
        print(f"Wrote {model.folder}.")
