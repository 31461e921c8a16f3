"""The arguments that several commands take."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from plugdx_runtime import UserError

if TYPE_CHECKING:
    from .._model.model import Model

_READING = {
    "encoding": "text encoding, such as cp1252 or utf-16 (default: UTF-8)",
    "delimiter": "the character between cells, or tab or space",
    "decimal": "the decimal mark, . or ,",
    "thousands": "the thousands mark, . or ,",
    "sheet": "the sheet of a workbook, by name",
    "columns": "column names, for a file without any",
}


class Parser(ArgumentParser):
    """An ``argparse`` parser that can add the usual arguments, spelt as in every other command.

    >>> parser = plugdx.commands.Parser()
    >>> parser.add_model()
    >>> parser.add_data("new visits")
    >>> parser.add_labelling()
    >>> parser.add_out("DIR", "the report")
    >>> parser.add_overrides()
    >>> parser.add_register()
    >>> parser.parse_args(["fever", "visits.csv", "--out", "report", "--set", "seed=1"]).overrides
    ['seed=1']
    """

    def add_model(self, site: bool = True) -> None:
        """Add ``MODEL``, which ``Arguments.load_model`` opens.

        Args:
            site: Whether ``--site`` can choose one site's variant of it.
        """
        what = "a model folder, or an address such as models:/fever@champion"
        self.add_argument("model", metavar="MODEL", help=what)
        if site:
            what = "for a model that was trained across sites: the site whose calibration to use"
            self.add_argument("--site", metavar="NAME", help=what)

    def add_data(self, what: str | None) -> None:
        """Add the path ``DATA``, and the flags that make up ``Arguments.reading``.

        Args:
            what: The help for ``DATA``, or None if the command names its file in another way.
        """
        if what:
            self.add_argument("data", metavar="DATA", type=Path, help=what)
        group = self.add_argument_group("reading DATA")
        for name, text in _READING.items():
            group.add_argument(f"--{name}", nargs="+" if name == "columns" else None, help=text)
        group.add_argument(
            "--with",
            dest="files",
            metavar="NAME=FILE",
            type=_named_file,
            action="append",
            help="the file that holds one question's answers, such as DATA's measurements",
        )

    def add_labelling(self) -> None:
        """Add ``--assigned`` and ``--patient``, for a command that calls ``read_labelled``."""
        what = "a file of DATA's codes, with an id and one code in each row"
        self.add_argument("--assigned", metavar="FILE", type=Path, help=what)
        self.add_argument("--patient", metavar="COLUMN", help="default: as in the model's config")

    def add_out(self, metavar: str, what: str) -> None:
        """Add the required path ``--out``.

        Args:
            metavar: What the help calls its value, such as ``DIR``.
            what: Its help.
        """
        self.add_argument("--out", metavar=metavar, type=Path, required=True, help=what)

    def add_overrides(self, what: str = "a config key, such as seed=1") -> None:
        """Add ``--set``, whose values are listed in the argument ``overrides``.

        Args:
            what: What it overrides, for the help.
        """
        self.add_argument(
            "--set",
            dest="overrides",
            metavar="KEY=VALUE",
            action="append",
            default=[],
            help=f"override {what}",
        )

    def add_register(self) -> None:
        """Add ``--register``, a name in MLflow's registry."""
        what = "name the model in MLflow's registry"
        self.add_argument("--register", metavar="NAME[@ALIAS]", help=what)


class Arguments(Namespace):
    """What the user gave to a command, with an attribute for each argument.

    >>> parser = plugdx.commands.Parser()
    >>> parser.add_model()
    >>> parser.add_data("new visits")
    >>> given = parser.parse_args(["fever", "visits.csv", "--decimal", ","], Arguments())
    >>> given.load_model(), given.reading
    (<plugdx modn model in fever>, {'decimal': ','})
    """

    def load_model(self, device: Any = "cpu") -> "Model":
        """The model that ``MODEL`` names, in its variant for ``--site`` if that is given.

        Args:
            device: As for ``plugdx.load``.
        """
        from .._model.model import load

        site, out = getattr(self, "site", None), getattr(self, "out", None)
        if site and out and Path(out).resolve() == Path(self.model).resolve():
            raise UserError(
                f"{out} holds every site's model, so name another folder for this site's"
            )
        return load(self.model, device=device, site=site)

    @cached_property
    def reading(self) -> dict[str, Any]:
        """How to read ``DATA``: the flags that were given, as ``StoredModel.read`` takes them."""
        given = {name: value for name in _READING if (value := getattr(self, name)) is not None}
        if len(files := dict(self.files or ())) < len(self.files or ()):
            raise UserError("--with names a question twice. Join its files into one")
        return given | ({"files": files} if files else {})


def _named_file(text: str) -> tuple[str, Path]:
    name, _, file = text.partition("=")
    if not (name and file):
        raise ArgumentTypeError(f"'{text}' is not NAME=FILE, such as vitals=measurements.csv")
    return name, Path(file)
