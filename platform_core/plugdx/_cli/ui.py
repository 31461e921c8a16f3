"""Browse runs in MLflow's UI, on this machine only."""

import os
import socket
import sys
from argparse import ArgumentParser, Namespace

from plugdx_runtime import UserError

_LOOPBACK = "127.0.0.1"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=5000, help="default: 5000")


def run(arguments: Namespace) -> None:
    from .._tracking import check_tracking, tracking_uri

    uri = tracking_uri()
    if uri.startswith(("http:", "https:", "databricks")):
        raise UserError("MLFLOW_TRACKING_URI names a server, which has its own UI at that address")
    try:
        socket.create_server((_LOOPBACK, arguments.port)).close()
    except (OSError, OverflowError):
        raise UserError(f"port {arguments.port} is not free; name another with --port") from None
    check_tracking()
    print(f"Serving MLflow at http://{_LOOPBACK}:{arguments.port} (Ctrl-C stops it)", flush=True)
    server = ["ui", "--host", _LOOPBACK, "--port", str(arguments.port), "--workers", "1"]
    # Its job runner would start many processes that browsing runs never needs.
    settings = {"MLFLOW_BACKEND_STORE_URI": uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    os.execve(sys.executable, [sys.executable, "-m", "mlflow", *server], os.environ | settings)
