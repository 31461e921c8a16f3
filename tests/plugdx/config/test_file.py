import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from plugdx import UserError
from plugdx._config.file import read_config
from plugdx._config.yaml import parse
from plugdx_plugins.commands.init.text import scalar

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))


@pytest.fixture
def read(tmp_path):
    def read(content, *overrides):
        path = tmp_path / "fever.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_config(path, overrides).values

    return read


def test_a_value_is_what_it_looks_like(read):
    values = read("a: [042, no, ON, 1:30, 2024-01-02, 1_0, NULL, 1E10]\nb: [1e-3, -9, .5, true, ~]")
    assert values["a"] == ["042", "no", "ON", "1:30", "2024-01-02", "1_0", "NULL", "1E10"]
    assert values["b"] == [0.001, -9, 0.5, True, None]


def test_keys_stay_as_written(read):
    assert list(read("1: a\ntrue: b\n1.0: c\nnull: d")) == ["1", "true", "1.0", "null"]


def test_anchors_and_merges_work(read):
    assert read("a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}")["b"] == {"x": 1, "y": 3}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_is_read(read, encoding):
    assert read("a: fièvre\r\n".encode(encoding)) == {"a": "fièvre"}


def test_overrides_reach_into_parts_and_lists(read):
    values = read("encoder: mlp\nlosses: [a, b]", "encoder.rate=1e-3", "losses.1=c")
    assert values == {"encoder": {"type": "mlp", "rate": 0.001}, "losses": ["a", "c"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("seed: 1\ndata: x\nseed: 2", "line 3: the key 'seed' is already on line 1"),
        ("data:\n\ttype: table", "line 2.*spaces, not tabs"),
        ("targets: [*_dx]", "line 1.*starts with"),
        ("pipeline:\xa0modn\ndata: x", "no-break spaces"),
        ("missing: [9, ?]", "lone"),
        ('train: "C:\\Users\\me"', "single quotes"),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("a: !!int many", "not valid YAML"),
        ("a: fièvre".encode("cp1252"), "UTF-8"),
        ("", "a config is a mapping"),
        (BOMB, "too large"),
        ("a: &a [*a]", "too large"),
        ("a: " + "[" * 2000, "too large"),
        ("a: &a " + "x" * 5000 + "\nb: [" + "*a, " * 500 + "]", "too large"),
        ("#" * 1_000_001, "1 MB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_config_is_refused_with_its_cause(read, content, message):
    with pytest.raises(UserError, match=rf"fever\.yaml.*{message}"):
        read(content)


@given(st.text() | st.sampled_from(["no", "042", "1e-3", "a: b", "*x", "null", "a\n#b"]))
def test_written_text_reads_back_as_that_text(text):
    written = f"[{scalar(text)}]"
    assert parse(written, "test") == yaml.safe_load(written) == [text]
