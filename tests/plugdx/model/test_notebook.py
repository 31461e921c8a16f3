"""A model in a notebook: explained, shown, copied and pickled."""

import copy
import math
import pickle
import shutil
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import plugdx
from plugdx._statistics.shapley import EXACT, shapley

pytestmark = pytest.mark.filterwarnings("ignore::plugdx.DataWarning")


def test_shares_are_the_mean_over_every_order_of_the_answers(modn_model):
    record = {"temp": 39.4, "age": 14, "cough": "yes", "rdt": "pos"}
    expected = dict.fromkeys([*record, "noise"], 0.0)
    for order in permutations(record):
        known = [
            {name: record[name] if name in order[:n] else None for name in record} for n in range(5)
        ]
        steps = modn_model.predict(pd.DataFrame(known)).p_dx_malaria.diff()[1:]
        for name, step in zip(order, steps, strict=True):
            expected[name] += step / math.factorial(4)
    frame = pd.DataFrame([record], index=["visit"])
    shares = modn_model.explain(frame[["rdt", "cough", "age", "temp"]], "dx_malaria")
    assert shares.loc["visit"].to_dict() == pytest.approx(expected, abs=1e-5)
    whole = modn_model.predict(frame).p_dx_malaria.item()
    assert shares.attrs["baseline"] + shares.loc["visit"].sum() == pytest.approx(whole, abs=1e-5)


def test_sampled_orders_come_close_to_enumeration():
    weights = np.random.default_rng(0).normal(size=EXACT)

    def worth(coalitions):  # players after the first EXACT add nothing
        return 1 / (1 + np.exp(1 - coalitions[:, :EXACT] @ weights[:, None]))

    exact, sampled = shapley(worth, EXACT, 64), shapley(worth, EXACT + 9, 64)
    np.testing.assert_allclose(sampled[:EXACT], exact, atol=0.01)
    assert not sampled[EXACT:].any() and sampled.sum() == pytest.approx(exact.sum())


def test_explain_names_what_it_cannot_do(modn_model, deeptag_model, make_visits, make_notes):
    with pytest.raises(plugdx.UserError, match="Did you mean 'dx_malaria'"):
        modn_model.explain(make_visits(2), "malaria")
    with pytest.raises(plugdx.UserError, match="use evidence"):
        deeptag_model.explain(make_notes(2), "otitis")


def test_a_pickle_outlives_the_folder(modn_model, make_visits, tmp_path):
    model, visits = plugdx.load(shutil.copytree(modn_model.folder, tmp_path / "m")), make_visits(9)
    pickled, copied = pickle.dumps(model), copy.deepcopy(model)
    shutil.rmtree(model.folder)
    for other in (pickle.loads(pickled), copied):
        pd.testing.assert_frame_equal(other.predict(visits), modn_model.predict(visits))
    with pytest.raises(plugdx.UserError, match="has changed since"):
        pickle.dumps(model)


def test_it_shows_itself_with_the_user_s_text_as_text(modn_model, diagnosis_model, tmp_path):
    shown = plugdx.load(shutil.copytree(modn_model.folder, tmp_path / "<b>&"))._repr_html_()
    for part in ("&lt;b&gt;&amp;", "dx_malaria", "mean AUROC", "042, neg, pos", "No error rate"):
        assert part in shown
    assert (
        "top-3" in diagnosis_model._repr_html_()
        and "threshold" not in diagnosis_model._repr_html_()
    )
