import numpy as np
import pandas as pd
import pytest
import torch

import plugdx
from plugdx import DataWarning, UserError
from plugdx._config.file import read_config
from plugdx._config.resolve import resolve
from plugdx._fitting.ensemble import fit, split
from plugdx._fitting.held_out import over
from plugdx._model.labelled import read_splits
from plugdx._network.storage import load_network
from plugdx.parts import Loss
from plugdx.records import read_records
from plugdx_runtime._text.coder import entries_by_id

QUICK = {
    "encoder": "mlp",
    "decoder": "linear",
    "answer_decoder": None,
    "losses": ["bce"],
    "folds": 1,
    "training": {"epochs": 4, "min_steps": 0, "batch": 64, "rate": 0.01, "patience": 2},
}


def fitted(config, *overrides, log=lambda *_: None):
    recipe = resolve(read_config(config, overrides))
    data = recipe.dataset.build().load()
    return fit(recipe, data.schema, read_splits(data)["train"], None, log)


def same_weights(first, second):
    weights = second.network.state_dict()
    return all(torch.equal(v, weights[key]) for key, v in first.network.state_dict().items())


def with_train(config, frame, path, **data):
    frame.to_csv(path, index=False)
    return {**config, **QUICK, "data": {**config["data"], "train": str(path), **data}}


def test_both_pipelines_learn(modn_model, deeptag_model):
    assert modn_model.manifest["scores"]["held_out"]["auroc"] > 0.8
    assert deeptag_model.manifest["scores"]["held_out"]["micro_f1"] > 0.9


def test_a_seed_repeats_a_training_and_leaves_the_caller_s_randomness_alone(modn_config):
    before = torch.get_rng_state()
    first, again, other = (fitted(modn_config | QUICK, f"seed={seed}") for seed in (1, 1, 2))
    assert same_weights(first, again)
    assert not same_weights(first, other)
    assert torch.equal(before, torch.get_rng_state())


def test_early_stopping_restores_the_best_epoch(modn_config):
    losses = []
    overrides = "training.epochs=200", "training.rate=0.03", "calibrate=false"
    config = modn_config | QUICK
    result = fitted(config, *overrides, log=lambda m, _: losses.append([*m.values()][1]))
    assert len(losses) == np.argmin(losses) + 3 < 200
    recipe = resolve(read_config(config))
    records = read_splits(recipe.dataset.build().load())["train"]
    held_out = split(recipe.config, result.network.setting, records, None)[1][0].held_out
    logits = over(held_out, result.network.blended)
    restored = torch.nn.functional.binary_cross_entropy_with_logits(logits, held_out.targets)
    assert float(restored) == pytest.approx(min(losses), abs=1e-5)


def test_unknown_labels_are_not_learned_as_negatives(modn_config, make_visits, tmp_path):
    visits = make_visits(600)
    rate = visits["dx_malaria"].mean()
    visits["dx_malaria"] = visits["dx_malaria"].mask(visits.index % 3 > 0)
    config = with_train(modn_config, visits, tmp_path / "v.csv") | {"calibrate": False}
    predicted = plugdx.train(config, tmp_path / "model").predict(visits)["p_dx_malaria"]
    assert predicted.mean() == pytest.approx(rate, abs=0.08)


def test_the_test_split_changes_nothing_but_its_scores(modn_config, make_visits, tmp_path):
    strange = make_visits(80, seed=3).assign(temp=99.0, rdt="new")
    strange.to_csv(tmp_path / "test.csv", index=False)
    config = modn_config | QUICK
    plain = plugdx.train(config, tmp_path / "plain").manifest
    tested = plugdx.train(config, tmp_path / "tested", overrides=[f"data.test={tmp_path}/test.csv"])
    for key in ("files", "schema", "thresholds"):
        assert tested.manifest[key] == plain[key]
    assert tested.manifest["scores"]["test"]["records"] == 80


