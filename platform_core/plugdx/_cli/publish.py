"""The command ``plugdx publish``."""

from ..commands import Arguments, Command, Parser


class Publish(Command):
    """Put an existing model in MLflow's registry."""

    def add_arguments(self, parser: Parser) -> None:
        parser.add_model(site=False)
        what = "its name in the registry; an alias is moved to it without any comparison"
        parser.add_argument("name", metavar="NAME[@ALIAS]", help=what)

    def run(self, arguments: Arguments) -> None:
        from .._workflows.registry import publish

        print(publish(arguments.model, arguments.name))
