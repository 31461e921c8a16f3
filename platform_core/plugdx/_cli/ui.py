"""The command ``plugdx ui``."""

import os
import socket
import subprocess
import sys
import threading
import time
import webbrowser
from contextlib import suppress

from plugdx_runtime import UserError

from ..commands import Arguments, Command, Parser

_LOOPBACK = "127.0.0.1"


class Ui(Command):
    """Browse runs in MLflow's UI, on this machine only."""

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument("--port", type=int, default=5000, help="default: 5000")
        parser.add_argument("--no-browser", action="store_true", help="only print the address")

    def run(self, arguments: Arguments) -> int:
        from .._tracking import runs_page, tracking_uri

        uri = tracking_uri()
        if uri.startswith(("http:", "https:", "databricks")):
            raise UserError(
                "MLFLOW_TRACKING_URI names a server, which has its own UI at that address"
            )
        try:
            socket.create_server((_LOOPBACK, arguments.port)).close()
        except (OSError, OverflowError):
            raise UserError(
                f"port {arguments.port} is not free; name another with --port"
            ) from None
        address = f"http://{_LOOPBACK}:{arguments.port}{runs_page()}"
        server = ["ui", "--host", _LOOPBACK, "--port", str(arguments.port), "--workers", "1"]
        # It would print its bare address, which opens on a page about tracing.
        server += ["--uvicorn-opts", "--log-level warning"]
        # Its job runner would start many processes that browsing runs never needs.
        settings = {"MLFLOW_BACKEND_STORE_URI": uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        settings["PYTHONWARNINGS"] = "ignore"  # they are about MLflow's own dependencies
        command = [sys.executable, "-m", "mlflow", *server]
        with subprocess.Popen(command, env=os.environ | settings) as mlflow:
            with suppress(KeyboardInterrupt):
                if _listening(mlflow, arguments.port):
                    print(f"Serving MLflow at {address} (Ctrl-C stops it)", flush=True)
                    if sys.stdout.isatty() and not arguments.no_browser:
                        # Some browsers return only when they are closed.
                        threading.Thread(
                            target=webbrowser.open, args=[address], daemon=True
                        ).start()
                return mlflow.wait()
            mlflow.terminate()  # asked, not killed, so that it stops its own workers
        return 0


def _listening(server: subprocess.Popen[bytes], port: int) -> bool:
    """Wait until it takes connections, or has ended."""
    while server.poll() is None:
        with suppress(OSError), socket.create_connection((_LOOPBACK, port), timeout=1):
            return True
        time.sleep(0.1)
    return False
