"""One of Flower's services as a child process, and the way to take its tasks."""

import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import httpx
from flwr.app import ConfigRecord, Message, RecordDict
from flwr.proto.runtime_pb2 import AcquireTaskRequest
from flwr.supercore.interceptors import SuperExecAuthHttpInterceptor
from flwr.supercore.runtime import RuntimeHttpClient

POLL_SECONDS = 0.3


class Service:
    """Only this process knows the secret by which the service's tasks are taken."""

    def __init__(
        self,
        name: str,
        arguments: Sequence[object],
        address: str,
        authority: bytes | None,
        home: Path,
    ) -> None:
        self._log, secret, secret_file = (
            home / f"{name}.log",
            secrets.token_bytes(32),
            home / "secret",
        )
        secret_file.write_bytes(secret)
        command = [sys.executable, "-m", str(__package__), name, *map(str, arguments)]
        command += ["--isolation", "process", "--superexec-auth-secret-file", str(secret_file)]
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=subprocess.STDOUT,
                env=os.environ | {"FLWR_HOME": str(home)},
            )
        signed = SuperExecAuthHttpInterceptor(
            master_secret=secret, protected_methods={"/flwr.proto.Runtime/AcquireTask"}
        )
        self._tasks = RuntimeHttpClient.from_server_address(
            address, not authority, authority, [signed]
        )

    @property
    def failure(self) -> str | None:
        """The end of its log, once it has stopped."""
        if self._process.poll() is None:
            return None
        lines = self._log.read_text("utf-8", errors="replace").split("\n")
        return " ".join([line.strip() for line in lines if line.strip()][-4:]) or "It stopped."

    def take_task(self, kind: str) -> str | None:
        """The token of a waiting task, if there is one."""
        with suppress(httpx.TransportError):  # it is starting or stopping
            return (
                self._tasks.AcquireTask(AcquireTaskRequest(supported_task_types=[kind])).token
                or None
            )
        return None

    def stop(self) -> None:
        self._tasks.close()
        self._process.communicate()  # this closes its input, which it waits on


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wrapped(payload: bytes) -> RecordDict:
    return RecordDict({"plugdx": ConfigRecord({"payload": payload})})


def unwrapped(message: Message) -> bytes:
    payload = message.content.config_records.get("plugdx", ConfigRecord()).get("payload")
    return payload if isinstance(payload, bytes) else b""
