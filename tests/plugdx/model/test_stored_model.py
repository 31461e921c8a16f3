"""A stored model as command plugins get it."""

import numpy as np
import pytest

from plugdx import UserError
from plugdx.models import open_model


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
