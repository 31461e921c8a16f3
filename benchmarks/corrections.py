"""Whether coders' corrections take, and what a review costs and gains, on CodiEsp in English."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from _notes import Corpus
from _sections import run

import plugdx
from plugdx._model.model import open_model
from plugdx._workflows.review.audit import audit_summary
from plugdx._workflows.review.code_search import CodeSearch
from plugdx._workflows.review.file import Decisions, reviewing
from plugdx._workflows.review.session import Session
from plugdx_runtime.internal import Keys

HIV = "B20"
MENTIONED = r"\bHIV|immunodeficiency virus"
DENIED = rf"(?:{MENTIONED})[^.]*negative|negative[^.]*(?:{MENTIONED})"
LATER = " A year later, HIV infection was diagnosed."
CORRECTED, SITE, CERTIFYING = 13, 60, 100


def config(corpus: Corpus, *train: Path) -> Keys:
    files = {"train": [*map(str, train)], "codes": str(corpus.folder / "label_names.csv")}
    return {"pipeline": "deeptag", "data": {"type": "notes", "id": "id", **files}}


def deployed(corpus: Corpus, scratch: Path) -> plugdx.Model:
    """Certified at a precision of 80% on some training notes, and trained on the others."""
    if not (scratch / "sure").exists():
        notes = corpus.splits["train"].sample(frac=1, random_state=0)
        notes[CERTIFYING:].to_csv(scratch / "train.csv", index=False)
        model = plugdx.train(config(corpus, scratch / "train.csv"), scratch / "coder")
        plugdx.certify(model, notes[:CERTIFYING], scratch / "sure", precision=0.8)
    return plugdx.load(scratch / "sure")


def hiv(data: Path, scratch: Path) -> Iterator[list[object]]:
    """Notes that get HIV disease, which CodiEsp's coders also give where it is denied.

    A site takes the code from 13 notes that deny it, among 60 that hold no true case, and adapts.
    A note denies HIV if "negative" is in its sentence. The training notes were coded the old way.
    """
    corpus = Corpus.read(data / "codiesp_en")
    model, seen = deployed(corpus, scratch), pd.read_csv(scratch / "train.csv").id

    def given(model: plugdx.Model, notes: pd.DataFrame) -> pd.Series:
        return model.predict(notes).labels.str.contains(HIV).set_axis(notes.index)

    notes = pd.concat(corpus.splits.values(), ignore_index=True)
    mentions, denies = (notes.text.str.contains(x) for x in (MENTIONED, DENIED))
    coded, new = notes.labels.str.contains(HIV), ~notes.id.isin(seen)
    corrected = notes[denies & new][given(model, notes[denies & new])][:CORRECTED]
    others = notes[new & ~mentions & ~coded][: SITE - CORRECTED]
    site = pd.concat([corrected.assign(plugdx_rejected=HIV), others]).sample(frac=1, random_state=0)
    site["labels"] = site.labels.map(lambda x: "|".join(sorted({*x.split("|")} - {HIV})))
    groups = {
        "Corrected notes": corrected,
        "New notes that deny it": notes[denies & new].drop(corrected.index),
        "Training notes that deny it": notes[denies & ~new],
        "Coded notes that do not deny it": notes[mentions & ~denies & coded],
        "Corrected notes, with a later diagnosis": corrected.assign(text=corrected.text + LATER),
    }
    yield ["Model", *(f"{name} ({len(group)})" for name, group in groups.items())]
    yield ["As deployed", *(given(model, group).sum() for group in groups.values())]
    files = {"listed as rejected": site, "only removed": site.drop(columns="plugdx_rejected")}
    for name, file in files.items():
        file.to_csv(scratch / "site.csv", index=False)
        adapted = plugdx.adapt(model, config(corpus, scratch / "site.csv"), scratch / "adapted")
        yield [f"Adapted; the code {name}", *(given(adapted, x).sum() for x in groups.values())]


def coded_on_the_page(session: Session, note: Keys, truth: set[str]) -> int:
    """Finish a note as a coder who knows its true codes, and count the keys that it takes."""
    sure, suggestions = {*note["sure"]}, note["suggestions"]
    asked = [x["label"] for x in suggestions if x["assigned"] and x["label"] not in sure]
    unlikely = [x["label"] for x in suggestions if not x["assigned"]]
    keys, place = len(asked) + 1, len(asked) - 1  # A or R for each, and Enter
    for row, label in enumerate([*asked, *sure, *unlikely]):
        if label in truth and label in unlikely:
            keys, place = keys + row - place + 1, row  # down to it, and A
    for label in truth - {*asked, *sure, *unlikely}:
        typed = (label[:length] for length in range(1, len(label) + 1))
        keys += 2 + len(next(x for x in typed if session.search(note["key"], x)[0][0] == label))
    decisions = Decisions(accepted=truth | sure, rejected={*asked} - truth, finished=True)
    session.decide(note["key"], note["version"], decisions)
    return keys


def review(data: Path, scratch: Path) -> Iterator[str | list[object]]:
    """A simulated coder reviews the 250 validation notes, and the model is trained again.

    The coder gives CodiEsp's codes, marks no words, and leaves the sure codes unchecked. A missing
    code takes "/", the letters of the code until it is found first, and Enter.
    """
    corpus, out = Corpus.read(data / "codiesp_en"), scratch / "reviewed.csv"
    before, notes = deployed(corpus, scratch), corpus.splits["valid"].set_index("id")
    truth = notes.labels.map(lambda joined: {*joined.split("|")} - {""})
    model, keys = open_model(before), []
    with reviewing(out, model) as file:
        table = model.read(notes.text.reset_index(), {})
        session = Session(model, table, file, CodeSearch(model.schema), audit=0.05)
        while note := session.next().get("note"):
            keys.append(coded_on_the_page(session, note, truth[note["id"]]))
        audit = audit_summary(file)
    unaided = truth.map(lambda codes: sum(len(code) + 1 for code in codes)).mean()
    yield (
        f"{len(keys)} of {len(notes)} notes needed review. They took {np.mean(keys):.1f} keys each "
        f"(median {np.median(keys):.0f}, most {max(keys)}), where typing the codes out takes "
        f"{unaided:.1f}. {audit}"
    )
    test = corpus.splits["test"]
    yield ["Model", "Micro / macro F1 on the test split"]
    yield ["As deployed", corpus.f1(corpus.marks(before.predict(test).labels))]
    after = plugdx.train(config(corpus, scratch / "train.csv", out), scratch / "retrained")
    yield ["Trained again, with the review", corpus.f1(corpus.marks(after.predict(test).labels))]


if __name__ == "__main__":
    run(hiv, review)
