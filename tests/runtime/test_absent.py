"""A code that rests only on denied, family or hypothetical mentions says so."""

import pytest

import plugdx_runtime


@pytest.fixture(scope="module")
def coder(literal_coder):
    return plugdx_runtime.load(literal_coder.folder)


@pytest.mark.parametrize(
    ("note", "flags"),
    [
        ("There is lobar pneumonia.", ""),
        ("No lobar pneumonia.", "denied:pneumonia"),
        ("There is femoral fracture. Lobar pneumonia was ruled out.", "denied:pneumonia"),
        ("No lobar pneumonia today. There is lobar pneumonia.", ""),
        ("No appetite. There is lobar pneumonia.", ""),
        ("History of lobar pneumonia.", ""),
        ("Mother had lobar pneumonia. No appetite.", "family:pneumonia"),
        ("Review if there is lobar pneumonia.", "hypothetical:pneumonia"),
    ],
)
def test_a_code_is_flagged_only_if_nothing_affirmed_supports_it(coder, note, flags):
    others = [{"text": ""}, {"text": "No femoral fracture."}]
    *_, before, prediction = coder.predict([*others, {"text": note}])
    assert "pneumonia" in prediction["labels"].split("|")
    assert (before["flags"], prediction["flags"]) == ("denied:fracture", flags)
    assert not prediction["abstain"]


def test_a_code_that_is_not_assigned_is_not_flagged(deeptag_model):
    (row,) = plugdx_runtime.load(deeptag_model.folder).predict([{"text": "No lobar pneumonia."}])
    assert (row["labels"], row["flags"]) == ("", "")
