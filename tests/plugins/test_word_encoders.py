import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from plugdx import UserError
from plugdx._plugins.lookup import choose
from plugdx.parts import Slot, State, Text

WORDS = ("<padding>", "<unknown>", "fièvre", "rash", *map(str, range(2000)))


def build(name, **options):
    torch.manual_seed(0)
    return choose("encoder", {"type": name, **options}).build(Slot(vocabulary=WORDS)).eval()


def text(*notes):
    width = max(1, *map(len, notes))
    ids = torch.tensor([[*note, *[0] * (width - len(note))] for note in notes])
    return Text(ids, (ids > 0).float())


def test_the_bilstm_is_torchs_own_pooled_by_the_maximum():
    encoder, reference = build("lstm", dimension=4, hidden=3), nn.LSTM(4, 3, bidirectional=True)
    reference.load_state_dict(
        encoder.directions[0].state_dict()
        | {f"{name}_reverse": value for name, value in encoder.directions[1].state_dict().items()}
    )
    expected = reference(encoder.embedding.weight[[2, 3, 7]])[0]
    state = encoder(text([2, 3, 7], [5] * 9))
    torch.testing.assert_close(state.tokens[0, :3], expected)
    torch.testing.assert_close(state.values[0], expected.amax(dim=0))


def test_the_one_way_lstm_never_looks_ahead():
    tokens = build("lstm", hidden=3, bidirectional=False)(text([2, 3, 4], [2, 3, 9])).tokens
    torch.testing.assert_close(tokens[0, :2], tokens[1, :2])
    assert not torch.allclose(tokens[0, 2], tokens[1, 2])


def test_the_published_widths_are_the_defaults():
    assert (build("lstm").width, build("cnn").width) == (1024, 1020)


@pytest.mark.parametrize(("name", "options"), [("lstm", {"hidden": 4}), ("cnn", {"maps": 4})])
@given(st.lists(st.lists(st.integers(1, 9), max_size=8), min_size=2, max_size=4))
def test_a_notes_state_is_finite_and_the_same_in_any_batch(name, options, notes):
    encoder = build(name, dimension=4, **options)
    alone = torch.cat([encoder(text(note)).values for note in notes])
    torch.testing.assert_close(encoder(text(*notes)).values, alone)
    assert alone.isfinite().all()


def test_label_attention_weighs_real_tokens_only():
    decoder = choose("decoder", "label_attention").build(Slot(width=1, labels=("a",)))
    weights = {"attend.weight": [[math.log(3)]], "score.weight": [[8.0]], "score.bias": [-1.0]}
    decoder.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    tokens = torch.tensor([[1.0], [2], [50]]).expand(2, -1, -1)
    mask = torch.tensor([[True, True, False], [False] * 3])
    logits = decoder(State(tokens[:, 0], tokens=tokens, mask=mask))
    assert logits.flatten().tolist() == pytest.approx([8 * (0.25 * 1 + 0.75 * 2) - 1, -1])


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff4 2\r\n", " \r\n")])
def test_word_vectors_set_the_dimension_and_unmatched_words_are_drawn_like_them(
    tmp_path, start, end
):
    lines = ["Fièvre 1 10", "rash 3 30", "RASH 0 0", ". . . 7 7"]
    (path := tmp_path / "glove.txt").write_bytes((start + end.join(lines) + end).encode())
    encoder = build("cnn", vectors=path, dimension=100)
    encoder.prepare([])
    weight = encoder.embedding.weight
    assert weight.requires_grad and weight[2:4].tolist() == [[1, 10], [3, 30]]
    assert weight[4:].mean(0).tolist() == pytest.approx([2, 20], rel=0.05)
    assert weight[4:].std(0).tolist() == pytest.approx([1, 10], rel=0.05)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"rash 1 2\nfever 1\n", "line 2: expected a word and 2 numbers"),
        (b"rash 1 nan\n", "line 1"),
        (b"other 1 2\n", "no word of the training notes"),
        (b"", "no word vectors"),
        (b"PK\x03\x04\xff\xfe", "not UTF-8"),
        (None, "cannot read"),
    ],
)
def test_a_faulty_file_of_vectors_is_refused(tmp_path, content, message):
    if content is not None:
        (tmp_path / "glove.txt").write_bytes(content)
    with pytest.raises(UserError, match=message):
        build("cnn", vectors=tmp_path / "glove.txt").prepare([])
