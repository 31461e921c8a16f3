"""What a review costs and gains, what skipping it loses, and how fast a large day is."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from _notes import Corpus
from _sections import run

import plugdx
from plugdx.models import open_model
from plugdx_plugins.commands.review.code_search import CodeSearch
from plugdx_plugins.commands.review.day import Day
from plugdx_plugins.commands.review.decisions import Decisions, codes
from plugdx_plugins.commands.review.file import reviewing
from plugdx_plugins.commands.review.order import screen
from plugdx_plugins.commands.review.results import Results
from plugdx_plugins.commands.review.session import Session
from plugdx_plugins.commands.review.skipping import Skipping
from plugdx_runtime.internal import Keys

CODER, CERTIFYING, LARGE_DAY = "simulated", 100, 10_000


def config(corpus: Corpus, *train: Path) -> Keys:
    files = {"train": [*map(str, train)], "codes": str(corpus.folder / "label_names.csv")}
    return {"pipeline": "deeptag", "data": {"type": "notes", "id": "id", **files}}


def certified(corpus: Corpus, scratch: Path) -> plugdx.Model:
    """At a precision of 80%, on training notes that the model is not trained on."""
    if not (folder := scratch / "certified").exists():
        notes = corpus.splits["train"].sample(frac=1, random_state=0)
        notes[CERTIFYING:].to_csv(train := scratch / "train.csv", index=False)
        model = plugdx.train(config(corpus, train), scratch / "coder")
        plugdx.certify(model, notes[:CERTIFYING], folder, precision=0.8)
    return plugdx.load(folder)


@contextmanager
def review_of(source: plugdx.Model, notes: pd.DataFrame, out: Path) -> Iterator[Session]:
    model = open_model(source)
    with reviewing(out, model) as file:
        day, skipping = Day(model.read(notes[["id", "text"]], {}), file), Skipping(model)
        screen(model, day, skipping)
        results = Results(day, final=None)
        yield Session(model, day, results, CodeSearch(model.schema), skipping, audit=0.05)
        results.write()


def coded_on_the_page(session: Session, note: Keys, truth: set[str]) -> int:
    """Finish a note as a coder who knows its true codes, and count the keys that it takes."""
    sure, suggestions = {*note["sure"]}, note["suggestions"]
    asked = [x["label"] for x in suggestions if x["assigned"] and x["label"] not in sure]
    unlikely = [x["label"] for x in suggestions if not x["assigned"]]
    keys, place = len(asked) + 1, max(len(asked) - 1, 0)  # A or R for each, and Enter
    for row, label in enumerate([*asked, *sure, *unlikely]):
        if label in truth and label in unlikely:
            keys, place = keys + row - place + 1, row  # down to it, and A
    for label in truth - {*asked, *sure, *unlikely}:
        found = (session.search(CODER, note["key"], label[: n + 1]) for n in range(len(label)))
        keys += 2 + next(n for n, x in enumerate(found, 1) if x and x[0][0] == label)
    decisions = Decisions(accepted=truth | sure, rejected={*asked} - truth, finished=True)
    session.decide(CODER, note["key"], note["version"], decisions)
    return keys


def keys(data: Path, scratch: Path) -> Iterator[str | list[object]]:
    """A simulated coder reviews CodiEsp's 250 English validation notes, and the model learns them.

    The coder gives CodiEsp's codes, marks no words, and leaves the sure codes unchecked. A missing
    code takes "/", the letters of the code until it is found first, and Enter.
    """
    corpus, out = Corpus.read(data / "codiesp_en"), scratch / "reviewed.csv"
    before, notes, counts = certified(corpus, scratch), corpus.splits["valid"], []
    truth = {id_: {*codes(joined)} for id_, joined in zip(notes.id, notes.labels, strict=True)}
    with review_of(before, notes, out) as session:
        while note := (reply := session.next(CODER)).get("note"):
            counts.append(coded_on_the_page(session, note, truth[note["id"]]))
    unaided = np.mean([sum(len(code) + 1 for code in own) for own in truth.values()])
    yield (
        f"The {len(counts)} notes took {np.mean(counts):.1f} keys each (most {max(counts)}), where "
        f"typing the codes out takes {unaided:.1f}. {reply['audit']}"
    )
    after = plugdx.train(config(corpus, scratch / "train.csv", out), scratch / "retrained")
    yield ["Model", "Micro / macro F1 on the test split"]
    for name, model in (("As deployed", before), ("Trained again, with the review", after)):
        yield [name, corpus.f1(corpus.marks(model.predict(corpus.splits["test"]).labels))]


def skipping(data: Path, scratch: Path) -> Iterator[list[object]]:
    """What the lead is told that --skip-sure loses in CodiEsp's test notes, and what it loses.

    Each model is trained on the training notes, and certified on the validation notes.
    """
    english, spanish = (Corpus.read(data / f"codiesp_{language}") for language in ("en", "es"))
    full = pd.read_csv(spanish.folder / "full_codes.csv").set_index("id").codes
    coded = {name: x.assign(labels=x.id.map(full)) for name, x in spanish.splits.items()}
    names, spans = english.folder / "label_names.csv", spanish.folder / "spans_train.csv"
    cases = {}
    for name, splits, files, precision in (
        ("English, code blocks", english.splits, {"codes": str(names)}, 0.8),
        ("Spanish, full codes", coded, {"spans": str(spans)}, 0.75),
    ):
        if not (folder := scratch / name[:7]).exists():
            given = {"type": "notes", "id": "id", "train": splits["train"], **files}
            model = plugdx.train({"pipeline": "deeptag", "data": given}, folder)
            plugdx.certify(model, splits["valid"], folder, precision=precision)
        cases[name] = plugdx.load(folder), splits["test"]
    yield ["Notes", "The lead is told", "True codes lost", "Skipped notes that lack none"]
    for name, (source, notes) in cases.items():
        stored = open_model(source)
        table, predictions = stored.read(notes, {}), source.predict(notes, top=1)
        (told := Skipping(stored)).count(table, predictions)
        skips = Skipping(stored, skip_sure=True).skips(predictions)
        pairs = zip(notes.labels[skips], predictions.labels[skips], strict=True)
        lost = [len({*codes(true)} - {*codes(given)}) for true, given in pairs]
        yield [name, told.offer(), sum(lost), lost.count(0)]


def large_day(data: Path, scratch: Path) -> Iterator[list[object]]:
    """Milliseconds to store a finished note, beside those to write the whole reviewed file."""
    corpus = Corpus.read(data / "codiesp_en")
    model = open_model(certified(corpus, scratch))
    yield ["Notes already reviewed", "Finish a note", "Write the file"]
    for size in (100, LARGE_DAY):
        notes = corpus.splits["test"].sample(size + 50, replace=True, random_state=0)
        with reviewing(scratch / f"day-{size}.csv", model) as file:
            day = Day(model.read(notes.assign(id=range(len(notes))), {}), file)
            done, order = Decisions(finished=True), list(day.notes)
            day.finish(dict.fromkeys(order[:size], done), CODER)
            start = time.perf_counter()
            for key in order[size:]:
                day.finish({key: done}, CODER)
            middle = time.perf_counter()
            file.write()
            yield [
                size,
                f"{20 * (middle - start):.1f}",
                f"{1e3 * (time.perf_counter() - middle):.0f}",
            ]


if __name__ == "__main__":
    run(keys, skipping, timed=[large_day])
