"""The coordinator's end: a SuperLink, on which it asks every site and waits for their replies."""

import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import httpx
from flwr.app import Message
from flwr.cli.build import build_fab_from_files
from flwr.common.serde import run_from_proto
from flwr.proto.control_pb2 import ListNodesRequest, RegisterNodeRequest, StartRunRequest
from flwr.proto.fab_pb2 import Fab
from flwr.proto.runtime_pb2 import PullTaskInputRequest
from flwr.supercore.constant import TaskType
from flwr.supercore.control import ControlHttpClient
from flwr.supercore.heartbeat import HeartbeatSender, make_task_heartbeat_fn_http
from flwr.supercore.task_identity import TaskIdentity
from flwr.superlink.grid import HttpGrid

from plugdx_runtime import UserError

from ..settings import Address, Coordination
from .credentials import public_key
from .service import POLL_SECONDS, Service, unwrapped, wrapped

_START_SECONDS = 120
# Flower starts no run without an app. This one holds no code, and nobody opens it.
_APP = b"""
[project]
name = "plugdx"
version = "1"
[tool.flwr.app]
publisher = "plugdx"
[tool.flwr.app.components]
serverapp = "plugdx:federate"
clientapp = "plugdx:join"
"""

_Connection = tuple[int, str]
"""A node's id, and when it last came online. A site that rejoins has lost the messages before
that."""


@dataclass
class Link:
    _grid: HttpGrid
    _service: Service
    _settings: Coordination
    _registered: Mapping[int, str]
    """The site of each node that proves itself by a key."""
    _watch: Callable[[], None]
    _named: dict[str, _Connection] = field(default_factory=dict)
    _greeted: dict[_Connection, str] = field(default_factory=dict)

    def ask(self, requests: Mapping[str, bytes], patience: float | None = None) -> dict[str, bytes]:
        """Each site's reply. A site that drops out and rejoins is asked again."""
        patience = self._settings.patience if patience is None else patience
        replies: dict[str, bytes] = {}
        sent: dict[str, tuple[_Connection, str]] = {}
        seen = dict.fromkeys(requests, time.monotonic())
        while waiting := [site for site in requests if site not in replies]:
            self._watch()
            if failure := self._service.failure:
                raise UserError(f"Flower's SuperLink has stopped: {failure}")
            online = self._online()
            for site in (site for site in waiting if site in online):
                seen[site] = time.monotonic()
                if site not in sent or sent[site][0] != online[site]:
                    sent[site] = online[site], self._send(online[site], requests[site])
            if away := [site for site in waiting if time.monotonic() - seen[site] > patience]:
                raise UserError(
                    f"the site {', '.join(map(repr, away))} has been away for {patience:g} s. "
                    "Once it has joined, run this command again, and it resumes from this round"
                )
            time.sleep(POLL_SECONDS)
            sites = {message: site for site, (_, message) in sent.items()}
            for reply in self._grid.pull_messages(sites) if sites else ():
                del sent[site := sites[reply.metadata.reply_to_message_id]]
                if not reply.has_error():
                    replies[site] = unwrapped(reply)
        return {site: replies[site] for site in requests}

    def pause(self, seconds: float) -> None:
        for _ in range(round(seconds / POLL_SECONDS)):
            self._watch()
            time.sleep(POLL_SECONDS)

    def _online(self) -> dict[str, _Connection]:
        """Without TLS there are no keys, so a new node is sent an empty request for its name."""
        nodes = {(node.node_id, node.last_activated_at) for node in self._grid.get_nodes()}
        if self._registered:
            return {
                self._registered[node[0]]: node for node in nodes if node[0] in self._registered
            }
        self._greeted |= {node: self._send(node, b"") for node in nodes - self._greeted.keys()}
        if greetings := {message: node for node, message in self._greeted.items() if message}:
            for reply in self._grid.pull_messages(greetings):
                self._greeted[node := greetings[reply.metadata.reply_to_message_id]] = ""
                if not reply.has_error():
                    self._named[unwrapped(reply).decode()] = node
        return {site: node for site, node in self._named.items() if node in nodes}

    def _send(self, connection: _Connection, payload: bytes) -> str:
        (message,) = self._grid.push_messages([Message(wrapped(payload), connection[0], "query")])
        return message


@contextmanager
def open_link(
    address: Address, settings: Coordination, watch: Callable[[], None]
) -> Iterator[Link]:
    """Start a SuperLink at the address. ``watch`` is called while waiting, and may raise."""
    arguments: list[object] = ["--host", settings.listen or address.host, "--port", address.port]
    arguments.append("--disable-runtime-dependency-installation")
    authority, keys = None, {}
    if tls := settings.tls:
        authority = tls.authority.read_bytes()
        keys = {site: public_key(path) for site, path in settings.sites.items() if path}
        arguments += ["--ssl-certfile", tls.certificate, "--ssl-keyfile", tls.key]
        arguments += ["--ssl-ca-certfile", tls.authority, "--enable-supernode-auth"]
    else:
        arguments.append("--insecure")
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="plugdx-")))
        service = Service("flower-superlink", arguments, str(address), authority, home)
        stack.callback(service.stop)
        control = ControlHttpClient.from_server_address(str(address), not tls, authority, [])
        stack.callback(control.close)
        _wait_until_up(service, control, address)
        registered = {
            control.RegisterNode(RegisterNodeRequest(public_key=key)).node_id: site
            for site, key in keys.items()
        }
        app, _ = build_fab_from_files({"pyproject.toml": _APP})
        control.StartRun(StartRunRequest(fab=Fab(content=app)))
        grid = HttpGrid(
            str(address), not tls, authority, token=service.take_task(TaskType.SERVER_APP) or ""
        )
        stack.callback(grid.close)
        heartbeat = HeartbeatSender(make_task_heartbeat_fn_http(grid._runtime_client))
        heartbeat.start()
        stack.callback(heartbeat.stop)
        task = grid._runtime_client.PullTaskInput(PullTaskInputRequest())
        TaskIdentity.task_id, TaskIdentity.run_id = task.task_id, task.run.run_id
        TaskIdentity.node_id = task.context.node_id
        grid.set_run(run_from_proto(task.run))
        grid._retry_invoker.max_tries = 3  # by default it would wait for ever on a dead SuperLink
        yield Link(grid, service, settings, registered, watch)


def _wait_until_up(service: Service, control: ControlHttpClient, address: Address) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while not (problem := service.failure):
        try:
            control.ListNodes(ListNodesRequest())
            return
        except httpx.TransportError as error:
            if time.monotonic() > deadline or "CERTIFICATE" in str(error):
                problem = str(error)
                break
        time.sleep(POLL_SECONDS)
    raise UserError(f"Flower's SuperLink could not be started at {address}: {problem}")
