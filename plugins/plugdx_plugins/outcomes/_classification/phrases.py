"""Each code's leading phrases. They are words of the evaluated notes, so MLflow never gets them.

The notes propose the phrases that go with a code, and the model is asked what it makes of each
alone. That needs only the exported graph, so it serves every encoder.
"""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from typing import TypedDict

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logit
from sklearn.feature_extraction.text import CountVectorizer

from plugdx.data import Schema
from plugdx.outcomes import (
    Array,
    Evaluation,
)

FEWEST_NOTES = 2  # of different patients: a phrase of one patient's may be their name
_MOST_NOTES, _LONGEST, _PROPOSED, _SHOWN = 1000, 3, 30, 5
_MOST_TRIALS, _FEWEST_TRIALS, _PROBABILITIES = 4000, 500, 10_000_000
_LEAST_GAIN, _LEAST_SHARE = 0.1, 0.3  # in log odds; and of the weight of a code's best phrase


class Phrase(TypedDict):
    text: str
    gain: float
    """How far it alone raises the code's log odds."""
    notes: int
    """How many notes have it."""
    positives: int
    """How many of those have the code."""


def leading_phrases(evaluation: Evaluation, schema: Schema) -> dict[str, list[Phrase]]:
    """The phrases that most raise each code, starting with the commonest code."""
    scored, own = evaluation.scored, len(schema.labels)
    order = np.random.default_rng(0).permutation(len(scored.patients))
    firsts = np.sort(np.unique(scored.patients[order], return_index=True)[1])
    rows = order[firsts[:_MOST_NOTES]]
    true, assigned = scored.targets[rows, :own] == 1, scored.assigned[rows, :own]
    notes = evaluation.answers.select_dtypes(exclude="number")
    found: dict[int, list[Phrase]] = {}
    for question in (question for question in schema.questions if question.name in notes):
        texts = notes[question.name].iloc[rows].tolist()
        for place, phrases in _weighed(evaluation, question.columns[0], texts, true, assigned):
            found.setdefault(place, []).extend(phrases)
    leading = {
        schema.labels[place]: _strongest(found[place], evaluation.tokens)
        for place in sorted(found, key=lambda place: -true[:, place].sum())
    }
    return {label: phrases for label, phrases in leading.items() if phrases}


def _weighed(
    evaluation: Evaluation, column: str, notes: Sequence[str], true: Array, assigned: Array
) -> Iterator[tuple[int, list[Phrase]]]:
    counter = CountVectorizer(
        analyzer=lambda note: _phrases(evaluation.tokens(note)), binary=True, min_df=FEWEST_NOTES
    )
    try:
        has = csr_array(counter.fit_transform(notes))
    except ValueError:  # no phrase is in enough notes
        return
    texts, counts = counter.get_feature_names_out(), has.sum(axis=0)
    common = set(texts[counts >= len(notes) / 2])
    # "of the kidney" says no more than "kidney".
    trim = np.array([" " not in x or common.isdisjoint(x.split()[:: x.count(" ")]) for x in texts])
    proposed = {}
    for place in np.flatnonzero((true | assigned).sum(axis=0) >= FEWEST_NOTES).tolist():
        together = has[np.flatnonzero(true[:, place] | assigned[:, place])].sum(axis=0)
        some = np.flatnonzero((together >= FEWEST_NOTES) & trim)
        closeness = together[some] ** 2 / counts[some]
        proposed[place] = some[np.argsort(-closeness, kind="stable")[:_PROPOSED]].tolist()
    most = np.clip(_PROBABILITIES // true.shape[1], _FEWEST_TRIALS, _MOST_TRIALS)
    in_turn = (x for rank in zip_longest(*proposed.values()) for x in rank if x is not None)
    tried = {phrase: row for row, phrase in enumerate(list(dict.fromkeys(in_turn))[:most])}
    trials = np.array([*texts[list(tried)], ""], object)
    probabilities = evaluation.predict({column: trials})
    for place, own in proposed.items():
        odds = logit(probabilities[:, place].astype(float).clip(1e-9, 1 - 1e-6))
        gains = odds - min(odds[-1], np.median(odds))
        positives = has[np.flatnonzero(true[:, place])].sum(axis=0)
        yield (
            place,
            [
                Phrase(
                    text=_written(texts[x]),
                    gain=float(gains[tried[x]]),
                    notes=int(counts[x]),
                    positives=int(positives[x]),
                )
                for x in own
                if x in tried and gains[tried[x]] > _LEAST_GAIN
            ],
        )


def _phrases(tokens: Sequence[str]) -> Iterator[str]:
    """Runs of words, with no number or punctuation among them."""
    run: list[str] = []
    for token in tokens:
        run = [*run[1 - _LONGEST :], token] if token[0].isalpha() else []
        yield from (" ".join(run[start:]) for start in range(len(run)))


def _written(phrase: str) -> str:
    """A script without spaces has one token for each character."""
    words = phrase.split()
    unspaced = all(len(word) == 1 and unicodedata.category(word) == "Lo" for word in words)
    return "".join(words) if unspaced else phrase


def _strongest(phrases: list[Phrase], tokens: Callable[[str], Sequence[str]]) -> list[Phrase]:
    """The phrases with most gain and support. Of two that share a word, the stronger stays."""

    def weight(phrase: Phrase) -> float:
        return float(phrase["gain"] * (1 + phrase["positives"]) ** 0.25)

    kept, used = list[Phrase](), set[str]()
    for phrase in sorted(phrases, key=lambda phrase: (-weight(phrase), len(phrase["text"]))):
        words = tokens(phrase["text"])
        if used.isdisjoint(words) and (
            not kept or weight(phrase) >= _LEAST_SHARE * weight(kept[0])
        ):
            kept.append(phrase)
            used.update(words)
    return kept[:_SHOWN]
