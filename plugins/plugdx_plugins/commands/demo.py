"""The command ``plugdx demo``."""

import csv
import sys
import textwrap
from pathlib import Path

import plugdx_runtime
from plugdx.commands import Arguments, Command, Parser, print_scores, print_table, working_plugins


class Demo(Command):
    """Train a model of each pipeline on bundled data, and show them at work."""

    def add_arguments(self, parser: Parser) -> None:
        parser.add_argument(
            "--out",
            metavar="DIR",
            type=Path,
            default=Path("plugdx-demo"),
            help="default: plugdx-demo",
        )

    def run(self, arguments: Arguments) -> None:
        print("1. MoDN, at a synthetic fever clinic that orders tests on suspicion\n", flush=True)
        from plugdx import train

        folder: Path = arguments.out
        write_demo(folder)
        clinic = train(folder / "clinic.yaml", folder / "clinic")
        print_scores(clinic.manifest, {"synthetic test": clinic.manifest["scores"]["test"]})
        _show_consultation(plugdx_runtime.load(clinic.folder), _rows(folder / "clinic_test.csv"))

        print("\n2. MoDN, on the real breast-cancer table that scikit-learn ships\n", flush=True)
        tumours = train(folder / "breast_cancer.yaml", folder / "breast_cancer")
        print_scores(tumours.manifest, {"test": tumours.manifest["scores"]["test"]})

        print(
            "\n3. DeepTag, on synthetic veterinary notes (far easier than real ones)\n", flush=True
        )
        coder = train(folder / "notes.yaml", folder / "notes")
        print_scores(coder.manifest, {"synthetic test": coder.manifest["scores"]["test"]})
        _show_note(plugdx_runtime.load(coder.folder), _rows(folder / "notes_test.csv")[0])

        command = Path(sys.executable).with_name("plugdx")  # under make, it is not on the PATH
        near = command.is_relative_to(Path.cwd()) and command.exists()
        plugdx = command.relative_to(Path.cwd()) if near else "plugdx"
        print("\nTry next:")
        for arguments_ in (
            f"predict {tumours.folder} {folder / 'breast_cancer_test.csv'} --out predictions.csv",
            f"evaluate {coder.folder} {folder / 'notes_test.csv'} --out report",
            f"consult {clinic.folder}",
            "ui",
            "init YOUR_FILE.xlsx --targets 'dx_*' --out config.yaml",
        ):
            print(f"  {plugdx} {arguments_}")


def write_demo(folder: Path) -> None:
    """Write what is not there yet, so that a config which the user has edited stays."""
    from plugdx.data import Dataset

    files = {
        name: content
        for _, plugin in working_plugins("dataset", Dataset)
        for name, content in plugin.example_files().items()
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        if not isinstance(content, str):
            content = content.to_csv(index=False, lineterminator="\n")
        if not (folder / name).exists():
            (folder / name).write_text(content, encoding="utf-8")


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def _show_consultation(model: plugdx_runtime.Model, children: list[dict[str, str]]) -> None:
    child = next(row for row in children if any(row[label] == "1" for label in model.labels))
    truth = " and ".join(label for label in model.labels if child[label] == "1")
    print(f"\nThe exported model chooses its questions about a synthetic child with {truth}:\n")
    worded = {q["name"]: q["wording"] for q in model.manifest["schema"]["questions"]}
    visit = model.consult()
    rows = [["(nothing asked yet)", "", *visit.probabilities.values()]]
    while not visit.done:
        name = visit.suggest()[0]
        visit.answer(name, child[name]) if child[name] else visit.skip(name)
        rows.append(
            [worded[name] or name, child[name] or "(skipped)", *visit.probabilities.values()]
        )
    print_table(["question", "answer", *model.labels], rows)
    print("\nIt stops there: none of the remaining questions is worth its cost.")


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
