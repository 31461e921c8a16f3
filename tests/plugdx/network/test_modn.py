import pytest
import torch

from plugdx._config.defaults import PIPELINES
from plugdx._network.assembly import build_member
from plugdx._network.blueprint import Blueprint, Placement, Setting
from plugdx._network.inputs import Inputs
from plugdx._plugins.lookup import choose
from plugdx.data import Question, Schema
from plugdx.parts import Answers

LEVELS = {"lab": 1, "age": 0, "temp": 0}


@pytest.fixture
def member():
    questions = [Question(name=name, kind="numeric", level=level) for name, level in LEVELS.items()]
    setting = Setting(PIPELINES["modn"], Schema(questions=questions, labels=["fever"]), {}, {})
    parts = (
        (Placement.serving(choose("encoder", "mlp"), questions),),
        (Placement(choose("decoder", "linear"), labels=("fever",)),),
        (Placement.serving(choose("decoder", "answers"), questions),),
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield build_member(Blueprint(0, 4, "every_answer", 0.3, *parts), setting).eval()


def inputs(*answered):
    answered = torch.tensor(answered, dtype=torch.bool)
    return Inputs(Answers(torch.tensor([0.5, -1, 2]) * answered, answered), {})


def test_the_state_starts_learned_and_each_answer_updates_it_level_by_level(member):
    given, (encoder,) = inputs([1, 1, 1]), member.encoders
    vectors, expected = encoder(given.answers), [member.initial]
    for question in (1, 2, 0):
        expected.append(encoder.update(expected[-1], vectors[:, question], question))
    trace = member.trace(given, set())
    torch.testing.assert_close(trace.states, torch.stack(expected, dim=1))
    (decoder,) = member.decoders
    torch.testing.assert_close(trace.logits, trace.states @ decoder.weight + decoder.bias)
    torch.testing.assert_close(trace.logits[:, -1], member(given))
    trace.logits.sum().backward()
    assert member.initial.grad.abs().sum() > 0


def test_a_missing_answer_is_skipped_for_that_patient_alone(member):
    trace = member.trace(inputs([1, 0, 1], [1, 1, 1]), set())
    moved = trace.states.diff(dim=1).abs().sum(dim=2) > 0
    assert moved.tolist() == [[False, True, True], [True, True, True]]


def test_a_state_counts_for_every_step_that_it_lasts(member):
    trace = member.trace(inputs([1, 0, 1], [0, 1, 0], [1, 1, 1]), set())
    assert (4 * trace.weights).tolist() == [[2, 0, 1, 1], [1, 3, 0, 0], [1, 1, 1, 1]]


def test_training_shuffles_questions_within_a_level_only(member):
    def step_of(answered):
        return int(member.train().trace(inputs(answered), set()).weights[0, 1:].argmax())

    assert {step_of([0, 1, 0]) for _ in range(20)} == {0, 1}
    assert {step_of([1, 0, 0]) for _ in range(20)} == {2}


def test_answers_are_decoded_after_each_level(member):
    trace = member.trace(inputs([1, 1, 0]), {"decoded"})
    assert trace.encoded.tolist() == [[[False, True, False], [True, True, False]]]
    torch.testing.assert_close(trace.decoded[0], member.answer_decoders[0](trace.states[0, 2:]))
