import pandas as pd
import pytest

from plugdx.data import Question, Schema, read_codes
from plugdx_plugins.commands.review.code_search import CodeSearch
from plugdx_plugins.commands.review.decisions import Mark

LIST = [
    ("Z59.12", "Inadequate housing utilities", ""),
    ("N39.0", "Urinary tract infection, site not specified", ""),
    ("S72.001", "Fracture of unspecified part of neck of right femur", "Broken hip"),
    ("I10", "Essential (primary) hypertension", "HTN"),
    ("K76.6", "Portal hypertension", ""),
    ("D61.03", "Fanconi anemia", ""),
    ("D64.9", "Anemia, unspecified", ""),
    ("R60.1", "Generalized edema", ""),
    ("E04.9", "Nontoxic goiter", ""),
    ("D3A.00", "Benign carcinoid tumor", ""),
    ("B86", "Scabies", ""),
    ("M10.9", "Gout, unspecified as to its site and cause", ""),
    ("M10.0", "Gouty toe", ""),
]


@pytest.fixture(scope="module")
def search():
    note = Question(name="text", kind="text")
    schema = Schema(questions=[note], labels=["I10"], label_column="labels")
    return CodeSearch(schema, read_codes(pd.DataFrame(LIST, columns=["label", "name", "synonyms"])))


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("S72.001A", "S72.001A"),
        ("s72001a", "S72.001A"),
        ("n39", "N39.0"),
        ("UTI", "N39.0"),
        ("htn", "I10"),
        ("hypertension", "I10"),
        ("broken hip", "S72.001"),
        ("femur fract", "S72.001"),
        ("anaemia", "D64.9"),
        ("generalised oedema", "R60.1"),
        ("goitre", "E04.9"),
        ("tumours", "D3A.00"),
        ("gout", "M10.9"),
    ],
)
def test_the_code_that_a_coder_means_comes_first(search, query, first):
    assert search.search(query, {"Z59.12": 0.9, "M10.0": 0.9})[0] == first


def test_a_seventh_character_is_taken_only_where_the_code_has_one(search):
    assert search.name(search.find("S72.001A")).endswith("right femur")
    assert search.find("I10XXXA") is None and search.search("I10XXXA", {}) == []


def test_words_that_a_coder_marked_find_their_code(search):
    assert search.search("sarcoptes", {}) == []
    search.learn([Mark("B86", "Sarcoptes")])
    assert search.search("sarcoptes", {}) == ["B86"]


def test_words_that_the_model_learned_find_a_code_that_has_no_name(review):
    with review(pd.DataFrame({"id": ["a"], "text": "The patient is resting."})) as session:
        key = session.next("Ana")["note"]["key"]
        assert session.search("Ana", key, "is lobar")[0][0] == "pneumonia"
        assert session.search("Ana", key, "zzz") == []
