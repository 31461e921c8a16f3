import pandas as pd
import pytest

import plugdx
import plugdx_runtime


def test_the_page_assigns_a_code_that_training_never_saw(
    make_notes, new_tab, export, serving, tmp_path
):
    names = {
        "effusion": "Pleural effusion",
        "fracture": "Femoral fracture",
        "otitis": "Otitis",
        "pneumonia": "Lobar pneumonia",
        "ulcer": "Ulcer of cornea",
    }
    codes = tmp_path / "codes.csv"
    pd.DataFrame({"label": list(names), "name": list(names.values())}).to_csv(codes, index=False)
    data = {"type": "notes", "train": make_notes(150), "id": "id", "codes": str(codes)}
    config = {"pipeline": "deeptag", "data": data, "encoder": "phrases", "copies": 1}
    folder = plugdx.train(config, tmp_path / "coder").folder
    note = "The patient was seen today. The cornea has ulcers. No lobar pneumonia."
    [expected] = plugdx_runtime.load(folder).predict([{"text": note}])
    assert expected["labels"] == "ulcer"
    with serving(export(folder, tmp_path / "site")) as address:
        tab = new_tab(service_workers="block").open(address)
        tab.paste(note)
        shown = tab.probabilities
    assert max(shown.values()) == pytest.approx(expected["p_ulcer"], abs=0.01)
    assert not tab.faults
