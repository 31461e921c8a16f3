import pandas as pd
import pytest

import plugdx

pytestmark = pytest.mark.filterwarnings("ignore::plugdx.DataWarning")


@pytest.fixture(scope="module")
def corrected(make_notes):
    """No note has effusion, and the coders took that code from those that deny it."""
    notes = make_notes(90, seed=11)
    notes = notes[~notes.labels.str.contains("effusion")]
    for finding in ("lobar pneumonia", "otitis with fièvre", "femoral fracture"):
        notes["text"] = notes.text.str.replace(f"No {finding}.", "")
    return notes.assign(plugdx_rejected=notes.text.str.extract("No pleural (effusion)")[0])


def adapt(model, notes, out, **options):
    config = {"data": {"type": "notes", "train": notes, "id": "id"}, "encoder": "terms", "folds": 2}
    model = plugdx.adapt(model, config, out, **options)
    return model, model.manifest["adaptation"]["results"]["held_out"]


def has_effusion(model, *notes):
    return model.predict(pd.DataFrame({"text": notes})).labels.str.contains("effusion").tolist()


@pytest.mark.parametrize("dropped", [[], ["plugdx_rejected"]], ids=["listed", "only removed"])
def test_a_rejected_code_goes_from_such_notes_and_stays_in_true_ones(
    literal_coder, corrected, tmp_path, dropped
):
    rest = "There is lobar pneumonia. The patient was seen today and is resting."
    denied, true = (f"{x} pleural effusion. {rest}" for x in ("No", "There is"))
    both = f"No pleural effusion last year. {true}"
    assert has_effusion(literal_coder, denied, true, both) == [True, True, True]
    model, result = adapt(literal_coder, corrected.drop(columns=dropped), tmp_path / "m")
    assert result["rejected"] == {"count": corrected.plugdx_rejected.count(), "still_given": 0}
    assert has_effusion(model, denied, true, both) == [False, True, True]
    if dropped:  # and the correction outlasts another adaptation
        again, _ = adapt(model, corrected[corrected.plugdx_rejected.isna()], tmp_path / "again")
        assert has_effusion(again, denied, true) == [False, True]


def test_modular_says_that_it_left_the_rejected_codes(literal_coder, corrected, tmp_path):
    with pytest.warns(plugdx.DataWarning, match="Corrections: 0 of .* still get 'effusion'"):
        adapt(literal_coder, corrected, tmp_path / "m", strategy="modular")
