import pytest

from plugdx._tables import ReadOptions, read_table


@pytest.fixture
def save(tmp_path):
    def save(content, name="visits.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read(save):
    def read(content, name="visits.csv", expect=(), **options):
        return read_table(save(content, name), ReadOptions(**options), expect)

    return read
