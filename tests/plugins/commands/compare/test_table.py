import numpy as np
import pandas as pd
import pytest

from plugdx.outcomes import Heading
from plugdx_plugins.commands.compare.protocol import Split
from plugdx_plugins.commands.compare.table import summarised


def test_an_interval_from_two_sites_stays_within_what_a_score_can_be():
    plan = [Split(name, np.arange(50), np.arange(50)) for name in "ab"]
    results = {"first": [0.9, 0.7], "second": [0.6, 0.9]}
    frames = {name: pd.DataFrame({"auroc": values}) for name, values in results.items()}
    found = summarised(frames, plan, {"auroc": Heading("mean AUROC")})["second"]["auroc"]
    assert (found["interval"], found["standing"]) == (pytest.approx([-0.8, 0.2]), None)
