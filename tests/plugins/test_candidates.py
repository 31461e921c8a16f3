import numpy as np
import pandas as pd
import pytest
import torch

import plugdx
import plugdx_runtime
from plugdx.parts import Batch, Slot, State
from plugdx_plugins.decoders.candidates import Candidates

pytestmark = pytest.mark.filterwarnings("ignore::plugdx.DataWarning")

SYLLABLES = ["ba", "ko", "mi", "du", "le", "ra", "zo", "ni", "fu", "te"]
#: Synthetic diseases. Notes have the first 90, ever more rarely.
DISEASES = {f"X{n:02}.1": f"{SYLLABLES[n // 10]}{SYLLABLES[n % 10]}ritis" for n in range(100)}
FILLER = ["seen", "today", "stable", "resting", "review", "clinic", "appetite", "good"]
LINEAR = {"encoder": "terms"}


def synthetic_notes(count, seed):
    chance, rows = np.random.default_rng(seed), []
    rates = 1 / np.arange(2, 92)
    for row in range(count):
        codes = chance.choice(list(DISEASES)[:90], 2, replace=False, p=rates / rates.sum())
        said = [f"There is {DISEASES[code]}." for code in codes]
        text = " ".join([*said, *chance.choice(FILLER, 4)])
        rows.append((f"{seed}-{row}", text, "|".join(codes)))
    return pd.DataFrame(rows, columns=["id", "text", "labels"])


def coded(model, *notes):
    return [row["labels"] for row in model.predict([{"text": note} for note in notes])]


@pytest.fixture(scope="module")
def listed(tmp_path_factory):
    """Trained with a code list, in which X98.1 is not valid and X97.1 is tested."""
    folder = tmp_path_factory.mktemp("listed")
    codes = pd.DataFrame({"label": list(DISEASES), "name": list(DISEASES.values())})
    codes.assign(valid=(codes.label != "X98.1") * 1).to_csv(folder / "codes.csv", index=False)
    test = synthetic_notes(5, seed=1)
    test.loc[0, ["text", "labels"]] = f"There is {DISEASES['X97.1']}. Seen today.", "x971"
    data = {"type": "notes", "id": "id", "train": synthetic_notes(200, seed=0), "test": test}
    members = [LINEAR, {"encoder": "phrases", "copies": 1}]
    config = {"pipeline": "deeptag", "data": data | {"codes": str(folder / "codes.csv")}}
    return plugdx.train(config | {"members": members}, folder / "model")


def test_a_valid_code_that_training_never_saw_is_assigned_by_its_name(listed):
    model = plugdx_runtime.load(listed.folder)
    notes = (f"There is {DISEASES[code]}. Seen today." for code in ("X00.1", "X99.1", "X98.1"))
    assert coded(model, *notes) == ["X00.1", "X99.1", ""]
    assert model.manifest["scores"]["test"]["labels"]["X97.1"]["recall"] == 1
    [span] = model.evidence({"text": f"There is {DISEASES['X99.1']}."})["X99.1"]
    assert span["text"] == DISEASES["X99.1"]


def test_only_a_member_that_shares_scores_the_rare_codes(listed):
    stored = listed.manifest["network"]["members"]
    served = {member["member"]: len(member["decoders"][0]["labels"]) for member in stored}
    assert served[1] == 99
    assert served.get(0, 64) == 64


@pytest.mark.parametrize(
    "way", ["There is no {}.", "{} was ruled out.", "His mother had {}.", "Return if {} occurs."]
)
def test_a_mention_of_a_kind_that_training_never_coded_assigns_nothing(way, listed):
    notes = (way.format(DISEASES[code]) + " Seen today." for code in ("X00.1", "X99.1"))
    assert coded(plugdx_runtime.load(listed.folder), *notes) == ["", ""]


def test_the_whole_default_codes_no_relative_and_no_supposition(deeptag_model):
    notes = ["There is lobar pneumonia.", "Mother had lobar pneumonia.", "If lobar pneumonia."]
    assert coded(plugdx_runtime.load(deeptag_model.folder), *notes) == ["pneumonia", "", ""]


def test_an_int8_export_codes_alike(listed, cli, tmp_path):
    assert (
        cli("export", listed.folder, "--format=onnx", "--int8", "--out", tmp_path / "small")[0] == 0
    )
    notes = [*synthetic_notes(30, seed=2).text, f"There is {DISEASES['X99.1']}."]
    small, whole = map(plugdx_runtime.load, (tmp_path / "small", listed.folder))
    assert coded(small, *notes) == coded(whole, *notes)


def test_adapting_keeps_the_unseen_codes_and_learns_a_new_one(listed, tmp_path):
    notes = synthetic_notes(120, seed=3)
    notes.loc[::4, "text"] += ". There is mange."
    notes.loc[::4, "labels"] += "|mange"
    site = {"data": {"type": "notes", "id": "id", "train": notes}, "folds": 2}
    adapted = plugdx.adapt(listed, site, tmp_path / "adapted", strategy="fine-tune")
    asked = (f"There is {x}. Seen today." for x in (DISEASES["X99.1"], "mange"))
    assert coded(plugdx_runtime.load(adapted.folder), *asked) == ["X99.1", "mange"]


def solved(vocabulary, present, targets, spans=(), known=None, patients=()):
    """A decoder, and a function from ``[note, entry]`` to its logits."""
    labels = tuple(map(str, range(targets.shape[1])))
    slot = Slot(width=len(vocabulary) + 2, vocabulary=("-", "?", *vocabulary), labels=labels)

    def state(matrix):
        terms = torch.arange(2, slot.width).expand(len(matrix), -1)
        return State(torch.as_tensor(matrix).float(), terms)

    torch.manual_seed(0)
    decoder = Candidates(Candidates.Options(steps=150), slot)
    truth = torch.as_tensor(targets).float()
    known = truth >= 0 if known is None else torch.as_tensor(known)
    decoder.solve([(state(present), Batch(truth, known, None, spans, patients))])
    return lambda matrix: decoder(state(matrix))


@pytest.mark.parametrize("visits", [1, 3])
def test_counts_do_not_give_a_patients_own_labels_away(visits):
    """The labels are noise, so only a scorer that had met a patient would be sure of some."""
    chance = np.random.default_rng(0)
    present, targets = chance.random((300, 400)) < 0.015, chance.random((200, 30)) < 0.05
    patients, vocabulary = list(range(200)) * visits, [f"w{n}" for n in range(400)]
    logits = solved(vocabulary, present[patients], targets[patients], patients=patients)(
        present[200:]
    )
    assert logits.sigmoid().quantile(0.999) < 0.25
    assert logits.sigmoid().mean() == pytest.approx(0.05, abs=0.015)


def test_one_span_is_enough_for_a_code_once_others_have_shown_what_spans_are_worth():
    codes = [*range(40), *range(40), 40]
    present, vocabulary = np.eye(41)[codes], [f"w{n}" for n in range(41)]
    spans = [[(str(code), f"w{code}")] for code in codes]
    assert solved(vocabulary, present, present, spans)(present[-1:])[0, 40] > 0
    assert solved(vocabulary, present, present)(present[-1:])[0, 40] < 0


def test_an_unknown_label_is_not_taken_for_an_absent_one():
    chance = np.random.default_rng(0)
    present, known = chance.random((300, 6)) < 0.2, chance.random((300, 6)) < 0.4
    logits = solved([f"w{n}" for n in range(6)], present, present & known, known=known)
    assert (logits(np.eye(6)).sigmoid().diagonal() > 0.9).all()
