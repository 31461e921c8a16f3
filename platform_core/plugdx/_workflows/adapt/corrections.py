"""Where a site's coders differ from a model, and whether the adapted model follows them."""

from collections.abc import Iterator, Sequence

import numpy as np

from plugdx_runtime.internal import Scores
from plugdx_runtime.internal.manifest import CodingRule
from plugdx_runtime.internal.text import APART

from ..._fitting.fitted import Fitted
from ..._network.network import Network
from ..._records.records import Records, listed
from ..._records.reviewed import Reviewed
from .mixture import Array
from .site import Site

_REPEATED = 3  # notes, before a disagreement that no review lists counts as a correction


class Corrections:
    """Its arrays are ``[training record, label]``, for the labels of the adapted model."""

    def __init__(self, site: Site, parent: Network) -> None:
        self._site, self._parent, train = site, parent, site.train
        self.probabilities, self.given = self.received(train)
        self.added = ~self.given & (train.targets == 1)
        self.removed = self.given & (train.targets == 0)
        self.rejected = self.removed & (train.rejected is not None and train.rejected)
        """The removed labels that a review lists as turned down."""

    def received(self, records: Records) -> tuple[Array, Array]:
        """The probabilities and labels that the model gives before it is adapted."""
        new = (0, 0), (0, len(self._site.additions.labels))
        probabilities, given = _predicted(self._parent, records)
        return np.pad(probabilities, new), np.pad(given, new)

    def reported(
        self,
        result: Scores,
        adapted: Network,
        rules: Sequence[CodingRule],
        rows: Array,
        held_out: Array,
    ) -> Scores:
        """The held-out result, saying also which corrections took and which did not.

        A member can learn its training records by heart. So the ``rows`` that were held out are
        judged by the labels that they were given then, which ``held_out`` has.
        """
        site, labels = self._site, self._site.adapted.labels
        unused = self.removed & (site.positives == 0) & ~self.rejected.any(axis=0)
        ruled = np.isin(labels, [rule["label"] for rule in rules])
        cells = self.rejected
        if not adapted.setting.pipeline.consults:
            cells = self.added | (self.removed & (ruled | ~unused))
        lines, missed = [*map(_sentence, rules)], dict[str, dict[str, int]]()
        if cells.any():
            given = _predicted(adapted, site.train)[1]
            if site.valid is None:
                given[rows] = np.where(ruled, given[rows], held_out)
            left = cells & (given == self.given)
            missed = self._not_learned(left)
            taken = np.isin(labels, [rule["label"] for rule in rules if not rule["give"]])
            if (rejected := self.rejected | (self.removed & taken)).any():
                counts = {"count": int(rejected.sum()), "still_given": int((left & rejected).sum())}
                result = {**result, "rejected": counts}
        if missed:
            lines.append(f"Corrections that did not take: {'; '.join(_remaining(missed))}.")
        lines += self._unchanged(unused & ~ruled)
        verdict = "\n".join([result["verdict"], *lines])
        return {**result, "not_learned": missed, "verdict": verdict}

    def _not_learned(self, left: Array) -> dict[str, dict[str, int]]:
        """By label, how many corrections the adapted model does not follow, most first."""
        fewest = _REPEATED if self._site.train.rejected is None else 1
        counts = {"missed": (left & self.added).sum(0), "still_given": (left & self.removed).sum(0)}
        most = np.maximum(*counts.values())
        return {
            self._site.adapted.labels[place]: {kind: int(n[place]) for kind, n in counts.items()}
            for place in np.argsort(-most, kind="stable")[: (most >= fewest).sum()]
        }

    def _unchanged(self, unused: Array) -> Iterator[str]:
        counts = unused.sum(axis=0)
        if len(places := np.flatnonzero(counts >= _REPEATED)):
            names = listed([self._site.adapted.labels[place] for place in places])
            yield (
                f"Unchanged, as the site never has them: {names}, which the model gives "
                f"{counts[places].sum()} times here. If coders rejected them, list them in a "
                f"column {Reviewed.REJECTED}, as `plugdx review` does."
            )


def _predicted(network: Network, records: Records) -> tuple[Array, Array]:
    engine = Fitted(network).engine
    probabilities = engine.score(engine.code(records.columns, len(records)))[0]
    return probabilities, engine.assigned(probabilities)


def _sentence(rule: CodingRule) -> str:
    if rule["code"] == rule["label"]:
        subject = "no note gets"
    else:
        trigger = f"that gets {rule['code']!r}" if rule["code"] else _with_term(rule["terms"][0])
        subject = f"a note {trigger} {'now gets' if rule['give'] else 'no longer gets'}"
    exception = ", unless it has another reason for it" if rule["unless"] else ""
    return f"Learned from {rule['notes']} corrections: {subject} {rule['label']!r}{exception}."


def _with_term(term: str) -> str:
    words, _, contexts = zip(*(word.partition(APART) for word in term.split()), strict=True)
    return f"with {' '.join(words)!r}" + (f" ({max(contexts)})" if any(contexts) else "")


def _remaining(missed: dict[str, dict[str, int]]) -> Iterator[str]:
    for label, counts in missed.items():
        words = {"missed": "still missed in", "still_given": "still given to"}
        parts = (f"{words[kind]} {n} record{'s' * (n > 1)}" for kind, n in counts.items() if n)
        yield f"{label!r} is {' and '.join(parts)}"
