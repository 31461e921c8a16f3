"""Adapting a model of one diagnosis, to a site that has a diagnosis of its own."""

import numpy as np
import pytest

import plugdx

pytestmark = pytest.mark.filterwarnings("ignore::plugdx.DataWarning")
OLD = ["p_Fever, other", "p_malaria", "p_pneumonia"]


def with_measles(cases):
    return cases.assign(cause=cases.cause.mask(cases.noise > 0.8, "measles"))


@pytest.mark.parametrize("strategy", ["modular", "fine-tune"])
def test_a_new_diagnosis_takes_its_share_from_the_old(
    diagnosis_model, make_cases, strategy, tmp_path
):
    site, unseen = with_measles(make_cases(300, seed=5)), with_measles(make_cases(400, seed=6))
    config = {
        "data": {"type": "table", "train": site, "id": "child", "diagnosis": "cause"},
        "folds": 2,
    }
    adapted = plugdx.adapt(diagnosis_model, config, tmp_path / "site", strategy=strategy)
    before, after = diagnosis_model.predict(unseen), adapted.predict(unseen)
    np.testing.assert_allclose(after.filter(like="p_").sum(axis=1), 1, atol=1e-5)
    measles = unseen.cause == "measles"
    assert after.p_measles.mean() == pytest.approx(measles.mean(), abs=0.05)
    assert (after.labels == unseen.cause).mean() > (before.labels == unseen.cause).mean() + 0.05
    if strategy == "modular":
        among_old = after[OLD].div(after[OLD].sum(axis=1), axis=0)
        np.testing.assert_allclose(among_old, before[OLD], atol=1e-3)


def test_a_site_with_yes_no_labels_is_refused(diagnosis_model, modn_config, tmp_path):
    with pytest.raises(plugdx.UserError, match="predicts one diagnosis"):
        plugdx.adapt(diagnosis_model, modn_config, tmp_path / "site")
