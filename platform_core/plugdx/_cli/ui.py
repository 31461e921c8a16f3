"""Browse runs in MLflow's UI, on this machine only."""

import os
import sys
from argparse import ArgumentParser, Namespace

from plugdx_runtime import UserError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=5000)


def run(arguments: Namespace) -> None:
    from .._tracking import tracking_uri

    uri = tracking_uri(create=True)
    if uri.startswith(("http:", "https:")):
        raise UserError("MLFLOW_TRACKING_URI names a server, which has its own UI at that address")
    print(f"Serving MLflow at http://127.0.0.1:{arguments.port} (Ctrl-C stops it)", flush=True)
    server = ["ui", "--host", "127.0.0.1", "--port", str(arguments.port), "--workers", "1"]
    # Its job runner would start many processes that browsing runs never needs.
    settings = {"MLFLOW_BACKEND_STORE_URI": uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    os.execve(sys.executable, [sys.executable, "-m", "mlflow", *server], os.environ | settings)
