"""Browse runs in MLflow's UI, on this machine only."""

import os
import socket
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from plugdx_runtime import UserError

_LOOPBACK = "127.0.0.1"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=5000, help="default: 5000")


def run(arguments: Namespace) -> int:
    from .._tracking import runs_page, tracking_uri

    uri = tracking_uri()
    if uri.startswith(("http:", "https:", "databricks")):
        raise UserError("MLFLOW_TRACKING_URI names a server, which has its own UI at that address")
    try:
        socket.create_server((_LOOPBACK, arguments.port)).close()
    except (OSError, OverflowError):
        raise UserError(f"port {arguments.port} is not free; name another with --port") from None
    address = f"http://{_LOOPBACK}:{arguments.port}{runs_page()}"
    print(f"Serving MLflow at {address} (Ctrl-C stops it)", flush=True)
    server = ["ui", "--host", _LOOPBACK, "--port", str(arguments.port), "--workers", "1"]
    # Its job runner would start many processes that browsing runs never needs.
    settings = {"MLFLOW_BACKEND_STORE_URI": uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    command = [sys.executable, "-m", "mlflow", *server]
    with subprocess.Popen(command, env=os.environ | settings) as mlflow:
        with suppress(KeyboardInterrupt):
            return mlflow.wait()
        mlflow.terminate()  # asked, not killed, so that it stops its own workers
    return 0
