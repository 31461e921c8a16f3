from ._errors import DataWarning, UserError

__all__ = ["DataWarning", "UserError"]
