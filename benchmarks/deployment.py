"""What a model costs on a device: latency, size, start-up, int8, and a GPU against the CPU."""

import inspect
import sys
import time
from collections.abc import Iterator
from functools import cache
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from _data import load_table
from _notes import Corpus
from _peers import lightgbm
from _sections import run
from _timing import PLUGDX, command, in_turn

import plugdx
import plugdx_runtime

Rows = Iterator[str | list[object]]


@cache
def epoct_model(data: Path, scratch: Path) -> Path:
    table = load_table(data, "epoct")
    return plugdx.train(table.config(table.frame, scratch), scratch / "epoct").folder


@cache
def text_model(corpus: Path, scratch: Path) -> Path:
    return plugdx.train(Corpus.read(corpus).config(), scratch / corpus.name).folder


def latency(data: Path, scratch: Path) -> Rows:
    """The model of all of e-POCT, on one thread."""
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

    yield ["Job", "Peer", "plugdx, ms", "Peer, ms", "Ratio"]
    for job, name, own, theirs in (
        ("One answer", "LightGBM on a DataFrame row", ours, frame),
        ("One answer", "Its bare boosters on a coded array", ours, array),
        ("A cold `plugdx predict` of one row", "`import torch`", cold, torch),
    ):
        yield [job, name, f"{own * 1e3:.4g}", f"{theirs * 1e3:.4g}", f"{own / theirs:.3f}"]
    yield f"Its graph is {(folder / 'model.onnx').stat().st_size / 1e6:.2f} MB."


def int8(data: Path, scratch: Path) -> Rows:
    """The default DeepTag, before and after `export --int8`."""
    yield ["Model", "Graph, MB", "Whole export, MB", "Mean, largest change", "Micro / macro F1"]
    for name in ("codiesp_en", "ohsumed"):
        corpus, folder = Corpus.read(data / name), text_model(data / name, scratch)
        graph, whole, predictions = [], [], []
        for flags in ([], ["--int8"]):
            out = scratch / f"{name}-export{len(flags)}"
            command(PLUGDX, "export", folder, "--format", "onnx", *flags, "--out", out)()
            graph.append((out / "model.onnx").stat().st_size / 1e6)
            whole.append(sum(p.stat().st_size for p in out.rglob("*") if p.is_file()) / 1e6)
            predictions.append(plugdx.load(out).predict(corpus.splits["test"]))
        sizes = [f"{a:.1f} to {b:.1f} ({a / b:.1f}x)" for a, b in (graph, whole)]
        scores = " to ".join(corpus.f1(corpus.marks(found.labels)) for found in predictions)
        moved = changes(*predictions)
        yield [name, *sizes, f"{moved.mean():.1g}, {moved.max():.2g}", scores]


def gpu(data: Path, scratch: Path) -> Rows:
    """A GPU's results and throughput, beside the CPU's."""
    try:
        plugdx.load(epoct_model(data, scratch), device="gpu")
    except plugdx.UserError as error:
        yield f"Not run: {error}"
        return
    visits = load_table(data, "epoct").frame.sample(100_000, replace=True, random_state=0)
    notes = Corpus.read(data / "codiesp_en").splits["test"]
    cases = {epoct_model(data, scratch): visits, text_model(data / "codiesp_en", scratch): notes}
    yield ["Model", "Provider", "Largest change", "CPU, records/s", "GPU, records/s"]
    for folder, records in cases.items():
        predictions, rates = [], []
        for device in ("cpu", "gpu"):
            model = plugdx.load(folder, device=device)
            model.predict(records[:100])
            start = time.perf_counter()
            predictions.append(model.predict(records))
            rates.append(f"{len(records) / (time.perf_counter() - start):,.0f}")
        provider, moved = model._stored.runtime.provider, changes(*predictions).max()
        yield [folder.name, provider, f"{moved:.1g}", *rates]


def changes(first: pd.DataFrame, second: pd.DataFrame) -> np.ndarray:
    return np.abs(first.filter(regex="^p_").to_numpy() - second.filter(regex="^p_").to_numpy())


if __name__ == "__main__":
    run(int8, timed=[latency, gpu])
