import math

import numpy as np
import pytest
import torch
from sklearn.svm import LinearSVC

from plugdx._plugins.lookup import choose
from plugdx.parts import Batch, Slot, State, Text


def sparse(values):
    values = torch.tensor(values, dtype=torch.float32)
    return State(values, terms=torch.arange(values.shape[1]).expand_as(values))


def solved(values, targets, **options):
    targets = torch.tensor(targets, dtype=torch.float32)
    slot = Slot(width=values.shape[1], labels=tuple(map(str, range(targets.shape[1]))))
    decoder = choose("decoder", {"type": "nb_svm", **options}).build(slot)
    torch.manual_seed(0)
    decoder.solve([(sparse(values), Batch(targets.nan_to_num(0), ~targets.isnan(), None))])
    return decoder


@pytest.fixture
def notes():
    chance = np.random.default_rng(0)
    return (chance.random((200, 100)) < 0.1) * chance.uniform(0.3, 0.5, (200, 100))


def test_with_plain_settings_it_is_wang_and_mannings_model(notes):
    truth = notes[:, :3].any(axis=1)
    p, q = (1 + (notes[rows] > 0).sum(axis=0) for rows in (truth, ~truth))
    scaled = notes * np.log(p / p.sum() / (q / q.sum()))
    margins = LinearSVC(C=0.5).fit(scaled, truth).decision_function(scaled)
    decoder = solved(notes, truth[:, None], smoothing=1, against=1, floor=0)
    np.testing.assert_allclose(decoder(sparse(notes))[:, 0] / 5, margins, atol=0.03)


def test_a_note_with_an_unknown_label_teaches_nothing_about_it(notes):
    truth = (notes[:, :1] > 0) * 1.0
    hidden = np.where(np.arange(200)[:, None] < 150, truth, np.nan)
    assert torch.equal(solved(notes, hidden).weight, solved(notes[:150], truth[:150]).weight)


def test_a_label_that_never_varies_gets_a_constant(notes):
    logits = solved(notes, np.tile([0, 1, np.nan], (200, 1)))(sparse(notes))
    assert (logits == torch.tensor([-10, 10, -10])).all()


def test_with_many_labels_the_weights_stay_small_and_each_label_keeps_its_mean(notes):
    truth = notes[:, :70] > 0
    whole, pruned = (solved(notes, truth, labels_per_term=keep) for keep in (70, 4))
    assert pruned.weight.shape == (100, 4)
    full, kept = whole(sparse(notes)), pruned(sparse(notes))
    np.testing.assert_allclose(kept.mean(0), full.mean(0), atol=1e-4)
    assert ((kept > 0).numpy() == truth).mean() > 0.999


@pytest.mark.parametrize("weighting", ["frequency", "presence"])
def test_terms_are_weighted_by_rarity_and_kind(weighting):
    options = {"type": "terms", "pairs": 0.5, "fragments": 0.25, "weighting": weighting}
    slot = Slot(vocabulary=("<padding>", "<unknown>", "no", "no rash", "#<rash"))
    encoder = choose("encoder", options).build(slot)
    text = Text(torch.tensor([[2, 3, 4], [2, 0, 0]]), torch.tensor([[3.0, 1, 1], [1, 0, 0]]))
    encoder.prepare([(text, None)])
    rare = 1 + math.log(3 / 2)
    first = np.array([1, 0.5 * rare, 0.25 * rare])
    if weighting == "frequency":
        first[0] += math.log(3)
        expected = [first / np.linalg.norm(first), [1, 0, 0]]
    else:
        expected = np.array([first, [1, 0, 0]]) / math.sqrt((first @ first + 1) / 2)
    np.testing.assert_allclose(encoder(text).values, expected, rtol=1e-5)
