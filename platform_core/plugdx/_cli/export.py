"""The command ``plugdx export``."""

from plugdx_runtime import UserError

from ..commands import Arguments, Command, Parser


class Export(Command):
    """Pack a model for a device or a browser."""

    def add_arguments(self, parser: Parser) -> None:
        parser.add_model()
        parser.add_argument("--format", required=True, help="onnx, web, mlflow, or a plugin's name")
        parser.add_argument("--int8", action="store_true", help="store weights in 8 bits")
        parser.add_out("DIR", "the folder to write")
        parser.add_overrides("an option of the exporter")

    def run(self, arguments: Arguments) -> None:
        from .._config.file import read_config
        from .._model.folder import replacing
        from .._model.model import open_model
        from .._plugins.lookup import build_plugin

        model = open_model(arguments.load_model())
        if arguments.out.resolve().is_relative_to(model.folder.resolve()):
            raise UserError(f"{arguments.out} is the model's own folder; name another")
        part = {"type": arguments.format, **({"int8": True} if arguments.int8 else {})}
        exporter = build_plugin("exporter", read_config(part, arguments.overrides).values)
        with replacing(arguments.out) as folder:
            exporter.export(model.runtime, folder)
        print(f"Wrote {arguments.out}.")
