"""Serves a page and answers its calls, for none but the holder of the address that it prints."""

import json
import secrets
import threading
from collections.abc import Callable, Mapping
from http import HTTPStatus
from pathlib import Path

from pydantic import ValidationError

from plugdx_runtime import UserError

from .._loopback import Files, LoopbackServer

_LARGEST_CALL = 2**22  # bytes
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Calls(Files):
    """A call is a POST of JSON. No file holds patient data, so only calls need the key."""

    server: "PrivateServer"

    def do_POST(self) -> None:
        size = self.headers.get("Content-Length", "")
        if not size.isdecimal() or int(size) > _LARGEST_CALL:
            return self._reply(HTTPStatus.BAD_REQUEST, {"error": "the call is too large"})
        body = self.rfile.read(int(size))
        if not self._is_ours():
            advice = "open the address that `plugdx review` printed; each start has a new one"
            return self._reply(HTTPStatus.FORBIDDEN, {"error": advice})
        try:
            call, arguments = self.server.calls[self.path.lstrip("/")], dict(json.loads(body))
        except (KeyError, ValueError, TypeError):
            return self._reply(HTTPStatus.BAD_REQUEST, {"error": "there is no such call"})
        try:
            with self.server.turn:
                result = call(**arguments)
        except ValidationError:
            return self._reply(HTTPStatus.BAD_REQUEST, {"error": "the call is malformed"})
        except (UserError, OSError) as error:
            return self._reply(HTTPStatus.UNPROCESSABLE_ENTITY, {"error": str(error)})
        return self._reply(HTTPStatus.OK, result)

    def _is_ours(self) -> bool:
        own = f"http://{self.headers.get('Host')}"
        key = self.headers.get("X-Key", "").encode(errors="replace")
        here = self.is_addressed_here() and self.headers.get("Origin", own) == own
        return here and secrets.compare_digest(key, self.server.key.encode())

    def _reply(self, status: HTTPStatus, content: object) -> None:
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)

    def end_headers(self) -> None:
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        super().end_headers()


class PrivateServer(LoopbackServer):
    """Its key keeps out other web pages, and this machine's other users too."""

    handler = _Calls

    def __init__(
        self,
        folder: Path,
        port: int,
        calls: Mapping[str, Callable[..., object]],
        chore: Callable[[], None] = lambda: None,
    ) -> None:
        """``chore`` is called between the page's calls, at least twice a second."""
        self.calls, self.key, self.turn = calls, secrets.token_urlsafe(16), threading.Lock()
        self._chore = chore
        super().__init__(folder, port)
        self.address += f"?key={self.key}"

    def service_actions(self) -> None:
        if self.turn.acquire(blocking=False):  # waiting would hold up new connections
            try:
                self._chore()
            finally:
                self.turn.release()

    def server_close(self) -> None:
        with self.turn:  # a decision that is being written is finished first
            self.calls = {}
            super().server_close()
