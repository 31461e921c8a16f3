"""The command ``plugdx rollback``."""

from ..commands import Arguments, Command, Parser, print_table


class Rollback(Command):
    """Return an alias to the version that held it before."""

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument("name", metavar="NAME@ALIAS", help="such as fever@champion")

    def run(self, arguments: Arguments) -> None:
        from .._workflows.registry import rollback

        moves = rollback(arguments.name)
        rows = [
            (x["time"] or None, x["before"], x["after"], x["how"], x["user"] or None) for x in moves
        ]
        print_table(["time", "from", "to", "how", "user"], rows)
        print(f"{arguments.name} is back on version {moves[-1]['after']}.")
