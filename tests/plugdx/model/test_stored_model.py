"""A stored model as command plugins get it."""

import numpy as np
import pytest

from plugdx import UserError
from plugdx.models import open_model, read_labelled


@pytest.mark.parametrize(
    ("columns", "saying"),
    [
        ({"tepm": np.array([39.0, 37.0])}, "Did you mean 'temp'"),
        ({"temp": np.array([39.0])}, "array of 2 cells"),
        ({"temp": [39.0, 37.0]}, "NumPy array"),
    ],
)
def test_columns_that_would_be_misread_are_refused(modn_model, columns, saying):
    with pytest.raises(UserError, match=saying):
        open_model(modn_model).run(columns, 2)


def test_its_arrays_hold_what_predict_gives(modn_model, make_visits):
    model, visits = open_model(modn_model), make_visits(60, seed=8)
    predicted, expected = (
        model.run(model.inputs(model.read(visits, {})), 60),
        modn_model.predict(visits),
    )
    np.testing.assert_array_equal(predicted.probabilities, expected[modn_model.columns])
    assert ["|".join(np.array(model.labels)[row]) for row in predicted.given] == list(
        expected["labels"]
    )


def test_a_varied_answer_gives_what_a_file_with_that_answer_would(modn_model, make_visits):
    model, visits = open_model(modn_model), make_visits(30, seed=8)
    varied, _ = model.run(model.inputs(model.read(visits, {})), 30).varied({"temp": 39.5})
    expected = modn_model.predict(visits.assign(temp=39.5))[modn_model.columns]
    np.testing.assert_allclose(varied, expected, atol=1e-6)


@pytest.mark.parametrize(("answers", "saying"), [({"tmep": 1}, "unknown"), ({"rdt": 9}, "0 to 2")])
def test_an_answer_that_the_model_cannot_have_is_refused(modn_model, answers, saying):
    with pytest.raises(UserError, match=saying):
        open_model(modn_model).run({}, 2).varied(answers)


def test_records_with_an_unknown_outcome_never_count_in_a_score(amount_model, make_stays):
    model, stays = open_model(amount_model), make_stays(90, seed=3)
    _, records = read_labelled(model, stays.assign(days=stays.days.where(stays.index < 60)), {})
    errors = amount_model.predict(stays[:60])["estimate"] - stays.days[:60]
    scores = model.scores(records)
    assert (scores["records"], scores["mae"]) == (60, pytest.approx(errors.abs().mean(), rel=1e-4))
    with pytest.raises(UserError, match="30 records whose outcome is unknown"):
        model.scored(records)
