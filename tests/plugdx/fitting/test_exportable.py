import pytest
import torch
from torch import nn

import plugdx
from plugdx._fitting import exportable
from plugdx._plugins.lookup import registry
from plugdx.parts import State, TextEncoder


@pytest.fixture
def train(deeptag_config, tmp_path, monkeypatch):
    """Trains an encoder that gives ``pool(self, words, mask)``, and counts its training steps."""
    monkeypatch.setattr(registry(), "entries", list(registry().entries))

    def run(pool, **settings):
        class Pooling(TextEncoder):
            width = 8

            def __init__(self, options, slot):
                super().__init__(options, slot)
                self.embedding = nn.Embedding(len(slot.vocabulary), self.width)
                self.attention = nn.MultiheadAttention(self.width, 2, batch_first=True)
                self.register_buffer("spread", torch.zeros(()))

            def prepare(self, batches):
                self.spread += 1

            def forward(self, text):
                run.steps += self.training
                words = self.embedding(text.ids) * text.mask.unsqueeze(-1)
                return State(pool(self, words, text.mask))

        plugdx.register("encoder", "pooling", Pooling)
        config = deeptag_config | {"encoder": "pooling", "folds": 1, "training": {"epochs": 1}}
        return plugdx.train(config | settings, tmp_path / "model")

    run.steps = 0
    return run


def attend(encoder, words, mask, need_weights=False):
    attended, _ = encoder.attention(words, words, words, ~mask, need_weights)
    return attended[:, 0]


@pytest.mark.parametrize(
    ("pool", "cause"),
    [
        (lambda _, words, mask: words.sum(dim=1).lgamma().sin(), "aten::lgamma"),
        (lambda _, words, mask: words.sum(dim=1) / float(mask.sum()), "differs from torch's"),
        (lambda *given: attend(*given, need_weights=True), "not a number for .* empty note"),
    ],
)
def test_what_cannot_be_exported_is_named_before_any_training(train, pool, cause, capfd):
    with pytest.raises(plugdx.UserError, match=f"the encoder 'pooling'.*{cause}"):
        train(pool)
    assert train.steps == 0
    assert capfd.readouterr().out == ""


def test_a_model_too_large_for_one_graph_is_refused_before_any_training(train, monkeypatch):
    monkeypatch.setattr(exportable, "_LARGEST_GRAPH", 8_000)  # one copy has over 2,000 bytes
    with pytest.raises(plugdx.UserError, match="5 x the member with the encoder 'pooling'"):
        train(attend, folds=5, copies=None)
    assert train.steps == 0
    assert train(attend, folds=5, copies=1).labels


def test_a_part_that_is_unsound_only_until_it_is_prepared_trains(train):
    assert train(lambda encoder, words, mask: words.sum(dim=1) / encoder.spread).labels
