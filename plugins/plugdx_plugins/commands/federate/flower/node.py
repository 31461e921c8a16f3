"""A site's end: a SuperNode, whose messages this process answers."""

import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import httpx
from flwr.app import Message
from flwr.common.constant import SubStatus
from flwr.supercore.constant import TaskType
from flwr.supercore.heartbeat import HeartbeatSender, make_task_heartbeat_fn_http
from flwr.supercore.interceptors import RuntimeTokenHttpInterceptor
from flwr.supercore.runtime import RuntimeHttpClient
from flwr.supernode.runtime.run_clientapp import pull_task_input, push_message, push_task_output

from plugdx_runtime import UserError

from ..settings import Address, Membership
from .service import POLL_SECONDS, Service, free_port, unwrapped, wrapped

_RETRY_SECONDS = 3
_LAST_REPLY_SECONDS = 3  # for the SuperNode to pass the last reply on


def serve(
    link: Address,
    site: str,
    settings: Membership,
    answer: Callable[[bytes], bytes],
    finished: Callable[[], bool],
    say: Callable[[str], None],
) -> None:
    """Answer requests until ``finished``. The SuperNode is started again whenever it stops."""
    arguments: list[object] = ["--superlink", link, "--host", "127.0.0.1"]
    if tls := settings.tls:
        arguments += ["--root-certificates", tls.authority, "--auth-supernode-private-key", tls.key]
    else:
        arguments.append("--insecure")
    heard, said = time.monotonic(), None
    while True:
        address = f"127.0.0.1:{(port := free_port())}"
        with tempfile.TemporaryDirectory(prefix="plugdx-") as home:
            node = Service(
                "flower-supernode", [*arguments, "--port", port], address, None, Path(home)
            )
            try:
                while not (failure := node.failure):
                    if token := node.take_task(TaskType.CLIENT_APP):
                        _reply(
                            address, token, lambda asked: answer(asked) if asked else site.encode()
                        )
                        heard = time.monotonic()
                    if finished():
                        return time.sleep(_LAST_REPLY_SECONDS)
                    _require_patience(heard, link, settings)
                    time.sleep(POLL_SECONDS)
            finally:
                node.stop()
        if failure != said:
            say(f"The link at {link} did not let this site in, so it will try again. {failure}")
        said = failure
        _require_patience(heard, link, settings)
        time.sleep(_RETRY_SECONDS)


def _require_patience(heard: float, link: Address, settings: Membership) -> None:
    if time.monotonic() - heard > settings.patience:
        raise UserError(
            f"nothing has come from the coordinator at {link} for {settings.patience:g} seconds. "
            "Check the address and the files under 'federation.tls', and join again"
        )


def _reply(address: str, token: str, answer: Callable[[bytes], bytes]) -> None:
    """If the SuperNode stops meanwhile, the coordinator asks again."""
    client = RuntimeHttpClient.from_server_address(
        address, True, None, [RuntimeTokenHttpInterceptor(token)]
    )
    heartbeat = HeartbeatSender(make_task_heartbeat_fn_http(client))
    heartbeat.start()
    try:
        with suppress(httpx.HTTPError):
            message, context, _, _ = pull_task_input(client)
            reply = Message(wrapped(answer(unwrapped(message))), reply_to=message)
            push_message(client, reply, context)
            push_task_output(client, context, SubStatus.COMPLETED, "")
    finally:
        heartbeat.stop()
        client.close()
