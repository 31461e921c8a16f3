import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import requests


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def quick_config(modn_config):
    """For tests of what surrounds a training."""
    training = {"epochs": 3, "min_steps": 0}
    return {**modn_config, "encoder": "additive", "folds": 1, "training": training}


@pytest.fixture(scope="session")
def serving():
    """``with serving(command, folder) as (url, process)`` runs a server on a free loopback port."""

    @contextmanager
    def start(command, folder, **variables):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        environment = {k: v for k, v in os.environ.items() if k != "MLFLOW_TRACKING_URI"}
        environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment |= {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", **variables}
        log, url = folder / f"server-{port}.log", f"http://127.0.0.1:{port}"
        with log.open("w") as output:
            process = subprocess.Popen(
                [*command.split(), "--port", str(port)],
                cwd=folder,
                env=environment,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            for _ in range(1200):
                assert process.poll() is None, log.read_text()
                with suppress(requests.RequestException):
                    if requests.get(f"{url}/health", timeout=5).ok:
                        break
                time.sleep(0.2)
            yield url, process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    return start
