"""The command ``plugdx init``."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from plugdx.commands import Arguments, Command, Parser, checked, print_table
from plugdx_runtime import UserError

if TYPE_CHECKING:
    from plugdx.data import Draft

_LISTS = {
    "targets": ("PATTERN", "a questionnaire's yes/no diagnosis columns, such as 'dx_*'"),
    "text": ("COLUMN", "the column that holds the notes, or several columns of one note"),
    "labels": ("COLUMN", "the column of joined codes, or a pattern for one column per code"),
    "exclude": ("PATTERN", "columns to leave out"),
    "categorical": ("PATTERN", "questions whose answers are categories, whatever they look like"),
    "missing": ("CODE", "codes that mean no answer in every column"),
}


class Init(Command):
    """Look at a file and write a config for it."""

    def add_arguments(self, parser: Parser) -> None:
        parser.add_data("the training records")
        for name, (metavar, text) in _LISTS.items():
            parser.add_argument(
                f"--{name}", metavar=metavar, nargs="+", action="extend", default=[], help=text
            )
        parser.add_argument(
            "--diagnosis",
            metavar="COLUMN",
            help="the column that names each record's one diagnosis",
        )
        parser.add_argument("--amount", metavar="COLUMN", help="the column of an amount to predict")
        parser.add_argument(
            "--time",
            metavar="COLUMN",
            help="the column with the time of the event, or else of the end of follow-up",
        )
        parser.add_argument(
            "--event", metavar="COLUMN", help="with --time: whether it happened then"
        )
        parser.add_argument("--form", type=Path, help="the form that DATA is an export of")
        parser.add_argument("--id", metavar="COLUMN", help="the column to carry into predictions")
        parser.add_argument("--patient", metavar="COLUMN", help="the column that names the patient")
        parser.add_argument("--separator", help="what joins the codes under --labels (default: |)")
        parser.add_out("CONFIG", "the YAML config to write")
        parser.add_argument("--force", action="store_true", help="replace an existing CONFIG")

    def run(self, arguments: Arguments) -> None:
        from plugdx.data import InitRequest, ReadOptions

        from .flow import draft_config
        from .text import config_text

        out, outcomes = arguments.out, _outcomes(arguments)
        if (
            sum(map(bool, (arguments.targets, arguments.labels, arguments.diagnosis, *outcomes)))
            != 1
        ):
            raise UserError(
                "give one of --targets PATTERN, --labels COLUMN, --diagnosis COLUMN, "
                "--amount COLUMN and --time COLUMN; for notes, add --text COLUMN"
            )
        if out.resolve() == arguments.data.resolve():
            raise UserError(f"--out would overwrite the data in {arguments.data}")
        if arguments.form and out.resolve() == arguments.form.resolve():
            raise UserError(f"--out would overwrite the form in {arguments.form}")
        lists = {name: getattr(arguments, name) for name in _LISTS}
        reading = arguments.reading | {"missing": lists.pop("missing")}
        files = reading.pop("files", {})
        for name, file in files.items():
            if not arguments.id:
                raise UserError(f"--with {name}=FILE is joined to the records by their --id COLUMN")
            if not file.exists():
                raise UserError(f"--with {name}: there is no file {file}")
            if out.resolve() == file.resolve():
                raise UserError(f"--out would overwrite the measurements in {file}")
        request = InitRequest(
            arguments.data,
            checked(ReadOptions, reading, "reading"),
            diagnosis=[arguments.diagnosis] if arguments.diagnosis else [],
            id=[arguments.id] if arguments.id else [],
            patient=[arguments.patient] if arguments.patient else [],
            separator=arguments.separator,
            outcome=outcomes[0] if outcomes else None,
            **lists,
        )
        dataset, drafted = draft_config(request, arguments.form)
        text = config_text(drafted, dataset, arguments.form, out.parent, files).encode()
        if out.exists() and not arguments.force and out.read_bytes() != text:
            raise UserError(f"{out} exists and may hold your edits. Add --force to replace it")
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_bytes(text)
        _report(drafted)
        command = shlex.join(["plugdx", "train", str(out), "--out", f"{out.stem}-model"])
        print(f"\nWrote {out} for {drafted.records:,} records. Next: {command}")


def _outcomes(arguments: Arguments) -> list[dict[str, str]]:
    """The outcomes that the options ask for, written as in a config."""
    if bool(arguments.time) != bool(arguments.event):
        raise UserError("--time COLUMN and --event COLUMN go together")
    amount = {"type": "amount", "column": arguments.amount}
    timed = {"type": "time_to_event", "time": arguments.time, "event": arguments.event}
    return [outcome for outcome in (amount, timed) if all(outcome.values())]


def _report(drafted: "Draft") -> None:
    rows = [
        (
            column if column.isprintable() else repr(column),
            part,
            f"{count / drafted.records:.0%}",
            seen,
        )
        for column, (part, seen, count) in drafted.columns.items()
    ]
    print_table(["column", "read as", "answered", "seen"], rows)
    sure, guesses = (
        [f"{column!r}: {', '.join(codes)}" for column, codes in own.items()]
        for own in (drafted.sure, drafted.missing)
    )
    blanks = [f"{column!r}: {answer}" for column, answer in drafted.blank.items()]
    sections = {
        "Read as no answer, under `missing` in the config:": sure,
        "Likely missing codes. To accept them, uncomment `missing` in the config:": guesses,
        "An empty cell may be an answer. If it is, uncomment `blank` in the config:": blanks,
        "Worth a look:": drafted.remarks,
        "Training will refuse the file until these are settled:": drafted.problems,
    }
    for title, lines in sections.items():
        if lines:
            print(f"\n{title}", *lines, sep="\n  ")
