"""The command line that every benchmark shares: DATA [--section NAME]... It prints Markdown.

A section takes the data folder and a scratch folder, which a script's sections share. Its docstring
is its title. It yields a table's rows, header first, and a text wherever a table ends.
"""

import argparse
import inspect
import os
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

Section = Callable[[Path, Path], Iterable[str | Sequence[object]]]


def run(*scores: Section, timed: Sequence[Section] = (), named: Sequence[Section] = ()) -> None:
    """``timed`` sections need a quiet machine, and ``named`` ones run only when asked for."""
    sections = {section.__name__: section for section in (*scores, *timed, *named)}
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path, help="the folder of real data sets")
    parser.add_argument("--section", action="append", choices=sections)
    parser.add_argument("--only", choices=["scores", "timed"])
    arguments = parser.parse_args()
    usual = {"scores": scores, "timed": timed, None: (*scores, *timed)}[arguments.only]
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{scratch}/mlflow.db"
        for section in map(sections.get, arguments.section) if arguments.section else usual:
            print(f"\n## {section.__name__}\n\n{inspect.getdoc(section) or ''}\n", flush=True)
            start = time.perf_counter()
            _show(section(arguments.data.resolve(), Path(scratch)))
            print(f"\n({time.perf_counter() - start:.0f} s)", flush=True)


def _show(lines: Iterable[str | Sequence[object]]) -> None:
    in_table = False
    for line in lines:
        if isinstance(line, str):
            print(f"\n{line}\n", flush=True)
        else:
            print(f"| {' | '.join(map(str, line))} |", flush=True)
            if not in_table:
                print("|---" * len(line) + "|")
        in_table = not isinstance(line, str)