def test_records_and_questions_with_nothing_to_learn_are_left_out(
    modn_config, make_visits, tmp_path
):
    visits = make_visits(100).assign(never=None)
    visits.loc[3, ["dx_malaria", "dx_pneumonia"]] = None
    with pytest.warns(DataWarning) as caught:
        result = fitted(with_train(modn_config, visits, tmp_path / "v.csv"))
    assert "left out 1 records" in " ".join(str(warning.message) for warning in caught)
    assert "never" not in result.network.setting.schema.input_columns


def test_a_loss_that_turns_nan_stops_with_advice_and_keeps_the_earlier_model(modn_config, tmp_path):
    class Diverging(Loss):
        def forward(self, trace, batch):
            return (-trace.logits.square()).log().mean()

    plugdx.register("loss", "diverging", Diverging)
    earlier = plugdx.train(modn_config | QUICK, tmp_path / "model").manifest
    with pytest.raises(UserError, match=r"stopped being a number in epoch 1\. Lower training.rate"):
        plugdx.train(modn_config | QUICK | {"losses": ["diverging"]}, tmp_path / "model")
    assert plugdx.load(tmp_path / "model").manifest == earlier
    assert [path.name for path in tmp_path.iterdir()] == ["model"]


def test_a_loss_whose_needs_cannot_be_met_is_refused_before_training(modn_config, deeptag_config):
    def log(*_):
        pytest.fail("training began")

    with pytest.raises(UserError, match="'idempotence' needs the pipeline 'modn'"):
        fitted(deeptag_config, "losses=[idempotence]", log=log)
    with pytest.raises(UserError, match="'cluster' needs a 'hierarchy'"):
        fitted(modn_config | QUICK, "members=[{}, {losses: [cluster]}]", log=log)


def test_abstaining_on_a_share_holds_on_new_records(modn_config, make_visits, tmp_path):
    config = modn_config | QUICK | {"folds": 2, "abstention": {"type": "confidence", "share": 0.3}}
    predictions = plugdx.train(config, tmp_path / "model").predict(make_visits(1000, seed=9))
    assert predictions["abstain"].mean() == pytest.approx(0.3, abs=0.1)
    assert predictions.groupby("abstain")["risk"].min()[True] > predictions["risk"].median()


@pytest.mark.parametrize("name", ["modn", "deeptag"])
def test_the_saved_weights_rebuild_the_exported_model(request, name, make_visits, make_notes):
    model = request.getfixturevalue(f"{name}_model")
    frame = make_visits(20, seed=4) if name == "modn" else make_notes(20, seed=4)
    records = read_records(model._stored.read(frame, {}), model._stored.schema)
    feed = model._stored._engine.code(records.columns, 20).feed(np.arange(20))
    rebuilt = load_network(model.folder, model.manifest)(*map(torch.from_numpy, feed.values()))[0]
    exported = model.predict(frame).filter(like="p_").to_numpy()
    np.testing.assert_allclose(rebuilt.detach(), exported, atol=1e-5)


def test_predictions_keep_a_dataframe_s_index_and_ids(modn_model, make_visits):
    frame = make_visits(5).assign(child=[5, 4, 3, 2, 1]).set_axis(list("vwxyz"))
    pd.testing.assert_series_equal(modn_model.predict(frame)["child"], frame["child"])


def test_min_count_keeps_rarer_words_out_of_every_member_s_vocabulary(deeptag_config):
    config = deeptag_config | {"min_count": 100, "training": {"epochs": 0}}
    vocabularies = fitted(config).network.setting.vocabularies.values()
    words = [{w for entry in entries_by_id(x) for w in entry.split()} for x in vocabularies]
    assert "there" in words[0] and ["seen" in own for own in words] == [False, False]


def test_a_loss_that_can_have_no_effect_is_pointed_out(deeptag_config):
    with pytest.warns(DataWarning, match="'nb_svm' is not trained by gradient"):
        fitted(deeptag_config, "encoder=terms", "losses=[hinge]")
