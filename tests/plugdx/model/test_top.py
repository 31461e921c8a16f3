"""``top`` gives the likeliest labels in place of a column for each."""

import pandas as pd
import pytest

from plugdx import UserError

NOTES = pd.DataFrame({"id": ["a", "b"], "text": ["There is lobar pneumonia. Otitis.", ""]})


def test_the_ranking_holds_the_greatest_of_the_p_columns(cli, deeptag_model, tmp_path):
    NOTES.to_csv(tmp_path / "notes.csv", index=False)
    flags = "--top", 2, "--out", tmp_path / "top.csv"
    assert cli("predict", deeptag_model.folder, tmp_path / "notes.csv", *flags)[0] == 0
    top = pd.read_csv(tmp_path / "top.csv", keep_default_na=False)
    assert list(top) == ["id", "ranking", "ranking_p", "labels", "risk", "abstain", "flags"]
    expected = deeptag_model.predict(NOTES).filter(like="p_").iloc[0].nlargest(2)
    assert [f"p_{label}" for label in top.ranking[0].split("|")] == list(expected.index)
    assert [*map(float, top.ranking_p[0].split("|"))] == pytest.approx(list(expected), rel=1e-5)
    assert top.ranking[1] == top.ranking_p[1] == ""


def test_it_may_exceed_the_labels_but_not_be_zero(deeptag_model):
    assert deeptag_model.predict(NOTES, top=99).ranking[0].count("|") == 3
    with pytest.raises(UserError, match="top is 0"):
        deeptag_model.predict(NOTES, top=0)
