import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_array_equal

from plugdx._tables import ReadOptions, read_table, stream_table
from plugdx_runtime import UserError

VISITS = pd.DataFrame(
    {"id": ["042", "0042", "7"], "rash": ["None", "NA", "légère"], "temp": [37.5, None, 1.015]}
)
SAVERS = {
    "xlsx": lambda path: VISITS.to_excel(path, index=False),
    "parquet": lambda path: VISITS.set_axis([5, 3, 9]).to_parquet(path),
    "jsonl": lambda path: VISITS.to_json(path, orient="records", lines=True),
    "jsonl.gz": lambda path: VISITS.to_json(path, orient="records", lines=True),
    "sav": lambda path: pyreadstat.write_sav(VISITS, path),
    "dta": lambda path: pyreadstat.write_dta(VISITS, path),
}


@pytest.mark.parametrize("suffix", SAVERS)
def test_every_format_gives_the_same_table(tmp_path, suffix):
    SAVERS[suffix](path := tmp_path / f"visits.{suffix}")
    table = read_table(path)
    assert table.columns == ["id", "rash", "temp"]
    assert list(table.cells("id")) == ["042", "0042", "7"]
    assert list(table.cells("rash")) == ["None", "NA", "légère"]
    assert_array_equal(table.numbers("temp"), [37.5, np.nan, 1.015])
    assert [len(chunk) for chunk in stream_table(path, rows=2)] == [2, 1]


@pytest.mark.parametrize("suffix", [*SAVERS, "xls"])
def test_a_damaged_file_is_refused_by_name(read, suffix):
    with pytest.raises(UserError, match=rf"visits\.{suffix}"):
        read("id,temp\n1,2\n", f"visits.{suffix}")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match=r"nowhere\.csv does not exist"):
        read_table(tmp_path / "nowhere.csv")


def test_a_frame_keeps_every_row_and_digit_and_is_left_alone():
    frame = pd.DataFrame(
        {
            "long": pd.array([2**53 + 1, None], "Int64"),
            "mixed": [True, pd.NA],
            "narrow": np.array([0.1, np.nan], "float32"),
            "day": pd.to_datetime(["2024-01-02", None]),
            "codes": [["a", "b"], None],
            "temp": [99.0, np.nan],
        }
    )
    table = read_table(frame)
    assert list(table.blank) == [False, True]
    assert [table.cells(name)[0] for name in frame] == [
        *["9007199254740993", "true", 0.1, "2024-01-02", "a|b", 99]
    ]
    assert np.isnan(table.numbers("temp", ["99"])).all()
    assert frame["temp"][0] == 99


def test_a_frames_named_index_is_a_column_and_names_its_rows():
    table = read_table(pd.DataFrame({"t": [1, np.inf]}, pd.Index(["a", "b"], name="child")))
    assert list(table.cells("child")) == ["a", "b"]
    with pytest.raises(UserError, match="the DataFrame, row b, column 't'"):
        table.numbers("t")


def test_a_json_key_may_first_appear_late_and_in_another_case(save):
    path = save('{"a": 12345678901234567891}\n{}\n\n{"A": 1.50, "b": ["x", "y"]}\n', "v.jsonl")
    chunks = list(stream_table(path, rows=1))
    assert [chunk.cells("a")[0] for chunk in chunks] == ["12345678901234567891", None, "1.50"]
    assert [chunk.cells("b")[0] for chunk in chunks] == [None, None, "x|y"]


@pytest.mark.parametrize("line", ['{"a": 1, "a": 2}', '{"a": 1, "A": 2}', "[1]", '{"a": 1'])
def test_a_bad_json_line_is_named(read, line):
    with pytest.raises(UserError, match=r"v\.jsonl, row 2"):
        read('{"a": 1}\n' + line, "v.jsonl")


