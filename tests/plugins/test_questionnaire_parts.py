"""MoDN's encoders and decoders, against values worked by hand."""

import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from plugdx.parts import Answers, Batch, Question, Slot, State, log_odds
from plugdx_plugins.decoders.answers import AnswerDistributions
from plugdx_plugins.decoders.mlp import Mlp as MlpDecoder
from plugdx_plugins.encoders.additive import Additive
from plugdx_plugins.encoders.mlp import Mlp as MlpEncoder

NAN = math.nan
# Standardised, its quantiles are -2, -1, 0, 1 and 2.
TEMP = Question(name="temp", kind="numeric", mean=38, scale=1, quantiles=(36, 37, 38, 39, 40))
RDT = Question(name="rdt", kind="categorical", categories=("neg", "pos", "void"))
CODE = Question(name="code", kind="categorical", categories=tuple(map(str, range(500))))
CONSTANT = Question(name="constant", kind="numeric", mean=1, quantiles=(1, 1, 1))


def build(part, questions=(), width=1, labels=("a",), **options):
    torch.manual_seed(0)
    return part(part.Options(**options), Slot(width=width, questions=questions, labels=labels))


def answers(*rows):
    values = torch.tensor(rows, dtype=torch.float32)
    return Answers(values.nan_to_num(0), ~values.isnan())


def fill(parameter, values):
    parameter.data = torch.tensor(values, dtype=torch.float32).reshape(parameter.shape)


def test_a_number_is_interpolated_between_quantiles_and_only_the_slope_goes_beyond():
    encoder = build(Additive, (TEMP,), bins=4, bend=1, slope=0.5)
    fill(encoder.weight, [100, 1, 10, 20, 30, 40])  # answered, slope, four bins
    total = encoder.total(answers([-2], [0.5], [3], [NAN]))
    # The slope starts four deviations below the mean.
    expected = [100 + 0.5 * 2, 100 + 0.5 * 4.5 + 10 + 20 + 15, 100 + 0.5 * 7 + 100, 0]
    assert total.flatten().tolist() == pytest.approx(expected)


def test_a_category_gets_its_own_vector_and_none_of_its_neighbours():
    encoder = build(Additive, (RDT, RDT))
    fill(encoder.weight, [0, 1, 10, 100, 0, 2, 20, 200])
    total = encoder.total(answers([0, NAN], [1, NAN], [2, NAN], [NAN, 0], [2, 1]))
    assert (total.flatten() * math.sqrt(2)).tolist() == pytest.approx([1, 10, 100, 2, 120])


def test_once_prepared_the_average_answer_adds_only_the_vector_for_having_answered():
    encoder = build(Additive, (TEMP, RDT), width=3, bins=4)
    seen = answers([-1.5, 0], [0.2, 0], [1.7, 2], [NAN, 1], [0.4, NAN])
    encoder.prepare([(seen, None)])
    means = encoder(seen).sum(dim=0) / 4
    assert_close(means, encoder.weight[[0, 6]])


def test_a_rare_category_moves_the_state_further_for_the_same_weight():
    encoder = build(Additive, (RDT,))
    encoder.prepare([(answers(*[[0]] * 50, *[[1]] * 49), None), (answers([2]), None)])
    moves = []
    for category in (0, 2):
        fill(encoder.weight, [0, *(float(category == other) for other in range(3))])
        own, other = encoder.total(answers([category], [1])).flatten().tolist()
        moves.append(own - other)
    assert moves == pytest.approx([0.5**0.5 / 1.001**0.25, 0.5**0.5 / 0.0406**0.25], rel=1e-4)


def test_a_question_with_many_categories_is_looked_up_rather_than_multiplied():
    encoder = build(Additive, (CODE, CODE))
    assert len(encoder.weight) == 2
    fill(encoder.weight, [0, 0])
    fill(encoder.table, list(range(1, 1001)))
    total = encoder.total(answers([7, NAN], [NAN, 7], [0, 499]))
    assert (total.flatten() * math.sqrt(2)).tolist() == pytest.approx([8, 508, 1001])
    assert len(encoder.answer_vectors()) == 1002


@given(
    st.tuples(
        *(
            st.just(NAN) | given_value
            for given_value in (
                st.floats(-9, 9),
                st.integers(0, 499),
                st.integers(0, 2),
                st.just(0),
            )
        )
    )
)
def test_the_total_is_the_sum_of_the_answered_vectors(row):
    encoder = build(Additive, (TEMP, CODE, RDT, CONSTANT), width=4)
    encoder.table.data.normal_()
    encoder.prepare([(answers([0.3, 4, 1, 0], [-1, 9, 0, NAN]), None)])
    record = answers(row)
    assert_close(encoder.total(record)[0], encoder(record)[record.answered].sum(dim=0))


def test_the_published_encoder_adds_an_mlp_of_the_state_and_the_answer():
    encoder = build(MlpEncoder, (RDT, TEMP), hidden=2)
    fill(encoder.answer, [[0, 0], [1, -9], [0, 0], [2, 1]])  # three categories, then the number
    for inner, outer in zip(encoder.inner, encoder.outer, strict=True):
        fill(inner.weight, [1, 2]), fill(inner.bias, [0, 1])
        fill(outer.weight, [10, 100]), fill(outer.bias, [0.5])
    vectors, state = encoder(answers([1, -1]))[0], torch.tensor([[3.0]])
    assert encoder.update(state, vectors[0], 0).item() == 3 + 10 * 4 + 0 + 0.5
    assert encoder.update(state, vectors[1], 1).item() == 3 + 10 * 1 + 100 * 6 + 0.5


@pytest.mark.parametrize(("skip", "expected"), [(False, 20.5), (True, 20.5 + 3 * 7 + 8)])
def test_the_mlp_decoder_adds_a_linear_path_to_its_hidden_layer(skip, expected):
    decoder = build(MlpDecoder, width=2, hidden=2, skip=skip)
    fill(decoder.inner.weight, [[1, -2], [-1, 0]]), fill(decoder.inner.bias, [1, 1])
    fill(decoder.outer.weight, [10, 100]), fill(decoder.outer.bias, [0.5])
    if skip:
        fill(decoder.skip.weight, [7, 8])
    assert decoder(State(torch.tensor([[3.0, 1.0]]))).item() == expected
    sparse = State(torch.tensor([[1.0, 3.0]]), terms=torch.tensor([[1, 0]]))
    assert decoder(sparse).item() == expected


def test_the_mlp_decoder_starts_from_how_common_each_label_is():
    decoder = build(MlpDecoder)
    targets = torch.tensor([[1.0], [0], [0], [0]])
    decoder.start_from(log_odds([Batch(targets, torch.ones(4, 1, dtype=torch.bool), None)]))
    assert decoder.outer.bias.sigmoid().item() == pytest.approx(1.5 / 5)


@pytest.mark.parametrize(("shared", "moved"), [(True, [1, 1, 1, 1, 1]), (False, [1, 1, 0, 0, 0])])
def test_unless_shared_each_answer_is_decoded_by_hidden_units_of_its_own(shared, moved):
    decoder = build(AnswerDistributions, (TEMP, RDT), hidden=3, shared=shared)
    before = decoder(torch.ones(1, 1))
    decoder.inner.bias.data[:3] += 10  # the first question's
    assert (decoder(torch.ones(1, 1)) != before).flatten().tolist() == moved
