"""Whether coders' corrections take, on CodiEsp in English."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from _notes import Corpus
from _sections import run
from sklearn.metrics import f1_score

import plugdx
from plugdx_runtime.internal import Keys

Rows = Iterator[list[object]]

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


@dataclass(frozen=True)
class Change:
    """A simulated change of practice. It applies to the notes of some true codes, or of a word."""

    title: str
    codes: str = "$^"
    word: str = "$^"
    old: str = ""
    new: str = ""

    def applies(self, notes: pd.DataFrame) -> pd.Series:
        stated = notes.text.str.replace(r"(?i)\b(no|not|without|negative)\b[^.]*", "", regex=True)
        coded = notes.codes.str.contains(rf"(?:^|\|)(?:{self.codes})")
        return coded | stated.str.contains(self.word, case=False)

    def recoded(self, note: Any) -> str:
        """The old label stays if the note has another code of its block."""
        first, last = self.old[:3], self.old[-3:]
        others = (code for code in note.codes.split("|") if not re.match(self.codes, code))
        stays = any(first <= code[:3] <= last for code in others)
        labels = {*note.labels.split("|"), self.new} - {"", "" if stays else self.old}
        return "|".join(sorted(labels))


DEVELOPMENT = [
    Change("Hematuria gets a new code", "R31", old="R30-R39", new="N02"),
    Change("Fever moves to another code", "R50", old="R50-R69", new="B99"),
    Change("Diabetes gets a new code", "E0[89]|E1[0-3]", old="E08-E13", new="E11"),
    Change("Chemotherapy is now coded", word="chemotherapy", new="Z77-Z99"),
]
"""The settings of the search for rules were chosen on these changes, and on the case `hiv`."""
CHANGES = [
    Change("Smoking moves to another code", "F17", old="F10-F19", new="Z77-Z99"),
    Change("Vomiting moves to another code", "R11", old="R10-R19", new="K20-K31"),
    Change("Hypertension gets a new code", "I1", old="I10-I1A", new="I10"),
    Change("Anemia is no longer coded", "D6[0-4]", old="D60-D64"),
    Change("A transplant gets a new code", word="transplant", new="Z94"),
    Change("Any metastasis is now coded", word="metasta", new="C76-C80"),
    Change("Diabetes gets a second code", "E0[89]|E1[0-3]", new="Z77-Z99"),
]


def unseen_notes(corpus: Corpus, scratch: Path) -> pd.DataFrame:
    """Those that the deployed model was not trained on, in random order, with their full codes."""
    notes = pd.concat(corpus.splits.values(), ignore_index=True).sample(frac=1, random_state=0)
    full = pd.read_csv(corpus.folder / "full_codes.csv", index_col="id").codes
    notes = notes[~notes.id.isin(pd.read_csv(scratch / "train.csv").id)]
    return notes.assign(codes=notes.id.map(full))


def reviewed(model: plugdx.Model, notes: pd.DataFrame, change: Change) -> list[pd.DataFrame]:
    """A review of 10 changed notes and 50 others; the other changed notes; and the rest."""
    changed, others = notes[change.applies(notes)], notes[~change.applies(notes)]
    changed = changed.assign(labels=[change.recoded(note) for note in changed.itertuples()])
    site = pd.concat([changed[:10], others[:50]]).sample(frac=1, random_state=0)
    given = zip(model.predict(site[["text"]]).labels, site.labels, strict=True)
    rejected = ["|".join({*ours.split("|")} - {*theirs.split("|")}) for ours, theirs in given]
    return [site.drop(columns="codes").assign(plugdx_rejected=rejected), changed[10:], others[50:]]


def practice(data: Path, scratch: Path, changes: Sequence[Change] = CHANGES) -> Rows:
    """Coders change their practice in 10 of 60 reviewed notes, and the model is adapted.

    A new note follows if it has the new code, and lacks the old one unless it has another reason
    for it. The micro-F1 is that of all other codes, on 300 further notes.
    """
    corpus = Corpus.read(data / "codiesp_en")
    model, notes = deployed(corpus, scratch), unseen_notes(corpus, scratch)
    before = model.predict(notes[["text"]]).labels
    yield [
        "Change",
        "New notes",
        "Follow before",
        "Follow after",
        "Other codes' F1 before",
        "After",
    ]
    for change in changes:
        site, changed, others = reviewed(model, notes, change)
        site.to_csv(scratch / "site.csv", index=False)
        adapted = plugdx.adapt(model, config(corpus, scratch / "site.csv"), scratch / "adapted")
        tested = pd.concat([changed, others])[:300]
        both = before[tested.index], adapted.predict(tested[["text"]]).labels
        kept = [label not in (change.old, change.new) for label in corpus.labels]
        truth = corpus.marks(tested.labels)[:, kept]
        scores = (f1_score(truth, corpus.marks(x)[:, kept], average="micro") for x in both)
        shares = (np.mean([*following(change, changed.labels, x)]) for x in both)
        yield [
            change.title,
            len(changed),
            *map("{:.0%}".format, shares),
            *map("{:.3f}".format, scores),
        ]


def following(change: Change, truth: pd.Series, given: pd.Series) -> Iterator[bool]:
    for theirs, ours in zip(truth.str.split("|"), given.str.split("|"), strict=False):
        lacks_old = not change.old or change.old in theirs or change.old not in ours
        yield lacks_old and (not change.new or change.new in ours)


def development(data: Path, scratch: Path) -> Rows:
    """As `practice`, for the changes on which the settings were chosen."""
    return practice(data, scratch, DEVELOPMENT)


if __name__ == "__main__":
    run(hiv, practice, named=[development])
