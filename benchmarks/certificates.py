"""Certified precision on CodiEsp's full codes, and certified differentials."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from _sections import run

import plugdx

DIAGNOSES = {"phmrc_child": ("cause", "site"), "mz10": ("dx", "self_report")}
HALVINGS = 20


def pairs(joined: pd.Series) -> set[tuple[int, str]]:
    return {(row, label) for row, labels in joined.items() for label in labels.split("|") if label}


def precision(data: Path, scratch: Path) -> Iterator[list[str]]:
    """Trained on `train` with the coders' spans, certified on `valid`, and checked on `test`."""
    folder, notes = data / "codiesp_es", {}
    codes = pd.read_csv(folder / "full_codes.csv", index_col="id").codes
    for split in ("train", "valid", "test"):
        frame = pd.read_csv(folder / f"{split}.csv")
        notes[split] = frame.assign(labels=frame.id.map(codes))
    notes["train"].to_csv(train := scratch / "train.csv", index=False)
    files = {"train": str(train), "spans": str(folder / "spans_train.csv")}
    config = {"pipeline": "deeptag", "data": {"type": "notes", "id": "id", **files}}
    model = plugdx.train(config, scratch / "coder")
    yield ["Promised", "Sure from", "At most", "Test precision", "True codes automated"]
    for promised in (0.8, 0.9, 0.95):
        try:
            sure = plugdx.certify(model, notes["valid"], scratch / "sure", precision=promised)
        except plugdx.UserError:
            yield [f"{promised:.0%}", "refused", "-", "-", "-"]
            continue
        given, true = pairs(sure.predict(notes["test"]).sure), pairs(notes["test"].labels)
        yield [
            f"{promised:.0%}",
            f"{sure.manifest['sure']:.2f}",
            str(sure.manifest["most_sure"]),
            *(f"{len(given & true) / len(whole):.1%}" for whole in (given, true)),
        ]


def coverage(data: Path, scratch: Path) -> Iterator[list[str]]:
    """Trained on `train`; a random half of `test` certifies, and the other half checks."""
    yield ["Data", "Diagnoses", "Certified on", "Unseen coverage", "Lowest", "Mean length"]
    for name, (diagnosis, other) in DIAGNOSES.items():
        keys = {"id": "id", "diagnosis": diagnosis, "exclude": [other]}
        table = {"type": "table", "train": str(data / name / "train.csv.gz"), **keys}
        model = plugdx.train({"pipeline": "modn", "data": table}, scratch / name)
        test, results = pd.read_csv(data / name / "test.csv.gz", dtype=str, na_filter=False), []
        for seed in range(HALVINGS):
            half = test.sample(frac=0.5, random_state=seed)
            rest = test.drop(half.index)
            certified = plugdx.certify(model, half, scratch / "certified", coverage=0.9)
            lists = pairs(certified.predict(rest).differential)
            results.append(
                [len(lists & pairs(rest[diagnosis])), len(lists)] / np.float64(len(rest))
            )
        held, lengths = np.transpose(results)
        figures = f"{held.mean():.1%}", f"{held.min():.1%}", f"{lengths.mean():.1f}"
        yield [name, str(len(model.labels)), str(len(half)), *figures]


if __name__ == "__main__":
    run(precision, coverage)
