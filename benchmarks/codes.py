"""The default DeepTag on all of CodiEsp's codes: python benchmarks/codes.py DATA [--task NAME]...

It trains on `train` and `valid` together. A test code that the model lacks counts as missed.
"""

import argparse
import multiprocessing
import os
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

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


def measure(data: Path, task: str, scratch: Path) -> dict[str, str]:
    """In a new process, so that its CPU time and memory are the training's, imports included."""
    warnings.simplefilter("ignore", plugdx.DataWarning)
    plugdx.train({"pipeline": "deeptag", "data": files(data, task, scratch)}, scratch / task)
    seconds, status = time.process_time(), Path("/proc/self/status").read_text()
    peak = int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e9

    model, test = plugdx_runtime.load(scratch / task, threads=1), notes(data, task, "test")
    records, truths = test[["text"]].to_dict("records"), [set(x.split("|")) for x in test.labels]
    start = time.process_time()
    rows = model.predict(records, top=_RANKED)
    in_bulk, start = (time.process_time() - start) / len(rows), time.process_time()
    for record in records[:50]:
        model.predict([record], top=10)
    each = (time.process_time() - start) / 50
    given = [set(filter(None, row["labels"].split("|"))) for row in rows]
    hits = [codes & truth for codes, truth in zip(given, truths, strict=True)]
    rankings = (row["ranking"].split("|") for row in rows)
    seen = set(notes(data, task, "train", "valid").labels.str.split("|").explode())
    true = sum(map(len, truths))
    return {
        "Task": TASKS[task],
        "MAP": f"{np.mean(list(map(average_precision, rankings, truths))):.3f}",
        "Micro F1": f"{2 * sum(map(len, hits)) / (sum(map(len, given)) + true):.3f}",
        "Unseen test codes found": (
            f"{sum(len(x - seen) for x in hits)} of {sum(len(x - seen) for x in truths)}"
        ),
        "CPU seconds": f"{seconds:.0f}",
        "Peak GB": f"{peak:.2f}",
        "ms a note, alone / in bulk": f"{1000 * each:.0f} / {1000 * in_bulk:.0f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--task", action="append", choices=TASKS)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{scratch}/mlflow.db"
        for number, task in enumerate(arguments.task or TASKS):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                row = process.submit(measure, arguments.data, task, Path(scratch)).result()
            if not number:
                print("|", " | ".join(row), "|\n" + "|---" * len(row) + "|")
            print("|", " | ".join(row.values()), "|", flush=True)


if __name__ == "__main__":
    main()
