"""What a model costs on a device: latency, size, start-up, int8, and a GPU against the CPU."""

import argparse
import inspect
import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from functools import cache
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from _data import load_table
from _notes import Corpus
from _peers import lightgbm

import plugdx
import plugdx_runtime

PLUGDX = Path(sys.executable).with_name("plugdx")


@cache
def epoct_model(data: Path, scratch: Path) -> Path:
    table = load_table(data, "epoct")
    return plugdx.train(table.config(table.frame, scratch), scratch / "epoct").folder


@cache
def text_model(corpus: Path, scratch: Path) -> Path:
    return plugdx.train(Corpus.read(corpus).config(), scratch / corpus.name).folder


def in_turn(rounds: int, number: int, *actions: Callable[[], object]) -> list[float]:
    """Each action's median seconds. They take turns, so that a busy spell slows all alike."""
    times = [[timeit.timeit(a, number=number) / number for a in actions] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def command(*words: object) -> Callable[[], object]:
    return lambda: subprocess.run(list(map(str, words)), check=True, capture_output=True)


def targets(data: Path, scratch: Path) -> Iterator[str]:
    table, folder = load_table(data, "epoct"), epoct_model(data, scratch)
    row = table.frame[table.questions].head(1)
    peer, visit = lightgbm(table, table.frame), plugdx_runtime.load(folder, threads=1).consult()
    answers = cycle(row.dropna(axis=1).to_dict("records")[0].items())

    def answer() -> object:
        visit.answer(*next(answers))
        return visit.probabilities

    # LightGBM at its fastest: its boosters on an array that is already coded.
    parts = inspect.getclosurevars(peer).nonlocals
    boosters = [model.booster_ for model in parts["models"]]
    coded = parts["code"](row).apply(lambda c: c.cat.codes if c.dtype == "category" else c)
    coded = coded.to_numpy(float)
    ours, frame, array = in_turn(
        15,
        20,
        answer,
        lambda: peer(row),
        lambda: [booster.predict(coded, num_threads=1) for booster in boosters],
    )
    row.to_csv(scratch / "row.csv", index=False)
    predict = command(PLUGDX, "predict", folder, scratch / "row.csv", "--out", scratch / "out.csv")
    cold, torch = in_turn(5, 1, predict, command(sys.executable, "-c", "import torch"))

    yield "| Measure | plugdx | Peer | Ratio | Target |\n|---|---|---|---|---|"
    for name, theirs in {"a DataFrame row": frame, "a coded array": array}.items():
        yield (
            f"| One answer, against LightGBM on {name} | {ours * 1e3:.3f} ms "
            f"| {theirs * 1e3:.3f} ms | {ours / theirs:.3f} | at most 0.333 |"
        )
    megabytes = (folder / "model.onnx").stat().st_size / 1e6
    yield f"| e-POCT graph | {megabytes:.2f} MB | | | under 2 MB |"
    yield (
        f"| Cold `plugdx predict` of one row, against `import torch` | {cold:.2f} s "
        f"| {torch:.2f} s | {cold / torch:.2f} | under 1 |"
    )


def int8(data: Path, scratch: Path) -> Iterator[str]:
    yield "| Model | Graph, MB | Whole export, MB | Mean, largest change | Micro / macro F1 |"
    yield "|---|---|---|---|---|"
    for name in ("codiesp_en", "ohsumed"):
        corpus, folder = Corpus.read(data / name), text_model(data / name, scratch)
        graph, whole, predictions = [], [], []
        for flags in ([], ["--int8"]):
            out = scratch / f"{name}-export{len(flags)}"
            command(PLUGDX, "export", folder, "--format", "onnx", *flags, "--out", out)()
            graph.append((out / "model.onnx").stat().st_size / 1e6)
            whole.append(sum(p.stat().st_size for p in out.rglob("*") if p.is_file()) / 1e6)
            predictions.append(plugdx.load(out).predict(corpus.splits["test"]))
        sizes = " | ".join(f"{a:.1f} to {b:.1f} ({a / b:.2f} times)" for a, b in (graph, whole))
        scores = " to ".join(corpus.f1(corpus.marks(found.labels)) for found in predictions)
        moved = changes(*predictions)
        yield f"| {name} | {sizes} | {moved.mean():.1g}, {moved.max():.2g} | {scores} |"


def gpu(data: Path, scratch: Path) -> Iterator[str]:
    try:
        plugdx.load(epoct_model(data, scratch), device="gpu")
    except plugdx.UserError as error:
        yield f"Not run: {error}"
        return
    visits = load_table(data, "epoct").frame.sample(100_000, replace=True, random_state=0)
    notes = Corpus.read(data / "codiesp_en").splits["test"]
    cases = {epoct_model(data, scratch): visits, text_model(data / "codiesp_en", scratch): notes}
    yield "| Model | Provider | Largest change | CPU, records/s | GPU, records/s |"
    yield "|---|---|---|---|---|"
    for folder, records in cases.items():
        predictions, rates = [], []
        for device in ("cpu", "gpu"):
            model = plugdx.load(folder, device=device)
            model.predict(records[:100])
            start = time.perf_counter()
            predictions.append(model.predict(records))
            rates.append(f"{len(records) / (time.perf_counter() - start):,.0f}")
        provider, moved = model._stored.runtime.provider, changes(*predictions).max()
        yield f"| {folder.name} | {provider} | {moved:.1g} | {' | '.join(rates)} |"


def changes(first: pd.DataFrame, second: pd.DataFrame) -> np.ndarray:
    return np.abs(first.filter(regex="^p_").to_numpy() - second.filter(regex="^p_").to_numpy())


def main() -> None:
    sections = {section.__name__: section for section in (targets, int8, gpu)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--section", action="append", choices=sections)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{scratch}/mlflow.db"
        for name in arguments.section or sections:
            lines = sections[name](arguments.data.resolve(), Path(scratch))
            print(f"### {name}\n", *lines, sep="\n", end="\n\n", flush=True)


if __name__ == "__main__":
    main()
