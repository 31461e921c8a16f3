"""What the user can mend, and what they should know."""


class UserError(ValueError):
    """A mistake in a file, config or value. The message names the place and what to do."""


class DataWarning(UserWarning):
    """The input was usable, but not as expected: a question's column is absent, say."""
