"""How time and memory grow with the job, at default settings."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from _data import load_table
from _sections import run
from _timing import PLUGDX

# A child's peak memory starts at its parent's, so a small process does the launching.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure(command: list[object], scratch: Path) -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    start = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", LAUNCHER, *command], cwd=scratch)
    return time.perf_counter() - start, int(peak) / (2**20 if sys.platform == "darwin" else 2**10)


def train(config: dict, scratch: Path) -> tuple[float, float]:
    (scratch / "config.yaml").write_text(yaml.safe_dump(config))
    return measure([PLUGDX, "train", "config.yaml", "--out", "model"], scratch)


def report(job: str, sizes: list[int], costs: list[tuple[float, float]]) -> list[str]:
    (small, large), ((fast, light), (slow, heavy)) = sizes, costs
    return [
        job,
        f"{small:,} to {large:,} ({large / small:.1f}x)",
        f"{fast:.1f} to {slow:.1f} s ({slow / fast:.1f}x)",
        f"{light:.0f} to {heavy:.0f} MB ({heavy / light:.2f}x)",
    ]


def streaming(data: Path, scratch: Path) -> list[str]:
    epoct = load_table(data, "epoct")
    train(epoct.config(epoct.frame, scratch), scratch)  # which also creates the MLflow store
    header, *rows = (data / "epoct" / "epoct.csv").read_text().splitlines(keepends=True)
    sizes, costs = [130_000, 1_300_000], []
    for size in sizes:
        with (scratch / "many.csv").open("w") as file:
            file.writelines([header, *(rows[row % len(rows)] for row in range(size))])
        costs.append(measure([PLUGDX, "predict", "model", "many.csv", "--out", "p.csv"], scratch))
    return report("`predict`, rows of e-POCT repeated", sizes, costs)


def rows(data: Path, scratch: Path) -> list[str]:
    table, sizes = load_table(data, "diabetes_130"), [10_000, 99_000]
    samples = (table.frame.sample(size, random_state=0) for size in sizes)
    costs = [train(table.config(sample, scratch), scratch) for sample in samples]
    return report("`train`, rows of `diabetes_130`", sizes, costs)


def questions(_: Path, scratch: Path) -> list[str]:
    chance, sizes, costs = np.random.default_rng(0), [30, 300], []
    for size in sizes:
        values = chance.normal(size=(3000, size))
        values[:, ::2] = values[:, ::2] > 0
        frame = pd.DataFrame(values.round(2)).add_prefix("q")
        frame = frame.mask(chance.random(values.shape) < 0.2)
        for label in range(8):
            signal = values[:, label : label + 5].sum(axis=1) + chance.logistic(size=len(values))
            frame[f"dx_{label}"] = (signal > 2).astype(int)
        frame.to_csv(scratch / "wide.csv", index=False)
        dataset = {"type": "table", "train": "wide.csv", "targets": ["dx_*"]}
        costs.append(train({"pipeline": "modn", "data": dataset}, scratch))
    return report("`train`, questions (3,000 synthetic rows)", sizes, costs)


def codes(data: Path, scratch: Path) -> list[str]:
    notes = pd.read_csv(data / "codiesp_en" / "train.csv")
    full = pd.read_csv(data / "codiesp_en" / "full_codes.csv", index_col="id")["codes"]
    sizes, costs = [], []
    for labels in (notes["labels"], notes["id"].map(full)):
        notes.assign(labels=labels).to_csv(scratch / "notes.csv", index=False)
        sizes.append(labels.str.split("|").explode().nunique())
        dataset = {"type": "notes", "train": "notes.csv", "text": "text", "labels": "labels"}
        costs.append(train({"pipeline": "deeptag", "data": dataset}, scratch))
    return report("`train`, codes of `codiesp_en`", sizes, costs)


def growth(data: Path, scratch: Path) -> Iterator[list[str]]:
    """Each figure is a whole command in a process of its own."""
    yield ["Job", "Size", "Time", "Peak memory"]
    yield from (job(data, scratch) for job in (streaming, rows, questions, codes))


if __name__ == "__main__":
    run(timed=[growth])
