import json
import shlex
from pathlib import Path

import pytest

import plugdx_runtime

NOTEBOOK = Path(__file__).parents[1] / "examples" / "notebook.ipynb"


@pytest.mark.filterwarnings("ignore::plugdx.DataWarning")
def test_it_goes_from_a_dataframe_to_an_exported_model(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for cell in json.loads(NOTEBOOK.read_bytes())["cells"]:
        source = "".join(cell["source"])
        if source.startswith("!plugdx"):
            assert cli(*shlex.split(source)[1:])[0] == 0
        elif cell["cell_type"] == "code":
            exec(source, names)
    assert names["metrics"]["auroc"] > 0.97
    assert plugdx_runtime.load("tumours-device").labels == ["malignant"]
