"""One diagnosis for each record, from the config to the predictions."""

import numpy as np
import pandas as pd
import pytest

import plugdx
from plugdx import DataWarning, UserError
from plugdx._config.file import read_config
from plugdx._config.resolve import resolve_and_load
from plugdx._plugins import lookup
from plugdx.data import Data, Dataset, Question, Schema
from plugdx.parts import Loss, known_mean
from plugdx.records import read_records


def test_probabilities_sum_to_one_and_the_risk_is_that_of_the_likeliest(
    diagnosis_model, make_cases
):
    cases = make_cases(200, seed=1)
    found = diagnosis_model.predict(cases)
    chances = found.filter(like="p_").rename(columns=lambda name: name[2:])
    np.testing.assert_allclose(chances.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(found.risk, 1 - chances.max(axis=1), atol=1e-5)
    assert found.labels.tolist() == chances.idxmax(axis=1).tolist()
    assert (found.labels == cases.cause).mean() > 0.62
    for (_, own), differential in zip(chances.iterrows(), found.differential, strict=True):
        listed = own[differential.split("|")]
        assert listed.is_monotonic_decreasing and listed.sum() >= 0.9 > listed[:-1].sum()


def test_a_record_with_no_answer_gets_no_differential(diagnosis_model):
    with pytest.warns(DataWarning):
        (row,) = diagnosis_model.predict(pd.DataFrame({"temp": [None]})).to_dict("records")
    assert (row["labels"], row["differential"], row["abstain"]) == ("", "", True)


def test_a_cell_is_one_diagnosis_and_an_empty_one_is_unknown(diagnosis_model, make_cases):
    cases = make_cases(5).assign(cause=[" MALARIA", "", "NA", "Fever, other", "Measles"])
    stored = diagnosis_model._stored
    records = read_records(stored.read(cases, {}), stored.schema)
    assert diagnosis_model.labels == ["Fever, other", "malaria", "pneumonia"]
    unknown = [np.nan] * 3
    np.testing.assert_array_equal(
        records.targets, [[0, 1, 0], unknown, unknown, [1, 0, 0], [0] * 3]
    )
    assert list(records.unseen) == ["Measles"]


def test_notes_can_have_one_diagnosis(make_notes, tmp_path):
    notes = make_notes(400).query("labels != ''")
    notes = notes[~notes.labels.str.contains("|", regex=False)]
    data = {"type": "notes", "train": notes[30:], "test": notes[:30], "diagnosis": "labels"}
    keys = {"pipeline": "deeptag", "data": data, "folds": 2, "training": {"min_steps": 40}}
    model = plugdx.train(keys, tmp_path / "model")
    assert model.manifest["scores"]["test"]["top1"] > 0.9
    np.testing.assert_allclose(model.predict(notes).filter(like="p_").sum(axis=1), 1, atol=1e-5)


class Squared(Loss):
    def forward(self, trace, batch):
        errors = trace.logits.sigmoid() - batch.targets.unsqueeze(1)
        return known_mean(errors.square(), trace.weights, batch.known)


@pytest.mark.parametrize("loss", ["bce", "hinge", "squared_for_labels"])
def test_a_loss_for_yes_or_no_is_refused_by_name(diagnosis_config, loss, tmp_path, monkeypatch):
    registry = lookup.registry()
    monkeypatch.setattr(registry, "entries", list(registry.entries))
    plugdx.register("loss", "squared_for_labels", Squared)
    with pytest.raises(UserError, match=f"the loss '{loss}' is not made for one diagnosis"):
        plugdx.train({**diagnosis_config, "losses": [loss]}, tmp_path / "model")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"targets": "cause"}, "goes under `diagnosis`"),
        ({"targets": "noise", "exclude": "cause"}, "If it is an amount, write"),
        ({"diagnosis": "noise", "exclude": "cause"}, "If it is an amount, write"),
        ({"diagnosis": "cause", "labels": "cause"}, "either `targets`"),
    ],
)
def test_a_target_of_another_kind_says_which_key_to_use(make_cases, keys, message, tmp_path):
    data = {"type": "table", "train": make_cases(300), "id": "child", **keys}
    with pytest.raises(UserError, match=message):
        plugdx.train({"pipeline": "modn", "data": data}, tmp_path / "model")


def test_labels_keep_their_meaning_and_point_to_diagnosis(make_cases):
    data = {
        "type": "table",
        "train": make_cases(100),
        "id": "child",
        "labels": "cause",
        "separator": "|",
    }
    with pytest.warns(DataWarning, match="name the column as `diagnosis`"):
        loaded = lookup.choose("dataset", data).build().load()
    assert not loaded.schema.exclusive


def test_a_threshold_is_refused(diagnosis_config, tmp_path):
    with pytest.raises(UserError, match="'threshold' is for yes/no labels"):
        plugdx.train({**diagnosis_config, "threshold": {"sensitivity": 0.9}}, tmp_path / "model")


def test_the_report_gives_ranks_confusion_and_shares(diagnosis_model, make_cases, tmp_path):
    cases = make_cases(150, seed=2)
    cases.loc[:2, "cause"] = ["Seen by Dr Adeyemi", "measles", None]
    with pytest.warns(DataWarning, match="does not know"):
        metrics = plugdx.evaluate(diagnosis_model, cases, tmp_path, resamples=50)
    cases = cases.dropna(subset="cause")
    found = diagnosis_model.predict(cases)
    low, high = metrics["intervals"]["top1"]
    assert (
        low < metrics["top1"] == pytest.approx((found.labels == cases.cause).mean())
        and metrics["top1"] < high
    )
    assert metrics["top3"] == pytest.approx(147 / 149)
    assert (
        metrics["confusion"]["malaria"]
        == found.labels[cases.cause == "malaria"].value_counts().to_dict()
    )
    assert metrics["shares"]["(not in the model)"]["true"] == pytest.approx(2 / 149)
    assert metrics["shares"]["malaria"]["mean_probability"] == pytest.approx(found.p_malaria.mean())
    listed = [
        cause in some.split("|")
        for cause, some in zip(cases.cause, found.differential, strict=True)
    ]
    assert metrics["differential"]["observed"] == pytest.approx(np.mean(listed))
    assert "Confusion matrix" in (tmp_path / "report.html").read_text()


def test_a_third_party_s_dataset_of_diagnoses_gets_their_loss(make_cases, monkeypatch):
    class Causes(Dataset):
        def load(self):
            cases, questions = make_cases(80), [Question(name="rdt", kind="categorical")]
            labels = sorted(set(cases.cause))
            return Data(
                Schema(questions=questions, labels=labels, label_column="cause", exclusive=True),
                cases,
            )

    monkeypatch.setattr(lookup.registry(), "entries", list(lookup.registry().entries))
    plugdx.register("dataset", "causes", Causes)
    recipe, _ = resolve_and_load(read_config({"pipeline": "modn", "data": "causes"}))
    assert {member.losses[0].entry.name for member in recipe.members} == {"cross_entropy"}
