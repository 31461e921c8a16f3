"""Runs one of Flower's services, and stops it when the process that started it has gone."""

import os
import signal
import sys
import threading
from importlib.metadata import entry_points


def _stop_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # this returns even if the parent is killed
    signal.raise_signal(signal.SIGINT)
    threading.Event().wait(5)
    os._exit(1)


threading.Thread(target=_stop_with_parent, daemon=True).start()
(_command,) = entry_points(group="console_scripts", name=sys.argv.pop(1))
_command.load()()
