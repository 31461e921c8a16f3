"""The command ``plugdx train``."""

import os
from pathlib import Path

from ..commands import Arguments, Command, Parser, print_scores


class Train(Command):
    """Train the model that a config describes."""

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument("config", metavar="CONFIG", type=Path, help="a YAML config")
        parser.add_out("MODEL", "the model folder to write")
        parser.add_overrides()
        parser.add_register()

    def run(self, arguments: Arguments) -> None:
        from .._tracking import check_tracking

        check_tracking(arguments.register, create=False)  # before the seconds that torch takes
        from .._workflows.train import train

        model = train(
            arguments.config,
            arguments.out,
            overrides=arguments.overrides,
            register=arguments.register,
        )
        if os.environ.get("RANK", "0") != "0":  # under torchrun, one process reports
            return
        print_scores(model.manifest, model.manifest["scores"])
        if "held_out" in model.manifest["scores"]:
            print(
                "The held-out records also tuned the model, so their scores are a little "
                "optimistic."
            )
        print(
            f"Wrote {model.folder}. Next: plugdx predict {model.folder} DATA --out predictions.csv"
        )
