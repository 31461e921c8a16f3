import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plugdx import UserError
from plugdx._records.rules import linked
from plugdx.data import Question, parse_expression
from plugdx_runtime._questions.trees import evaluate

ANSWERS = {"fever": True, "sex": "F", "age": 30.0, "w": 80.0, "h": 160.0, "none": None}
ANSWERS |= {"order": 2.0, "notes": 3.0, "odd name": 4.0, "open": frozenset(["open"])}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("fever = 'yes'", True),
        ('${fever} = "no"', False),
        ("[fever] <> '1'", False),
        ("sex == ‘f’ AND age >= 30", True),
        ("not fever or age < 5", False),
        ("not(fever = 'no') and not(age < 5)", True),
        ("1 or 0 and 0", True),
        ("round(([w]*10000)/(([h])^(2)),1)", 31.3),
        ("2 + 3 * 4 - 6 div 4", 12.5),
        ("-2 ^ 2", -4),
        ("2 ^ 3 ^ 2", 512),
        ("10 - 3 - 2", 5),
        ("-7 mod 3", -1),
        ("int(-2.7) + floor(-2.7)", -5),
        ("round(2.5) + round(-0.5) + round(149, -2)", 102),
        ("order + notes + `odd name`", 9),
        ("if(age > 18, 'adult', 'child')", "adult"),
        ("age = '30'", True),
        ("none = ''", True),
        ("none = 'NaN' or string-length(none) = 0", True),
        ("string-length(age) > 0", True),
        ("none != 'yes'", True),
        ("none < 5 or none >= 5", False),
        ("none + 1", None),
        ("w / 0", None),
        ("sqrt(-1)", None),
        ("10 ^ 400", None),
        ("sum(w, none, 1) + mean(1, none, 3) + min(none, 5)", 88),
        ("coalesce(none, age)", 30),
        ("open != 'yes'", {"open"}),
        ("open = 1 and age < 5", False),
        ("open = 1 or age > 5", True),
        ("open * none", None),
    ],
)
def test_an_expression_has_the_value_that_a_form_gives_it(text, value):
    assert evaluate(parse_expression(text), ANSWERS) == value


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "ends too soon"),
        ("fever = ", "ends too soon"),
        ("fever = 'yes", "cannot be read at"),
        ("1 < age < 5", "cannot be read at"),
        ("regex(sex, '.*')", r"regex\(\) is not known"),
        ("__import__('os')", "is not known"),
        ("if(1, 2)", "cannot take 2 values"),
        ("string-length(sex) = 3", "only be compared with 0"),
        ("1e999", "too large"),
        ("not " * 3000 + "fever", "nested more than 64"),
        ("1" + "+1" * 3000, "nested more than 64"),
        ("coalesce(" * 30 + "age" + ", 1)" * 30, "parts|nested"),
        ("(" * 30_000, "longer than"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_translated_is_refused_with_its_reason(text, reason):
    with pytest.raises(UserError, match=reason):
        parse_expression(text)


PIECES = """( ) , . ' " ` ${ } [ ] age ${sex} [w] [sex(f)] and or not = != < >= + - * / ^ div mod
    0 1 2.5 1e308 'yes' ''
    if( round( sum( selected( count-selected( string-length( ln( null é""".split()  # noqa: SIM905
EXPRESSIONS = st.recursive(
    st.sampled_from(["age", "${sex}", "[sex(f)]", "none", "0", "2.5", "1e308", "'yes'", "''"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [f"({{}} {sign} {{}})" for sign in ("and", "or", "=", "!=", "<", "-", "/", "^", "mod")]
            + ["if({}, {}, {})", "round({}, {})", "exp({})", "count-selected({})", "max({}, {})"]
        ),
        inner,
        inner,
        inner,
    ),
)


@settings(max_examples=400)
@given(st.text(max_size=30) | st.lists(st.sampled_from(PIECES)).map(" ".join) | EXPRESSIONS)
def test_any_text_is_refused_or_becomes_json_that_can_be_worked_out(text):
    questions = [Question(name=name, kind="numeric") for name in ANSWERS]
    try:
        ruled = Question(name="ruled", kind="numeric", when=parse_expression(text))
        tree = linked([*questions, ruled], by_hand=["ruled"])[-1].when
    except UserError:
        return
    value = evaluate(json.loads(json.dumps(tree, allow_nan=False)), ANSWERS)
    assert value is None or isinstance(value, bool | float | str | frozenset)
