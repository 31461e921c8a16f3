"""The command ``plugdx adapt``."""

from pathlib import Path

from ..commands import Arguments, Command, Parser, print_scores


class Adapt(Command):
    """Port a model to another site, from that site's records alone."""

    def add_arguments(self, parser: Parser) -> None:
        parser.add_model(site=False)
        parser.add_argument("config", metavar="CONFIG", type=Path, help="the site's YAML config")
        parser.add_argument(
            "--strategy",
            choices=["modular", "fine-tune"],
            default="fine-tune",
            help="train only what is new, or update the rest too (default: fine-tune)",
        )
        parser.add_out("MODEL", "the model folder to write")
        parser.add_overrides()
        parser.add_register()

    def run(self, arguments: Arguments) -> None:
        from .._workflows.adapt import Adaptation
        from .._workflows.adapt.overview import overview_lines

        adaptation = Adaptation(
            arguments.model,
            arguments.config,
            arguments.out,
            arguments.strategy,
            arguments.overrides,
            arguments.register,
        )
        print(*overview_lines(adaptation.overview), sep="\n", flush=True)
        model = adaptation.run()
        adapted = model.manifest["adaptation"]
        assert adapted is not None
        for name, result in adapted["results"].items():
            print()
            print_scores(model.manifest, result["scores"], name.replace("_", " "))
            print(result["verdict"])
        print(
            "\nThe held-out records also tuned the two new models, so their scores are optimistic."
        )
        print(
            "The verdict and the calibration are for this site only. For a model that suits several"
        )
        print("sites at once, use plugdx federate.")
        print(
            f"Wrote {model.folder}. Next: plugdx predict {model.folder} DATA --out predictions.csv"
        )
