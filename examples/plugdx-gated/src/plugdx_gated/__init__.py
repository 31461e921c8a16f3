"""Offers this package's plugins to plugdx, which imports each one only when it is used."""

from plugdx_registry import Register, hookimpl


@hookimpl
def plugdx_register(register: Register) -> None:
    register("encoder", "gated", "plugdx_gated.encoder:GatedEncoder")
    register("loss", "focal", "plugdx_gated.loss:FocalLoss")
