"""Serves a folder of static files to browsers on this machine."""

import sys
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from plugdx_runtime import UserError

_HOST = "127.0.0.1"


class Files(SimpleHTTPRequestHandler):
    # The system's own table of types can be wrong, and a browser then refuses the scripts.
    extensions_map = {".js": "text/javascript", ".wasm": "application/wasm"}

    def handle(self) -> None:
        with suppress(ConnectionError):  # the tab was closed
            super().handle()

    def is_addressed_here(self) -> bool:
        """Another site could otherwise read from us, by pointing its own name at this machine."""
        return self.headers.get("Host", "").rsplit(":", 1)[0] in (_HOST, "localhost")

    def send_head(self) -> Any:
        if not self.is_addressed_here():
            return self.send_error(HTTPStatus.FORBIDDEN)
        # The last model served here may have been written in the same second as this one.
        del self.headers["If-Modified-Since"]
        return super().send_head()

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-cache")
        super().end_headers()

    def log_message(self, *_: Any) -> None:
        pass


class LoopbackServer(ThreadingHTTPServer):
    request_queue_size = 64  # a page asks for all its modules at once
    handler = Files
    # On Windows, SO_REUSEADDR would let a second server take a port that is in use.
    allow_reuse_address = sys.platform != "win32"

    def __init__(self, folder: Path, port: int) -> None:
        try:
            super().__init__((_HOST, port), partial(self.handler, directory=str(folder)))
        except (OSError, OverflowError) as error:
            raise UserError(f"cannot serve on port {port} ({error}); name another --port") from None
        self.address = f"http://{_HOST}:{self.server_port}/"
