"""The ``plugdx`` command. Each subcommand is a module with ``add_arguments`` and ``run``.

Those modules import what they need inside ``run``, so that ``--help`` is instant.
"""

import argparse
import atexit
import gc
import importlib
import io
import pkgutil
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from plugdx_runtime import DataWarning, UserError


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 2 for a mistake that the user can mend."""
    parsed = _parser().parse_args(arguments)
    if arguments is None:  # the process is ours
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # a kill cleans up as Ctrl-C does
        gc.set_threshold(100_000)  # or importing torch and MLflow spends a second on collecting
        atexit.register(gc.freeze)  # a last collection of torch's and MLflow's objects takes 1 s
        if isinstance(sys.stdout, io.TextIOWrapper):  # a cp1252 console cannot show every name
            sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.simplefilter("default", DataWarning)
        warnings.showwarning = _show_warning
        try:
            return parsed.run(parsed) or 0
        except UserError as error:
            print(f"plugdx: error: {error}", file=sys.stderr)
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            print(f"plugdx: error: {place}{error.strerror or error}", file=sys.stderr)
        except KeyboardInterrupt:
            print("plugdx: interrupted", file=sys.stderr)
            return 130
    return 2


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="plugdx", description="Train diagnosis models from plugins and ship them as ONNX."
    )
    parser.add_argument("--version", action="version", version=f"plugdx {version('plugdx')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in (found.name for found in pkgutil.iter_modules(__path__)):
        if not name.startswith("_"):
            module = importlib.import_module(f".{name}", __name__)
            command = commands.add_parser(
                name.replace("_", "-"),
                help=module.__doc__,
                description=module.__doc__,
                allow_abbrev=False,
            )
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"plugdx: warning: {message}", file=sys.stderr)
