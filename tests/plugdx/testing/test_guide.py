"""Runs the code of the plugin tutorial and contracts from top to bottom, in an empty folder."""

import re
import shlex
import shutil
from pathlib import Path

import pandas as pd

from plugdx_plugins.commands.demo import write_demo

ROOT = Path(__file__).parents[3]
GUIDE = "".join(
    (ROOT / "docs" / page).read_text("utf-8") for page in ("plugins.md", "contracts.md")
)
#: Each block's language, the file that its first line names if any, and its code.
BLOCKS = re.findall(r"^```(sh|python|yaml)\n(?:# (\S+)\n)?(.*?)^```", GUIDE, re.M | re.S)


def test_the_guide_shows_the_example_as_it_is():
    shown = {file: code for _, file, code in BLOCKS if file.endswith(".py")}
    sources = (ROOT / "examples" / "plugdx-gated" / "src").rglob("*.py")
    assert shown == {p.relative_to(ROOT / "examples").as_posix(): p.read_text() for p in sources}


def test_the_guide_runs(cli, site, pip_install, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_demo(Path("plugdx-demo"))

    def run(program, *arguments):
        if program == "pip":  # editable, but outside the environment
            pip_install(site, arguments[-1])
            for package in Path(arguments[-1], "src").iterdir():
                shutil.rmtree(site / package.name)
                (site / package.name).symlink_to(package.resolve())
        else:
            status, output, errors = cli(*arguments)
            assert status == 0 and "  skipped" not in output, output + errors

    notebook = {"__name__": "__main__"}
    for language, file, code in BLOCKS:
        if file:
            Path(file).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(code, notebook)
        else:
            for line in code.splitlines():
                run(*shlex.split(line))

    truth = pd.read_csv("plugdx-demo/breast_cancer_test.csv")["malignant"] == 1
    assert ((pd.read_csv("predictions.csv")["labels"] == "malignant") == truth).mean() > 0.9
    used = {plugin["name"] for plugin in notebook["model"].manifest["plugins"]}
    assert {"additive", "mlp", "gated", "brier"} <= used
    assert "4 passed, 0 failed, 1 skipped" in cli("plugins", "check", "triage")[1]
