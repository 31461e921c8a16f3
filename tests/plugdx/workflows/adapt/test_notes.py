import numpy as np
import pandas as pd
import pytest

import plugdx

pytestmark = pytest.mark.filterwarnings("ignore::plugdx.DataWarning")

TERMS = {"encoder": "terms"}
CNN = {
    "encoder": {"type": "cnn", "dimension": 8, "windows": [3], "maps": 8},
    "losses": ["bce", "cluster"],
    "training": {"epochs": 8, "min_steps": 0, "rate": 0.03},
}


@pytest.fixture(scope="module", params=[TERMS, CNN], ids=["terms", "cnn"])
def coder(request, deeptag_config, tmp_path_factory):
    config = {**deeptag_config, "members": [request.param]}
    return plugdx.train(config, tmp_path_factory.mktemp("coders") / "first")


@pytest.fixture(scope="module")
def practice(make_notes, tmp_path_factory):
    """It says hydrothorax for effusion, never codes otitis, and has a code for mange."""
    notes = make_notes(240, seed=5)
    notes["labels"] = notes.labels.str.replace("otitis", "").str.replace("||", "|").str.strip("|")
    notes["text"] = notes.text.str.replace("pleural effusion", "hydrothorax")
    mange = notes.index % 4 == 0
    notes.loc[mange, "text"] += " Sarcoptes mites on scraping."
    notes.loc[mange, "labels"] = (notes.labels[mange] + "|mange").str.strip("|")
    path = tmp_path_factory.mktemp("practice") / "notes.csv"
    notes.rename(columns={"text": "history", "labels": "codes"}).to_csv(path, index=False)
    data = {"type": "notes", "train": str(path), "id": "id", "text": "history", "labels": "codes"}
    return {"data": data, "members": [TERMS], "folds": 3}


def codes(model, finding):
    note = f"the patient was seen today. {finding}"
    return model.predict(pd.DataFrame({"history": [note]})).labels[0]


def test_modular_learns_a_code_from_new_words_and_changes_no_other(
    coder, practice, make_notes, tmp_path
):
    model = plugdx.adapt(coder, practice, tmp_path / "m", strategy="modular")
    notes, old = make_notes(50, seed=6), [f"p_{label}" for label in coder.labels]
    np.testing.assert_allclose(model.predict(notes)[old], coder.predict(notes)[old], atol=1e-5)
    assert codes(model, "Sarcoptes mites on scraping.") == "mange"


def test_fine_tuning_learns_local_words_and_forgets_none(coder, practice, make_notes, tmp_path):
    model = plugdx.adapt(coder, practice, tmp_path / "m", strategy="fine-tune")
    assert "effusion" not in coder.predict(pd.DataFrame({"text": ["hydrothorax"]})).labels[0]
    assert codes(model, "There is hydrothorax.") == "effusion"
    assert codes(model, "Sarcoptes mites on scraping.") == "mange"
    notes = make_notes(200, seed=6)
    after, truth = model.predict(notes), notes.labels.str.contains("effusion")
    assert after.p_effusion[truth].median() > after.p_effusion[~truth].quantile(0.9)
    np.testing.assert_allclose(after.p_otitis, coder.predict(notes).p_otitis, atol=1e-5)


def test_a_new_codes_threshold_ignores_frozen_codes_that_fail_here(
    deeptag_model, practice, tmp_path
):
    notes = pd.read_csv(practice["data"]["train"])
    notes["history"] = notes.history.str.replace("There is [^.]*", "Unwell", regex=True)
    notes.to_csv(tmp_path / "notes.csv", index=False)
    config = practice | {"data": practice["data"] | {"train": str(tmp_path / "notes.csv")}}
    model = plugdx.adapt(deeptag_model, config, tmp_path / "m", strategy="modular")
    assert model.manifest["thresholds"][-1] > 0.1
    assigned = model.predict(notes).labels.str.contains("mange")
    assert list(assigned) == list(notes.codes.str.contains("mange", na=False))
