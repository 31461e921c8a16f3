import runpy
from pathlib import Path

import pandas as pd
import pytest

import plugdx_runtime
from plugdx import UserError
from plugdx.data import read_table
from plugdx_runtime.internal.cells import number

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("cell", "unit", "value"),
    [
        ("4 'a'", "months", 48),
        ("1 mois", "days", 30.4375),
        ("38.5 C", "°C", 38.5),
        ("45°", "degrees", 45),
        ("38,5 'Cel'", "°C", 38.5),
        ("104 '[degF]'", "Cel", 40),
        ("3500 g", "kg", 3.5),
        ("10 '[lb_av]'", "kg", 4.5359237),
        ("40/min", "per minute", 40),
        ("40 '{breaths}/min'", "bpm", 40),
        ("110 g/L", "g/dL", 11),
        ("150000 /µL", "10^9/L", 150),
        ("3 puffs", "puffs", 3),
        ("4 'mo'", None, 4),
    ],
)
def test_a_number_is_brought_to_its_question_s_unit(cell, unit, value):
    assert number(cell, unit) == value
    assert read_table(pd.DataFrame({"x": [cell]})).numbers("x", unit=unit).tolist() == [value]


@pytest.mark.parametrize(
    ("cell", "unit"),
    [("4 'kg'", "months"), ("90 mg/dL", "mmol/L"), ("4 mEq/L", "mmol/L"), ("4 'xyz'", "kg")],
)
def test_a_unit_that_cannot_be_converted_is_refused(cell, unit):
    with pytest.raises(ValueError, match="can be converted"):
        number(cell, unit)
    with pytest.raises(UserError, match="row"):
        read_table(pd.DataFrame({"x": [cell]})).numbers("x", unit=unit)


def test_an_earlier_model_converts_too():
    model = plugdx_runtime.load(ROOT / "tests/format_2/form")
    question = next(q for q in model.manifest["schema"]["questions"] if q["unit"] == "days")
    assert question["unit_factors"]["wk"] == [7, 0]
    weeks, days = model.predict([{question["name"]: cell} for cell in ("1 'wk'", 7)])
    assert weeks == days


def test_the_stored_factors_are_ucum_s():
    tool = runpy.run_path(str(ROOT / "tools/unit_table.py"))
    assert tool["TABLE"].read_text("utf-8") == tool["table"]()
