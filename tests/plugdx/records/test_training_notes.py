import numpy as np
import pytest

from plugdx._records.training_notes import TrainingNotes
from plugdx.parts import Terms

FINDINGS = ["asthma", "gout", "anemia", "eczema", "otitis"]
WAYS = {
    "affirmed": "There is {}.",
    "denied": "No {}.",
    "family": "Her mother had {}.",
    "hypothetical": "Return if {} develops.",
}


def training(texts, targets):
    return TrainingNotes(texts, np.array(targets, np.float32), np.arange(len(texts)))


def mentioned(ways, coded):
    chance = np.random.default_rng(0)
    said = chance.choice([*ways, "affirmed", *[""] * 8], (200, len(FINDINGS)))
    texts = [
        " ".join(WAYS[way].format(x) for way, x in zip(row, FINDINGS, strict=True) if way)
        for row in said
    ]
    return training(texts, np.isin(said, coded))


@pytest.mark.parametrize(
    ("ways", "coded", "apart"),
    [
        (WAYS, ["affirmed"], ["denied", "family", "hypothetical"]),
        (WAYS, ["affirmed", "denied"], ["family", "hypothetical"]),
        (WAYS, list(WAYS), []),
        (["affirmed"], list(WAYS), ["denied", "family", "hypothetical"]),
    ],
)
def test_a_context_is_read_apart_unless_the_notes_show_that_it_is_coded(ways, coded, apart):
    assert Terms(contexts=True)._settings(mentioned(ways, coded))["apart"] == apart


@pytest.mark.parametrize(("layout", "opening"), [("{title} {body}", 4), ("{body} {title}", 0)])
def test_the_opening_counts_more_only_where_held_out_notes_gain_by_it(layout, opening):
    chance = np.random.default_rng(0)
    subjects = chance.integers(len(FINDINGS), size=150)
    words = [*FINDINGS * 2, *(f"word{n}" for n in range(40))]
    texts = [
        layout.format(title=FINDINGS[subject], body=" ".join(chance.choice(words, 25)))
        for subject in subjects
    ]
    notes = training(texts, np.eye(len(FINDINGS))[subjects])
    assert Terms(opening=4, opening_tried=True)._settings(notes)["opening"] == opening
    assert Terms(opening=4)._settings(notes)["opening"] == 4
