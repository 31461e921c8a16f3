"""The command ``plugdx join``."""

from pathlib import Path

from plugdx.commands import Arguments, Command, Parser


class Join(Command):
    """Take part in a federation as one site. Its records stay on this machine."""

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument("config", metavar="CONFIG", type=Path, help="this site's YAML config")
        parser.add_argument(
            "--link", metavar="ADDRESS", required=True, help="the coordinator's HOST:PORT"
        )
        parser.add_argument(
            "--site",
            dest="name",
            metavar="NAME",
            required=True,
            help="the name that the coordinator knows",
        )
        parser.add_argument(
            "--log",
            metavar="DIR",
            type=Path,
            help="where to keep all that is sent (default: sent-NAME)",
        )
        parser.add_overrides()

    def run(self, arguments: Arguments) -> None:
        from .flow import join

        log = arguments.log or Path(f"sent-{arguments.name}")
        join(arguments.config, arguments.link, arguments.name, log, arguments.overrides)
