"""The ``plugdx`` program. It runs the core's own commands, and those of plugins."""

import atexit
import gc
import io
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from plugdx_runtime import DataWarning, UserError

from ._dispatch import run


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 2 for a mistake that the user can mend."""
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
            return run(sys.argv[1:] if arguments is None else arguments)
        except UserError as error:
            print(f"plugdx: error: {error}", file=sys.stderr)
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            print(f"plugdx: error: {place}{error.strerror or error}", file=sys.stderr)
        except KeyboardInterrupt:
            print("plugdx: interrupted", file=sys.stderr)
            return 130
    return 2


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"plugdx: warning: {message}", file=sys.stderr)
