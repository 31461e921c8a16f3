"""The whole pluggy interface: one hook."""

from typing import Literal, Protocol, get_args

import pluggy

Kind = Literal[
    "encoder",
    "decoder",
    "estimator",
    "loss",
    "abstention",
    "correction",
    "dataset",
    "input",
    "outcome",
    "exporter",
    "command",
]
KINDS: tuple[Kind, ...] = get_args(Kind)

hookspec = pluggy.HookspecMarker("plugdx")
hookimpl = pluggy.HookimplMarker("plugdx")


class Register(Protocol):
    """Offers one plugin. Give ``"module:Class"``, so that it is imported only when used."""

    def __call__(self, kind: Kind, name: str, plugin: str | type) -> None: ...


@hookspec
def plugdx_register(register: Register) -> None:
    """Call ``register`` once for each plugin in the package."""
