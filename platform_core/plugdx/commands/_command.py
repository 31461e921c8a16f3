"""The base class of every command."""

from typing import ClassVar

from .._plugins.options import Plugin
from ._arguments import Arguments, Parser


class Command(Plugin):
    """Runs as ``plugdx NAME``. The first line of its docstring is its help.

    ``plugdx --help`` imports every command's module, so import slow libraries inside ``run``.
    It takes its settings as arguments, and has no options.

    >>> class Labels(plugdx.commands.Command):
    ...     '''List a model's labels.'''
    ...     def add_arguments(self, parser):
    ...         parser.add_model()
    ...     def run(self, arguments):
    ...         print(*arguments.load_model().labels)
    >>> command, parser = Labels(Labels.Options()), plugdx.commands.Parser()
    >>> command.add_arguments(parser)
    >>> command.run(parser.parse_args(["fever"], plugdx.commands.Arguments()))
    dx_malaria dx_pneumonia
    """

    function: ClassVar[str | None] = None
    """The function that does the same from Python, as ``module:name``. It becomes an attribute of
    ``plugdx``, under the command's name with ``_`` for each ``-``."""

    def add_arguments(self, parser: Parser) -> None:
        """Declare the command's arguments.

        Args:
            parser: The command's own parser.
        """

    def run(self, arguments: Arguments) -> int | None:
        """Do the work, and return the exit status if it is not 0.

        A ``UserError`` is shown without a traceback, and gives the status 2.

        Args:
            arguments: What the user gave.
        """
        raise NotImplementedError
