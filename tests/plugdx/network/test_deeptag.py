import json
import random

import pandas as pd
import pytest
from sklearn.metrics import f1_score

import plugdx
from plugdx._config.file import read_config
from plugdx._config.resolve import resolve
from plugdx._network.storage import load_network

QUICK = {"epochs": 8, "rate": 0.02}
WORDINGS = [
    ("evidence of {}", "no evidence of {}"),
    ("there is a sign of {}", "there is no sign of {}"),
    ("{} was seen", "{} was not seen"),
    ("history of mild {}", "no history of mild {}"),
]


def micro_f1(model, notes):
    truth = notes.labels.str.get_dummies()
    found = model.predict(notes).labels.str.get_dummies().reindex(columns=list(truth), fill_value=0)
    return f1_score(truth, found, average="micro")


def negated_notes(count, seed):
    """Every note names every finding, so only word order tells which are present."""
    chance, findings, rows = random.Random(seed), ["cough", "effusion", "fever", "rash"], []
    for _ in range(count):
        present = [finding for finding in findings if chance.random() < 0.4]
        clauses = [chance.choice(WORDINGS)[x not in present].format(x) for x in findings]
        rows.append((". ".join(chance.sample(clauses, 4)), "|".join(present)))
    return pd.DataFrame(rows, columns=["text", "labels"])


def config_for(notes, folder, **keys):
    notes.to_csv(folder / "train.csv", index=False)
    data = {"type": "notes", "train": str(folder / "train.csv")}
    return {"pipeline": "deeptag", "data": data, **keys}


def test_the_default_reads_a_negation_several_words_away(tmp_path):
    model = plugdx.train(config_for(negated_notes(400, 0), tmp_path), tmp_path / "model")
    assert micro_f1(model, negated_notes(100, 1)) > 0.95


def test_the_default_reads_a_language_without_spaces(make_notes, tmp_path):
    def chinese(notes):
        words = {
            "There is": "有",
            "No": "无",
            "pleural effusion": "积液",
            "lobar pneumonia": "肺炎",
        }
        words |= {"femoral fracture": "骨折", "otitis with fièvre": "耳痛", r"[a-z ]": ""}
        for english, word in words.items():
            notes["text"] = notes.text.str.replace(english, word, regex=True)
        return notes.drop(columns="id")

    model = plugdx.train(config_for(chinese(make_notes(300)), tmp_path), tmp_path / "model")
    assert micro_f1(model, chinese(make_notes(100, seed=2))) > 0.95


def test_an_empty_note_abstains_and_an_overlong_one_is_flagged(deeptag_model):
    notes = ["", "There is pleural effusion.", "stable " * 20_001]
    found = deeptag_model.predict(pd.DataFrame({"id": ["a", "b", "c"], "text": notes}))
    assert found.abstain.tolist() == [True, False, False]
    assert found["flags"].tolist() == ["no_input", "", "cut:text"]


@pytest.mark.parametrize(
    "keys",
    [
        {"preset": "paper", "encoder": {"hidden": 16}},
        {"preset": "paper-m", "encoder": {"hidden": 16, "bidirectional": False}},
        {"encoder": {"type": "cnn", "maps": 8}, "decoder": "label_attention"},
        {"encoder": "terms", "decoder": {"type": "nb_svm", "labels_per_term": 1}},
    ],
    ids=["bilstm", "one-way", "cnn", "pruned"],
)
def test_each_encoder_learns_and_exports(deeptag_config, make_notes, tmp_path, keys):
    model = plugdx.train(deeptag_config | keys | {"training": QUICK}, tmp_path / "model")
    assert micro_f1(model, make_notes(100, seed=2)) > 0.85


@pytest.mark.parametrize("keys", [{}, {"decoder": "linear", "losses": ["hinge"]}])
def test_the_metamap_baselines_learn_from_a_term_list(deeptag_config, make_notes, tmp_path, keys):
    terms = ["effusion", "fracture", "otitis", "pneumonia", "no otitis", "no pleural effusion"]
    terms += ["no femoral fracture", "no lobar pneumonia"]
    (tmp_path / "terms.csv").write_text("\n".join(["term", *terms]))
    encoder = {"type": "concepts", "term_list": str(tmp_path / "terms.csv")}
    model = plugdx.train(deeptag_config | keys | {"encoder": encoder}, tmp_path / "model")
    assert micro_f1(model, make_notes(100, seed=2)) > 0.85


def test_a_model_loads_without_the_word_vectors_that_it_started_from(deeptag_config, tmp_path):
    (vectors := tmp_path / "glove.txt").write_text("effusion 1 2 3\nfracture 3 2 1\n")
    keys = {"preset": "paper", "encoder": {"hidden": 4, "vectors": str(vectors)}}
    out = tmp_path / "model"
    plugdx.train(deeptag_config | keys | {"training": {"epochs": 1}}, out)
    vectors.unlink()
    network = load_network(out, json.loads((out / "manifest.json").read_text()))
    assert network.members[0].encoders[0].embedding.embedding_dim == 3


@pytest.mark.parametrize(
    ("preset", "penalty"),
    [
        ("paper", {"type": "cluster", "norm": 1e-4, "between": 1e-3, "within": 1e-3, "weight": 1}),
        ("paper-m", {"type": "meta_disease", "weight": 0.001}),
    ],
)
def test_the_paper_presets_hold_the_published_settings(deeptag_config, preset, penalty):
    recipe = resolve(read_config(deeptag_config | {"preset": preset}, ())).stored
    (member,) = recipe["members"]
    encoder = {"dimension": 100, "hidden": 512, "bidirectional": True, "dropout": 0.2}
    training = {"batch": 32, "clip": 5, "rate": 0.001, "epochs": 5, "weight_decay": 0}
    assert encoder.items() <= member["encoder"].items()
    assert training.items() <= member["training"].items()
    assert (member["losses"][1], recipe["threshold"]) == (penalty, 0.5)
