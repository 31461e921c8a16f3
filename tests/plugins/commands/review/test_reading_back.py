"""What the other commands make of a reviewed file."""

import json

import pytest

import plugdx
from plugdx._config.file import read_config
from plugdx._config.resolve import resolve
from plugdx._model.labelled import read_splits
from plugdx._records.spans import Span
from plugdx.models import open_model, read_labelled

pytestmark = pytest.mark.filterwarnings("ignore::plugdx.DataWarning")


@pytest.fixture
def mixed(make_notes, out):
    """The drawn half has true labels. The picked half has none, so every code there is wrong."""
    notes = make_notes(240, seed=8).assign(plugdx_audit=[0, 1] * 120, plugdx_model="earlier")
    notes.loc[notes.plugdx_audit == 0, "labels"] = ""
    notes.to_csv(out, index=False)
    return notes


def test_certify_and_evaluate_judge_only_the_drawn_records(deeptag_model, mixed, out, tmp_path):
    def certificate(data):
        model = plugdx.certify(deeptag_model, data, tmp_path / "sure", precision=0.8)
        return model.manifest["certificate"]["observed"]

    with pytest.warns(plugdx.DataWarning, match="120 drawn at random are scored"):
        observed = certificate(out)
    assert observed == certificate(mixed[1::2][["id", "text", "labels"]])
    assert len(read_labelled(open_model(deeptag_model), out, {})[1]) == 120
    with pytest.raises(plugdx.UserError, match="review --audit"):
        plugdx.evaluate(deeptag_model, mixed[::2], tmp_path / "report")


def test_a_retrained_model_is_not_judged_on_the_review_that_it_learned(
    deeptag_config, mixed, out, tmp_path
):
    mixed[:12].to_csv(out, index=False)
    data = deeptag_config["data"] | {"train": [deeptag_config["data"]["train"], str(out)]}
    model = plugdx.train(deeptag_config | {"data": data, "encoder": "terms"}, tmp_path / "m")
    with pytest.raises(plugdx.UserError, match="trained on a file named reviewed"):
        plugdx.certify(model, out, tmp_path / "sure", risk=0.5)


def test_it_replaces_earlier_rows_whatever_their_file_is_like(mixed, out, tmp_path):
    earlier = mixed[["id", "text"]][:3].assign(labels=["otitis,effusion", "effusion", "otitis"])
    earlier.to_csv(first := tmp_path / "first.csv", index=False, sep=";", encoding="latin-1")
    later = mixed[:2].assign(
        labels=["otitis|fracture", ""],
        plugdx_rejected="effusion",
        coded_spans=[json.dumps([{"label": "fracture", "text": "fièvre"}]), ""],
    )
    later.to_csv(out, index=False)
    reading = {"delimiter": ";", "encoding": "latin-1", "separator": ","}
    data = {"type": "notes", "id": "id", "train": [str(first), str(out)], "test": str(out)}
    config = read_config({"pipeline": "deeptag", "data": data | reading}, ())
    loaded = resolve(config).dataset.build().load()
    splits = read_splits(loaded)
    assert loaded.schema.labels == ("fracture", "otitis")
    assert splits["train"].targets.tolist() == [[0, 1], [1, 1], [0, 0]]
    assert splits["train"].spans[1] == (Span("fracture", "fièvre"),)
    assert len(splits["test"]) == 1
