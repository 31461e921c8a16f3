"""The default DeepTag on all of CodiEsp's diagnosis codes."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from _notes import in_new_process, peak_gigabytes
from _sections import run

import plugdx
import plugdx_runtime

TASKS = {
    "spans": "Spanish, with spans",
    "plain": "Spanish, without spans",
    "list": "English, with `icd10cm`",
    "list-as-coded": "The same, with the training codes marked valid",
}
_RANKED = 1000  # codes of a note, as in trec_eval


def notes(data: Path, task: str, *splits: str) -> pd.DataFrame:
    folder = data / ("codiesp_en" if task.startswith("list") else "codiesp_es")
    frame = pd.concat(pd.read_csv(folder / f"{split}.csv") for split in splits)
    return frame.assign(
        labels=frame.id.map(pd.read_csv(folder / "full_codes.csv", index_col="id").codes)
    )


def files(data: Path, task: str, scratch: Path) -> dict[str, object]:
    """The config's ``data``."""
    train = notes(data, task, "train", "valid")
    train.to_csv(scratch / "train.csv", index=False)
    given: dict[str, object] = {"type": "notes", "id": "id", "train": str(scratch / "train.csv")}
    if task == "spans":
        given["spans"] = [str(data / "codiesp_es" / f"spans_{x}.csv") for x in ("train", "valid")]
    if task.startswith("list"):
        codes = pd.read_csv(data / "icd10cm" / "codes.csv.gz")
        if task == "list-as-coded":  # CodiEsp follows the 2018 edition, and the list is of 2026
            codes.loc[codes.label.isin(train.labels.str.split("|").explode()), "valid"] = 1
        codes.to_csv(scratch / "codes.csv", index=False)
        given["codes"] = str(scratch / "codes.csv")
    return given


def average_precision(ranking: list[str], truth: set[str]) -> float:
    ranks = [rank for rank, code in enumerate(ranking, 1) if code in truth]
    return sum(hits / rank for hits, rank in enumerate(ranks, 1)) / len(truth)


def trained(given: dict[str, object], out: Path) -> tuple[float, float]:
    """The CPU seconds and peak memory of a process that does nothing else."""
    plugdx.train({"pipeline": "deeptag", "data": given}, out)
    return time.process_time(), peak_gigabytes()


def scores(data: Path, task: str, folder: Path) -> list[str]:
    model, test = plugdx_runtime.load(folder, threads=1), notes(data, task, "test")
    records, truths = test[["text"]].to_dict("records"), [set(x.split("|")) for x in test.labels]
    rows = model.predict(records, top=_RANKED)
    model, start = plugdx_runtime.load(folder, threads=1), time.process_time()
    for record in records:
        model.predict([record], top=10)
    each = (time.process_time() - start) / len(records)
    given = [set(filter(None, row["labels"].split("|"))) for row in rows]
    hits = [codes & truth for codes, truth in zip(given, truths, strict=True)]
    rankings = (row["ranking"].split("|") for row in rows)
    seen = set(notes(data, task, "train", "valid").labels.str.split("|").explode())
    return [
        f"{np.mean(list(map(average_precision, rankings, truths))):.3f}",
        f"{2 * sum(map(len, hits)) / sum(map(len, given + truths)):.3f}",
        f"{sum(len(x - seen) for x in hits)} of {sum(len(x - seen) for x in truths)}",
        f"{1000 * each:.0f}",
    ]


def full_codes(data: Path, scratch: Path) -> Iterator[list[str]]:
    """Trained on `train` and `valid` together. A test code that the model lacks counts as missed.

    Notes are coded one at a time, on one thread. Training's cost includes imports and the export.
    """
    yield ["Task", "MAP", "Micro F1", "Unseen codes found", "ms a note", "CPU s to train", "GB"]
    for task, title in TASKS.items():
        seconds, peak = in_new_process(trained, files(data, task, scratch), scratch / task)
        yield [title, *scores(data, task, scratch / task), f"{seconds:.0f}", f"{peak:.2f}"]


if __name__ == "__main__":
    run(full_codes)
