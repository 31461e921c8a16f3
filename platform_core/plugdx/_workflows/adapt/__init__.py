"""``adapt``: ports a model to another site, from its folder and that site's records alone."""

from .flow import Adaptation, adapt

__all__ = ["Adaptation", "adapt"]
