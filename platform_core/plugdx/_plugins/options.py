"""The base of every options model, and the types that options share."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    ValidationInfo,
)


class Options(BaseModel):
    """A plugin's options. Unknown keys are refused. A docstring under a field describes it."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
    )


class Plugin:
    """What every kind of plugin has: an options model, and options to be checked with."""

    class Options(Options):
        pass

    def __init__(self, options: Any) -> None:
        super().__init__()
        self.options = options

    @classmethod
    def check_options(cls, folder: Path) -> Iterable[Mapping[str, object]]:
        """The sets of options that ``plugdx plugins check`` builds it with.

        Args:
            folder: What paths are relative to. It holds a synthetic ``visits.csv``,
                ``notes.csv`` and ``outcomes.csv``, and the plugin may write files of its own there.

        >>> plugdx.data.Dataset.check_options(Path())
        [{}]
        """
        return [{}]


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    return (info.context or {}).get("folder", Path()) / path.expanduser()


def _listed(value: Any) -> Any:
    return [] if value is None else [value] if isinstance(value, str | int) else value


ConfigPath = Annotated[
    Path,
    AfterValidator(_beside_config),
    PlainSerializer(lambda path: path.name, return_type=str, when_used="json"),
]
"""A path relative to the config. Only the file's name is stored with a model, or tracked."""

Names = Annotated[list[str], BeforeValidator(_listed)]
"""Names or patterns such as ``dx_*``; a single one needs no list."""
