"""The command ``plugdx consult``."""

from contextlib import suppress
from pathlib import Path

from plugdx.commands import Arguments, Command, Parser, build_plugin, read_config

from . import _flags


class Consult(Command):
    """Try a model in the browser: its web export, served on this machine only."""

    def add_arguments(self, parser: Parser) -> None:
        parser.add_model()
        parser.add_argument(
            "--port", type=int, default=8642, help="default: 8642; 0 for any free one"
        )
        _flags.add_gaps(parser, "ignored, where the model can")
        parser.add_overrides("an option of the web exporter")

    def run(self, arguments: Arguments) -> None:
        from tempfile import TemporaryDirectory

        from plugdx.models import open_model

        from ._loopback import LoopbackServer

        model = open_model(arguments.load_model())
        keys = {"type": "web", "gaps": arguments.gaps}
        exporter = build_plugin("exporter", read_config(keys, arguments.overrides).values)
        with (
            TemporaryDirectory(prefix="plugdx-consult-") as folder,
            LoopbackServer(Path(folder), arguments.port) as server,
        ):
            exporter.export(model.runtime, Path(folder))
            with suppress(KeyboardInterrupt):
                print(
                    f"Serving {arguments.model} at {server.address} (Ctrl-C stops it)", flush=True
                )
                server.serve_forever()
