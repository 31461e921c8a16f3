"""Answers that could be taken for other answers."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import plugdx
import plugdx_runtime


@pytest.fixture(scope="module")
def model(make_visits, tmp_path_factory):
    """Trained from SPSS, where ``pain`` has value labels and ``female`` is a bare 0 or 1."""
    folder, rows = tmp_path_factory.mktemp("records"), np.arange(200)
    visits = make_visits(200)[["temp", "dx_malaria"]].assign(
        pain=rows % 3 + 1,
        female=rows % 2,
        rash=np.resize(["yes", "no", "Y", "N", "unknown"], 200),
    )
    labels = {"pain": {1: "mild", 2: "moderate", 3: "severe"}}
    pyreadstat.write_sav(visits, folder / "v.sav", variable_value_labels=labels)
    data = {"type": "table", "train": str(folder / "v.sav"), "targets": "dx_*"}
    config = {"pipeline": "modn", "data": data | {"missing": {"temp": [99.9]}}, "folds": 2}
    return plugdx.train(config | {"answer_decoder": None}, folder / "model")


@pytest.mark.parametrize(
    ("question", "labels", "meant"),
    [
        ("pain", {1: "unbearable", 2: "mild"}, None),
        ("pain", {1: "severe", 2: "mild"}, "severe"),
        ("female", {1: "man", 2: "woman"}, None),
        ("female", {0: "man", 1: "woman"}, 1),
    ],
)
def test_a_code_stands_for_its_label_only_where_that_is_safe(
    model, tmp_path, question, labels, meant
):
    frame = pd.DataFrame({"temp": [38.0], question: [1]})
    pyreadstat.write_sav(frame, tmp_path / "new.sav", variable_value_labels={question: labels})
    found = model.predict(tmp_path / "new.sav").iloc[0]
    assert found.risk == model.predict(frame.assign(**{question: meant})).risk[0]
    assert found["flags"] == ("" if meant else f"unseen_category:{question}")


def test_f_beside_m_is_not_false(model):
    with pytest.raises(plugdx.UserError, match="'female' holds M and F"):
        model.predict(pd.DataFrame({"female": ["F", "M"]}))
    letters, digits = (model.predict(pd.DataFrame({"female": x})) for x in (["F", "T"], [0, 1]))
    pd.testing.assert_frame_equal(letters, digits)


def test_spellings_of_yes_and_no_merge_beside_another_word(model):
    found = model.predict(pd.DataFrame({"rash": ["yes", "Y", "true", "1", "no", "0", "unknown"]}))
    assert list(pd.factorize(found.p_dx_malaria.round(6))[0]) == [0, 0, 0, 0, 1, 1, 2]
    assert set(found["flags"]) == {""}


def test_a_missing_code_is_compared_by_value_on_a_device_too(model):
    coded, absent = plugdx_runtime.load(model.folder).predict([{"temp": "99.90"}, {}])
    assert coded == absent


def test_known_numbers_do_not_make_a_foreign_note_readable(make_notes, tmp_path):
    notes = make_notes(60)
    notes.assign(text=notes.text + " Aged 45.").to_csv(tmp_path / "notes.csv", index=False)
    data = {"type": "notes", "train": str(tmp_path / "notes.csv")}
    coder = plugdx.train({"pipeline": "deeptag", "data": data, "encoder": "terms"}, tmp_path / "m")
    found = coder.predict(pd.DataFrame({"text": ["患者45岁", "Пациент 45 лет", "aged 45"]}))
    assert list(found.abstain) == [True, True, False]
