import math

import pytest
import torch

from plugdx._plugins.lookup import choose
from plugdx.parts import Batch, Slot, State, log_odds


@pytest.fixture
def decoder():
    decoder = choose("decoder", "linear").build(Slot(width=3, labels=("a", "b")))
    weights = {"weight": [[1.0, 0], [2, -1], [0, 3]], "bias": [0.5, 0]}
    decoder.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    return decoder


def test_each_logit_is_its_label_s_vector_times_the_state(decoder):
    assert decoder(State(torch.tensor([[1.0, 0, 2]]))).tolist() == [[1.5, 6]]
    assert decoder.label_vectors().tolist() == [[1, 2, 0], [0, -1, 3]]


def test_a_sparse_state_gives_the_same_logits(decoder):
    sparse = State(torch.tensor([[2.0, 1, 0]]), terms=torch.tensor([[2, 0, 0]]))
    assert decoder(sparse).tolist() == [[1.5, 6]]


def test_the_bias_starts_at_the_smoothed_log_odds_of_known_labels(decoder):
    targets = torch.tensor([[1.0, 0], [1, 1], [0, 0]])
    known = torch.tensor([[True, True], [True, False], [True, True]])
    decoder.start_from(log_odds([Batch(targets, known, None)]))
    assert decoder.bias.tolist() == pytest.approx([math.log(2.5 / 1.5), math.log(0.5 / 2.5)])
