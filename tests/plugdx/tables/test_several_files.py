import numpy as np
import pytest
from numpy.testing import assert_array_equal

from plugdx import UserError
from plugdx._tables import ReadOptions, read_table, stack_tables


@pytest.fixture
def stacked(tmp_path):
    (tmp_path / "a.csv").write_text("id,temp,site\n1,1.250,042\n2,38.5,north\n")
    (tmp_path / "b.csv").write_text("Temp;ID\n1,250;3\n37,5;4\n")
    return stack_tables([read_table(tmp_path / name) for name in ("a.csv", "b.csv")])


def test_each_file_keeps_its_own_decimal_mark_and_order_of_columns(stacked):
    assert_array_equal(stacked.numbers("temp"), [1.25, 38.5, 1.25, 37.5])
    assert stacked.texts("site").tolist() == ["042", "north", None, None]
    assert_array_equal(stacked.take(np.array([3, 0])).numbers("id"), [4, 1])


def test_a_message_names_the_file_that_holds_the_row(stacked):
    assert stacked.take(slice(1, None)).where(1) == "b.csv, row 2"
    with pytest.raises(UserError, match=r"a\.csv, row 3, column 'site'"):
        stacked.numbers("site")


def test_a_folder_gives_each_text_files_name_and_content(tmp_path):
    (tmp_path / "007.v2.TXT").write_bytes('\ufeffFièvre,\r\n"39"'.encode())
    (tmp_path / "._007.v2.TXT").write_bytes(b"\0\5")  # as macOS leaves on a memory stick
    (tmp_path / "codes.csv").write_text("id,label\n")
    table = read_table(tmp_path)
    assert [table.texts(c).tolist() for c in ("id", "text")] == [["007.v2"], ['Fièvre,\r\n"39"']]


def test_a_text_file_in_another_encoding_is_named(tmp_path):
    (tmp_path / "a.txt").write_bytes("Fièvre".encode("cp1252"))
    with pytest.raises(UserError, match=r"a\.txt, line 1: the text is not UTF-8"):
        read_table(tmp_path)
    assert read_table(tmp_path, ReadOptions(encoding="cp1252")).texts("text")[0] == "Fièvre"
