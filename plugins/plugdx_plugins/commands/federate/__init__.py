"""The command ``plugdx federate``."""

from pathlib import Path

from plugdx.commands import Arguments, Command, Parser, print_scores


class Federate(Command):
    """Train one model across sites whose records never leave them, or have them score a model."""

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument("config", metavar="CONFIG", type=Path, help="a YAML config")
        parser.add_out("MODEL", "the model folder to write, or with --evaluate the report's")
        where = parser.add_mutually_exclusive_group(required=True)
        where.add_argument(
            "--link", metavar="ADDRESS", help="the HOST:PORT at which the sites join"
        )
        where.add_argument(
            "--rehearse",
            metavar="FILE",
            type=Path,
            nargs="+",
            default=[],
            help="run the sites on this machine, each from its records or its own YAML config",
        )
        parser.add_argument(
            "--evaluate", metavar="MODEL", help="have the sites score this model, and train none"
        )
        parser.add_overrides()
        parser.add_register()

    def run(self, arguments: Arguments) -> None:
        from plugdx import load
        from plugdx_runtime import UserError

        from .flow import Federation

        federation = Federation(
            arguments.config, arguments.overrides, arguments.link, arguments.rehearse
        )
        if arguments.evaluate:
            if arguments.register:
                raise UserError("--evaluate trains no model, so there is none to register")
            sites, report = federation.evaluate(arguments.evaluate, arguments.out)
            rows = {
                f"{site}, {name}": x
                for site, own in sites.items()
                for name, x in own["scores"].items()
            }
            print_scores(load(arguments.evaluate).manifest, rows)
            print(f"Wrote {report}")
            return
        model, report = federation.train(arguments.out, arguments.register)
        sites = {
            site: entry["manifest"]["scores"]["held_out"]
            for site, entry in model.manifest["sites"].items()
        }
        print_scores(model.manifest, sites, "site")
        print(f"{report} says for each site whether joining helped.")
        print(f"Wrote {model.folder}. Give --site NAME to the commands that use it at a site.")
