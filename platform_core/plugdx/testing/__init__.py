"""The checks behind ``plugdx plugins check``, for a plugin's own test suite::

    @pytest.mark.parametrize("check", checks("focal"), ids=str)
    def test_contract(check):
        check()

Nothing here needs pytest, a network or patient data.
"""

from ._checks import Check, checks
from ._invariant import CheckFailed

__all__ = ["Check", "CheckFailed", "checks"]
