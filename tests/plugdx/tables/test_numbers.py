import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pydantic import ValidationError

from plugdx._tables import ReadOptions, matching, read_table, stream_table
from plugdx_runtime import UserError
from plugdx_runtime._cells import category, number


def column(*cells, delimiter=";"):
    return f"id{delimiter}x\n" + "".join(f'p{delimiter}"{cell}"\n' for cell in cells)


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[("37,5", 37.5), ("37.5", 37.5), ("0,125", 0.125), ("1234,567", 1234.567), (".7", 0.7)],
        *[("-,5", -0.5), ("+3", 3), ("3.", 3), ("1,5E+02", 150), ("042", 42), ("−2", -2)],
        *[("1,234.5", 1234.5), ("1.234,5", 1234.5), ("1 234,5", 1234.5), ("1,234,567", 1234567)],
        *[(text, np.nan) for text in ("", "?", "NA", "n/a", ".", "NaN", "#N/A", "NULL")],
    ],
)
def test_a_number_with_one_meaning_reads_the_same_in_any_file(read, text, value, delimiter):
    assert_array_equal(read(column(text, delimiter=delimiter)).numbers("x"), [value])


@pytest.mark.parametrize("text", ["1.2.3", "inf", "-Infinity", "1e999", "1_0", "<5", "#DIV/0!"])
def test_an_unreadable_number_is_refused_with_its_place(read, text):
    with pytest.raises(UserError, match=r"visits\.csv, row 3, column 'x'"):
        read(column("1", text, text)).numbers("x")


@pytest.mark.parametrize(
    "text",
    [
        column("1,234"),
        column("1.234"),
        column("1.234", "37,5"),
        column("1,234", "37.5"),
        column("1,234", "37,5", "37.5"),
        column("1,234", delimiter=","),
        column("1.234", "37,5", delimiter=","),
        "t\tx\n37,5\t250.000\n",
        'symptoms,x\n"1,2","1,234"\n',
    ],
)
def test_a_number_with_two_meanings_is_refused_with_both(read, text):
    with pytest.raises(UserError, match=r"row 2, column 'x'.*ambiguous.*decimal.*thousands"):
        read(text).numbers("x")


@pytest.mark.parametrize(
    ("text", "options", "value"),
    [
        (column("1,015", "1,02"), {}, 1.015),
        (column("1.015", "1.02"), {}, 1.015),
        (column("1.015", delimiter=","), {}, 1.015),
        ("t;x\n37,5;1,015\n", {}, 1.015),
        ("t;x\n37.5;1.015\n", {}, 1.015),
        (column("1,015"), {"decimal": ","}, 1.015),
        (column("1,015"), {"thousands": ","}, 1015),
        (column("1.015"), {"thousands": "."}, 1015),
        (column("1.015", "1.02", delimiter=","), {"decimal": ","}, 1.015),
    ],
)
def test_its_neighbours_or_an_option_settle_it(read, text, options, value):
    assert read(text, **options).numbers("x")[0] == value


def test_a_chunk_of_one_row_reads_as_in_the_whole_file(save):
    chunks = stream_table(save(column("1,015", "1,02", "1,025")), rows=1)
    assert [chunk.numbers("x")[0] for chunk in chunks] == [1.015, 1.02, 1.025]


def test_missing_codes_hold_in_any_spelling_and_never_touch_cells(read):
    table = read(column("99", "99,00", "-999", " REFUSED", "9"))
    codes = ReadOptions(missing={"X*": [99, -999.0], "x": "refused", "y": 9}).missing_codes("x")
    assert_array_equal(table.numbers("x", codes), [np.nan] * 4 + [9])
    assert table.cells("x")[0] == "99"


@pytest.mark.parametrize("dtype", ["float32", "float64", "Int64", "object", "category", "str"])
def test_missing_codes_hold_in_any_type_of_column(dtype):
    table = read_table(pd.DataFrame({"x": [1, 9, 0]}).astype(dtype))
    assert_array_equal(table.numbers("x", ["9"]), [1, np.nan, 0])
    assert_array_equal(table.booleans("x", ["9"]), [1, np.nan, 0])
    with pytest.raises(UserError, match="row 1, column 'x': '9"):
        table.booleans("x")


def test_yes_and_no_have_many_spellings(read):
    table = read(column("YES", "True", "t", "1.0", "no", "FALSE", "F", "0", "", "NA"))
    assert_array_equal(table.booleans("x"), [1] * 4 + [0] * 4 + [np.nan] * 2)


def test_categories_merge_spellings_but_not_codes():
    assert len({category(cell) for cell in (1, 1.0, "1", " 1.0", "1,0", "1.0E+00")}) == 1
    assert category("1,5") == category(1.5)
    codes = ("042", "0042", "42", "250.1", "250.10", "None", "NA", "1e10", "10000000000")
    assert len({category(code) for code in codes}) == len(codes)


def test_a_device_reads_a_decimal_comma_and_refuses_a_doubtful_one():
    assert number("37,5") == 37.5
    for cell in ("1,234", 10**400, float("inf"), True):
        with pytest.raises(ValueError, match=r"^is "):
            number(cell)


def test_a_name_wins_over_a_pattern_and_brackets_are_literal():
    assert matching("DX_*", ["dx_a", "Dx_B", "age"]) == ["dx_a", "Dx_B"]
    assert matching("fever?", ["fever?", "fevers"]) == ["fever?"]
    assert matching("temp [C]*", ["temp [C] day 1", "temp C"]) == ["temp [C] day 1"]


def test_options_that_would_misread_a_clean_file_are_not_passed_on():
    options = ReadOptions(encoding="cp1252", thousands=".", sheet="a", delimiter=";", missing=[9])
    assert options.for_later_files() == ReadOptions(missing=["9"])


@pytest.mark.parametrize(
    "options", [{"encoding": "ansi-ish"}, {"delimiter": ";;"}, {"decimal": ",", "thousands": ","}]
)
def test_a_senseless_option_is_refused(options):
    with pytest.raises(ValidationError):
        ReadOptions(**options)
