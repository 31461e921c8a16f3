"""Finds plugins and turns a name with options into a class with checked options.

A package adds plugins by pointing a ``plugdx`` entry point at a module like this::

    from plugdx_registry import Register, hookimpl

    @hookimpl
    def plugdx_register(register: Register) -> None:
        register("loss", "focal", "my_package.focal:Focal")
"""

from ._hooks import Register, hookimpl

__all__ = ["Register", "hookimpl"]
