import csv
import gzip
import io
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from plugdx._tables import ReadOptions, _limits, read_table, stream_table
from plugdx_runtime import DataWarning, UserError
from plugdx_runtime._cells import category

CLEAN = "id,fièvre,temp,dx\n042,légère,37.5,1\n0042,None,,0\n7,NA,39,1\n"
SEMICOLONS = CLEAN.replace(",", ";")
RESPELT = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal comma": SEMICOLONS.replace(".", ","),
    "quoted decimal comma": CLEAN.replace("37.5", '"37,5"'),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n  \n"),
    "title": "Fever study\n\n" + CLEAN,
    "padded title": "Fever study,,,\n,,,\n" + CLEAN,
    "title with another delimiter": "Export, ward 4, May\n" + SEMICOLONS,
    "export details": "Exported by:,nurse\nDate:,2024-01-02\n" + CLEAN,
    "group names": "patient,signs,signs,outcome\n" + CLEAN,
    "excel's hint": "sep=;\n" + SEMICOLONS,
    "capitals": CLEAN.upper(),
    "spaces": CLEAN.replace(",", " , "),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "trailing empty rows": CLEAN + ",,,\n,,,\n,\n",
    "all quoted": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.split()),
    "reordered, with more": "dx,x,temp,fièvre,id\n1,a,37.5,légère,042\n0,,,None,0042\n1,,39,NA,7",
    "words for yes and no": CLEAN.replace(",1\n", ",Yes\n").replace(",0\n", ",F\n"),
    "decimals for yes and no": SEMICOLONS.replace(";1\n", ";1,0\n").replace(";0\n", ";0.0\n"),
}


def assert_clean(table):
    assert list(table.cells(table.find("id"))) == ["042", "0042", "7"]
    assert [category(c) for c in table.cells(table.find("fièvre"))] == ["légère", "none", "na"]
    assert_array_equal(table.numbers(table.find("temp")), [37.5, np.nan, 39])
    assert_array_equal(table.booleans(table.find("dx")), [1, 0, 1])


@pytest.mark.parametrize("form", RESPELT)
def test_a_respelt_file_reads_as_the_clean_one(read, form):
    assert_clean(read(RESPELT[form], expect=["d*"]))


@pytest.mark.parametrize("form", sorted(set(RESPELT) - {"group names"}))
def test_the_header_is_found_without_knowing_any_column(read, form):
    assert_clean(read(RESPELT[form]))


def test_gzip_is_read_and_a_truncated_one_refused(read):
    packed = gzip.compress(CLEAN.encode())
    assert_clean(read(packed, "VISITS.CSV.GZ"))
    with pytest.raises(UserError, match=r"visits\.csv\.gz cannot be read"):
        read(packed[:-12], "visits.csv.gz")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_refused_until_it_is_named(read, encoding):
    with pytest.raises(UserError, match=r"visits\.csv, line 1.*`encoding`"):
        read(CLEAN.encode(encoding))
    assert_clean(read(CLEAN.encode(encoding), encoding=encoding))


def test_the_line_of_a_bad_byte_is_named(read):
    with pytest.raises(UserError, match="line 5002"):
        read(b"a,b\n" + b"1,2\n" * 5000 + b"\xe9,2\n")


@pytest.mark.parametrize("text", [CLEAN.split("\n", 1)[1], SEMICOLONS.split("\n", 1)[1], CLEAN])
def test_given_columns_serve_a_file_with_or_without_a_header(read, text):
    assert_clean(read(text, columns=["id", "fièvre", "temp", "dx"]))


def test_columns_aligned_by_spaces_are_read_when_asked(read):
    table = read(" 1   2.5 \n10  31\n", delimiter="space", columns=["a", "b"])
    assert list(table.numbers("b")) == [2.5, 31]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n37,5,1\n", r"row 3: the row has 3 cells for 2 columns.*'b'"),
        ("a,b\n1,2\n37,5,\n", "row 3: the row has 3 cells"),
        ("a,b,c\n\n1,2\n", r"row 3: .*before column 'c'"),
        ("a,b, A \n1,2,3\n", "row 1: .*columns 1 and 3"),
        ('a,b\n1,"open\n2,x\n3,y\n', "row 2: a quoted cell"),
        ('a,b\n1,"open\n2,"x"\n', "row 2: a quoted cell"),
        ('a,b\n1,"two\nlines"\n2\n', r"row 3 \(line 4\)"),
        ("a,b\nx,2\na,b\ny,4\n", "row 3 repeats the header"),
        ("site,n\nx,2\ny,3\nTotal,5\n", "row 4 is a row of totals"),
        ("\n \n", "is empty"),
    ],
)
def test_a_broken_file_is_refused_with_its_place(read, text, message):
    with pytest.raises(UserError, match=rf"visits\.csv.*{message}"):
        read(text, expect=["a"])


def test_total_can_be_an_answer(read):
    assert len(read("hip,age\npartial,70\npartial,60\ntotal,81\n")) == 3


def test_an_empty_row_between_records_keeps_its_place(read):
    table = read("a,b\n,\n1,2\n,\n3,4\n,\n")
    assert list(table.blank) == [True, False, True, False]
    assert table.take(~table.blank).where(1, "b") == "visits.csv, row 5, column 'b'"


def test_one_column_keeps_its_empty_cells_and_its_commas(read):
    assert_array_equal(read("t\n37,5\n\n38\n\n", expect=["t"]).numbers("t"), [37.5, np.nan, 38])


def test_a_column_without_a_name_is_left_out_aloud(read):
    with pytest.warns(DataWarning, match="column 1 has no name"):
        assert read(",a,b\n0,1,2\n").columns == ["a", "b"]


def test_a_header_alone_gives_one_empty_table(save):
    (table,) = stream_table(save("a,b\n"))
    assert (table.columns, len(table), len(table.numbers("a"))) == (["a", "b"], 0, 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lambda: "a,b\n1," + "x" * 1_000_001, "row 2, column 'b'.*1,000,000"),
        (lambda: "x" * 9_000_000, "line 1.*8,000,000"),
        (lambda: ",".join(f"q{n}" for n in range(20_001)), "20,000"),
    ],
)
def test_a_file_past_a_limit_is_refused(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text())


CELLS = st.text(' ,;"\n\rxé1', max_size=4)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    records=st.lists(st.tuples(CELLS, CELLS, CELLS), max_size=12),
    delimiter=st.sampled_from(",;\t"),
    block=st.integers(1, 6),
    chunk=st.integers(1, 6),
)
def test_whatever_a_csv_writer_wrote_comes_back_wherever_chunks_split(
    tmp_path_factory, records, delimiter, block, chunk
):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("a", "b", "c"), *records])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())
    expected = [tuple(cell.strip() or None for cell in record) for record in records]
    while expected and not any(expected[-1]):
        expected.pop()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_limits, "BLOCK_ROWS", block)
        tables = list(stream_table(path, ReadOptions(), ["a"], rows=chunk))
        whole = read_table(path, expect=["a"])
    assert max(map(len, tables)) <= chunk
    for parts in (tables, [whole]):
        assert [row for t in parts for row in zip(*map(t.cells, "abc"), strict=True)] == expected
        assert [row for t in parts for row in t._rows] == list(range(2, len(expected) + 2))
