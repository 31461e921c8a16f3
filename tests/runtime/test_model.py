import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import plugdx_runtime
from plugdx_runtime import DataWarning, UserError

ANSWERS = st.fixed_dictionaries(
    {},
    optional={
        "temp": st.floats(35, 42),
        "age": st.integers(2, 60),
        "cough": st.booleans(),
        "rdt": st.sampled_from(["pos", "neg", "042"]),
    },
)


@pytest.fixture(scope="module")
def edge(modn_model):
    return plugdx_runtime.load(modn_model.folder)


def test_a_prediction_has_the_documented_keys(edge):
    (result,) = edge.predict([{"child": "007", "temp": 40.1, "rdt": "pos", "cough": "no"}])
    keys = ["child", "p_dx_malaria", "p_dx_pneumonia", "labels", "risk", "abstain", "flags"]
    assert list(result) == keys
    assert [result[key] for key in ("child", "labels", "abstain", "flags")] == [
        "007",
        "dx_malaria",
        False,
        "",
    ]


@given(st.lists(ANSWERS, min_size=2, max_size=5))
def test_a_record_does_not_depend_on_its_batch_mates(edge, records):
    assert edge.predict(records)[-1] == pytest.approx(edge.predict(records[-1:])[0], abs=1e-5)


def test_spellings_of_one_answer_give_one_result(edge):
    spellings = [
        {"temp": 39, "cough": True, "rdt": "pos", "age": None},
        {"temp": "39.0", "cough": "YES", "rdt": " Pos ", "age": "NA"},
        {" Temp": np.float32(39), "cough": 1.0, "RDT": "POS", "age": float("nan")},
    ]
    first, *others = (edge.predict([record]) for record in spellings)
    assert all(other == first for other in others)


def test_an_unseen_category_is_flagged_and_counts_as_unanswered(edge):
    unseen, absent = edge.predict([{"temp": 39, "rdt": "42"}, {"temp": 39}])
    assert unseen == absent | {"flags": "unseen_category:rdt"}


def test_a_value_far_out_of_range_is_flagged_and_cannot_overflow(edge):
    fahrenheit, absurd = edge.predict([{"temp": 101.3}, {"temp": 1e30}])
    assert fahrenheit["flags"] == "out_of_range:temp"
    assert absurd == fahrenheit


def test_only_a_record_with_no_usable_input_abstains(edge):
    results = edge.predict([{}, {"rdt": "unheard of"}, {"noise": 0}])
    assert [result["abstain"] for result in results] == [True, True, False]
    assert (results[0]["risk"], results[0]["flags"]) == (1, "no_input")


def test_a_misspelt_key_is_never_dropped_silently(edge):
    with pytest.warns(DataWarning, match="'tmep'"):
        edge.predict([{"tmep": 39, "age": 9, "site": "north", "dx_malaria": 1}])
    with pytest.raises(UserError, match="'tmep'"):
        edge.predict([{"tmep": 39, "age": 9}], strict=True)
    with pytest.raises(UserError, match="'tmep'"):
        edge.predict([{"tmep": 39}])


@pytest.mark.parametrize("value", ["1.2.3", float("inf"), [39]])
def test_a_bad_value_names_its_record_and_question(edge, value):
    with pytest.raises(UserError, match="record 2, 'temp'"):
        edge.predict([{"temp": 39}, {"temp": value}])


def test_dicts_and_dataframes_agree(edge, modn_model, make_visits):
    frame = make_visits(700, seed=5)
    from_dicts = pd.DataFrame(edge.predict(frame.to_dict("records")))
    pd.testing.assert_frame_equal(modn_model.predict(frame), from_dicts, check_dtype=False)


def test_no_records_give_no_predictions(edge):
    assert edge.predict([]) == []