def test_spss_value_labels_and_declared_missing_values_are_honoured(tmp_path):
    frame = pd.DataFrame({"cough": [1, 2, 9], "pain": [0, 5, 88]})
    labels = {"cough": {1: "Yes", 2: "No", 9: "Not asked"}, "pain": {0: "none", 88: "refused"}}
    path = tmp_path / "v.sav"
    pyreadstat.write_sav(frame, path, variable_value_labels=labels, missing_ranges={"cough": [9]})
    table = read_table(path)
    assert list(table.cells("cough")) == ["Yes", "No", None]
    assert_array_equal(table.booleans("cough"), [1, 0, np.nan])
    assert_array_equal(table.numbers("pain", ["Refused"]), [0, 5, np.nan])


def test_stata_value_labels_and_lettered_missing_values_are_honoured(tmp_path):
    pyreadstat.write_dta(
        pd.DataFrame({"site": [1, 2, 1], "age": [3.5, "a", 4.0]}),
        tmp_path / "v.dta",
        variable_value_labels={"site": {1: "north", 2: "south"}},
        missing_user_values={"age": ["a"]},
    )
    table = read_table(tmp_path / "v.dta")
    assert list(table.cells("site")) == ["north", "south", "north"]
    assert_array_equal(table.numbers("age"), [3.5, np.nan, 4])


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def rewrite(path, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in part for part in parts.values())
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part.replace(old, new))


def test_a_workbook_reads_as_it_is_shown(tmp_path):
    rows = [["Fever study"], [], ["id", "temp"], [42, "37,5"], [], [43, "hot"], [None, None]]
    book = workbook(about=[["Read me"]], visits=rows)
    book["visits"]["A4"].number_format = "0000"
    book.save(tmp_path / "v.xlsx")
    table = read_table(tmp_path / "v.xlsx", expect=["temp"])
    assert list(table.cells("id")) == ["0042", None, "43"]
    with pytest.raises(UserError, match=r"v\.xlsx, sheet 'visits', row 6, column 'temp'"):
        table.numbers("temp")


def test_a_cell_merged_down_several_records_belongs_to_each(tmp_path):
    book = workbook(s=[["t", "patient"], [1, "a"], [2], [3], [4, "b"]])
    book.active.merge_cells("B2:B3")
    book.save(tmp_path / "v.xlsx")
    assert list(read_table(tmp_path / "v.xlsx").cells("patient")) == ["a", "a", None, "b"]


def test_two_likely_sheets_need_a_choice(tmp_path):
    workbook(may=[["t"], [1]], june=[["t"], [2]]).save(path := tmp_path / "v.xlsx")
    assert read_table(path, ReadOptions(sheet="June")).numbers("t")[0] == 2
    for options in (ReadOptions(), ReadOptions(sheet="july")):
        with pytest.raises(UserError, match="'may', 'june'"):
            read_table(path, options, ["t"])


def test_a_formula_gives_its_saved_result_and_is_refused_without_one(tmp_path):
    workbook(s=[["a", "b"], [1, 2], [3, "=A3+1"], [5, 6]]).save(path := tmp_path / "v.xlsx")
    with pytest.raises(UserError, match="row 3, column B: the formula has no saved result"):
        read_table(path)
    rewrite(path, b"</f><v />", b"</f><v>4</v>")
    assert list(read_table(path).numbers("b")) == [2, 4, 6]


def test_reading_a_csv_file_imports_no_heavy_library(save):
    script = (
        "import sys; from plugdx._tables import read_table; read_table(sys.argv[1]);"
        "print(*{'torch', 'mlflow', 'openpyxl', 'pyreadstat'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, save("a,b\n1,2\n")])
    assert printed.strip() == b""


def test_a_sheet_does_not_win_by_one_more_column(tmp_path):
    sheets = {"old": [["a", "b", "c"], [1, 2, 3]], "new": [["a", "b"], [4, 5]]}
    workbook(**sheets, key=[["a"], ["age"]]).save(path := tmp_path / "v.xlsx")
    with pytest.raises(UserError, match=r"'old', 'new'\."):
        read_table(path, ReadOptions(), ["a", "b", "c"])
