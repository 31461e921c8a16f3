"""What ``plugdx`` uses of the registry. It may change in any release."""

from ._hooks import KINDS, Kind
from ._registry import Entry, Failure, Registry
from ._validation import RegistryError, unknown, validate

__all__ = ["KINDS", "Entry", "Failure", "Kind", "Registry", "RegistryError", "unknown", "validate"]
