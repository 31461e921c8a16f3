"""Train a model of each pipeline on bundled data, and show them at work."""

import csv
import sys
import textwrap
from argparse import ArgumentParser, Namespace
from pathlib import Path

import plugdx_runtime

from ._printing import print_scores, print_table


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", metavar="DIR", type=Path, default=Path("plugdx-demo"), help="default: plugdx-demo"
    )


def run(arguments: Namespace) -> None:
    print("1. MoDN, on the real breast-cancer table that scikit-learn ships\n", flush=True)
    from .._workflows.demo import write_demo
    from .._workflows.train import train

    folder: Path = arguments.out
    write_demo(folder)
    tumours = train(folder / "breast_cancer.yaml", folder / "breast_cancer")
    print_scores({"test": tumours.manifest["scores"]["test"]})
    _show_consultation(
        plugdx_runtime.load(tumours.folder), _first(folder / "breast_cancer_test.csv")
    )

    print("\n2. DeepTag, on synthetic veterinary notes (far easier than real ones)\n", flush=True)
    coder = train(folder / "notes.yaml", folder / "notes")
    print_scores({"synthetic test": coder.manifest["scores"]["test"]})
    _show_note(plugdx_runtime.load(coder.folder), _first(folder / "notes_test.csv"))

    command = Path(sys.executable).with_name("plugdx")  # under make, it is not on the PATH
    near = command.is_relative_to(Path.cwd()) and command.exists()
    plugdx = command.relative_to(Path.cwd()) if near else "plugdx"
    print("\nTry next:")
    for arguments_ in (
        f"predict {tumours.folder} {folder / 'breast_cancer_test.csv'} --out predictions.csv",
        f"evaluate {coder.folder} {folder / 'notes_test.csv'} --out report",
        f"consult {tumours.folder}",
        "ui",
        "init YOUR_FILE.xlsx --targets 'dx_*' --out config.yaml",
    ):
        print(f"  {plugdx} {arguments_}")


def _first(path: Path) -> dict[str, str]:
    with path.open(encoding="utf-8", newline="") as file:
        return next(csv.DictReader(file))


def _show_consultation(model: plugdx_runtime.Model, sample: dict[str, str]) -> None:
    truth = "malignant" if sample["malignant"] == "1" else "benign"
    print(f"\nThe exported model chooses its questions about a test sample, which is {truth}:\n")
    visit = model.consult()
    rows = [["(nothing asked yet)", "", visit.probabilities["malignant"]]]
    for _ in range(5):
        question = visit.suggest()[0]
        visit.answer(question, sample[question])
        rows.append([question, sample[question], visit.probabilities["malignant"]])
    print_table(["question", "answer", "p(malignant)"], rows)


def _show_note(model: plugdx_runtime.Model, note: dict[str, str]) -> None:
    print("\nThe exported model codes a synthetic test note:\n")
    print(textwrap.indent(textwrap.fill(note["text"], 84), "  "), end="\n\n")
    (result,), evidence = model.predict([note]), model.evidence(note)
    rows = [
        [code, result[f"p_{code}"], ", ".join(span["text"] for span in spans[:3])]
        for code, spans in evidence.items()
    ]
    print_table(["code", "probability", "evidence"], rows)
    print(f"\nRisk that any code is wrong: {result['risk']:.3f}. True codes: {note['labels']}")
