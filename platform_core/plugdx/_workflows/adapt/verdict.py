"""Scores the model as received, as adapted and as trained locally, and says what changed."""

from collections.abc import Iterator, Mapping, Sequence
from typing import get_args

import numpy as np

from plugdx_runtime.internal import Scores

from ..._network.network import Network
from ..._records.records import Records, listed
from ..._statistics.changes import Change, Estimate, brier, change, mean_auroc
from ..._statistics.metrics import scores
from .mixture import Array
from .site import Site

# The least changes worth naming: of AUROC, of a Brier score as a share, and of one label's.
_LEAST_AUROC, _LEAST_BRIER_SHARE, _LEAST_BRIER = 0.005, 0.02, 0.002
_MOST_SAID = 6

_Finding = tuple[Change, str]
#: A model's probabilities and assigned labels, ``[record, label]`` over the adapted model's labels.
Decided = tuple[Array, Array]


def decided(network: Network, probabilities: Array, labels: Sequence[str]) -> Decided:
    """From probabilities of a network's own labels. Those that it lacks are never assigned."""
    places = {label: place for place, label in enumerate(network.setting.schema.labels)}
    columns = [places.get(label, len(places)) for label in labels]
    assigned = network.setting.outcome.assigned(probabilities, network.thresholds.cpu().numpy())
    first, second = (np.pad(a, ((0, 0), (0, 1)))[:, columns] for a in (probabilities, assigned))
    return first, second


def comparison(site: Site, records: Records, models: Mapping[str, Decided]) -> Scores:
    """The scores of ``as_received``, ``adapted`` and ``local_only`` on one set, and a verdict."""
    results, targets, labels = {}, records.targets, np.array(site.adapted.labels)
    for name, (probabilities, assigned) in models.items():
        results[name] = scores(targets, probabilities, assigned, site.adapted.labels)
        results[name]["brier"] = float(np.nan_to_num(brier(targets, probabilities).value))
    received, adapted, local = (
        models[name][0] for name in ("as_received", "adapted", "local_only")
    )
    found = judge(records, labels, site.is_new, received, adapted)
    own = np.isin(labels, site.local.labels)
    ours, alone = (mean_auroc(targets[:, own], model[:, own]) for model in (adapted, local))
    if alone.value - ours.value >= _LEAST_AUROC:
        sure = change(ours, alone, records.patients, _LEAST_AUROC) == "better"
        found["verdict"] += (
            f"\nTraining on local data alone scores higher: mean AUROC {alone.value:.3f} against "
            f"{ours.value:.3f}{'' if sure else ', which chance could explain'}."
        )
    return {"scores": results, **found}


def judge(
    records: Records, labels: Array, is_new: Array, received: Array, adapted: Array
) -> Scores:
    """``changes`` says what got better, what got worse and what is too close to call.

    It ``helped`` if the old labels as a whole or the new ones got better, and the old no worse.
    """
    targets, patients, old = records.targets, records.patients, ~is_new
    pair = targets[:, old], received[:, old], adapted[:, old]
    overall = [
        *_old_labels(*pair, patients, "the old labels' " if is_new.any() else ""),
        *_new_labels(targets[:, is_new], adapted[:, is_new], patients, labels[is_new].tolist()),
    ]
    findings = [*overall, *_each_label(*pair, patients, labels[old].tolist())]
    changes = {kind: [text for k, text in findings if k == kind] for kind in get_args(Change)}
    better, worse = (any(k == kind for k, _ in overall) for kind in ("better", "worse"))
    if not findings:
        headline = "did not help: nothing changed that these records can show"
    elif worse:
        headline = "had mixed results" if changes["better"] else "made the model worse"
    elif better:
        headline = "helped, but not with every label" if changes["worse"] else "helped"
    else:
        headline = "made no clear difference on the whole"
    lines = [f"{kind.capitalize()}: {_some(texts)}." for kind, texts in changes.items() if texts]
    verdict = "\n".join([f"Adapting {headline}.", *lines])
    return {"helped": better and not worse, "changes": changes, "verdict": verdict}


def _old_labels(
    targets: Array, received: Array, adapted: Array, patients: Array, whose: str
) -> Iterator[_Finding]:
    if np.allclose(received, adapted, rtol=0, atol=1e-5):
        return
    before, after = mean_auroc(targets, received), mean_auroc(targets, adapted)
    if not np.isnan(before.value):
        text = f"{whose}ranking (mean AUROC {before.value:.3f} to {after.value:.3f})"
        yield change(before, after, patients, _LEAST_AUROC), text
    before, after = brier(targets, received), brier(targets, adapted)
    if not np.isnan(before.value):
        text = f"{whose}probabilities (Brier score {before.value:.3g} to {after.value:.3g})"
        yield change(-before, -after, patients, _LEAST_BRIER_SHARE * before.value), text


def _new_labels(
    targets: Array, adapted: Array, patients: Array, labels: list[str]
) -> Iterator[_Finding]:
    """They are an improvement only if they are ranked better than by chance."""
    if labels:
        learned = mean_auroc(targets, adapted)
        found = change(Estimate(0.5, np.zeros(len(targets))), learned, patients, _LEAST_AUROC)
        score = (
            "too few cases to score"
            if np.isnan(learned.value)
            else f"mean AUROC {learned.value:.3f}"
        )
        yield (
            found if found == "better" else "too close to call",
            f"the new {listed(labels)} ({score})",
        )


def _each_label(
    targets: Array, received: Array, adapted: Array, patients: Array, labels: Sequence[str]
) -> Iterator[_Finding]:
    """The labels whose own Brier score clearly moved, those that moved most first."""
    known = ~np.isnan(targets)
    gains = np.where(known, (received - targets) ** 2 - (adapted - targets) ** 2, 0)
    moved = np.abs(gains.sum(axis=0)) / np.maximum(known.sum(axis=0), 1)
    tests = int((known.any(axis=0) & (moved > 0)).sum())
    for place in np.argsort(-moved)[: (moved >= _LEAST_BRIER).sum() if len(labels) > 1 else 0]:
        before, after = (brier(targets[:, [place]], p[:, [place]]) for p in (received, adapted))
        found = change(-before, -after, patients, _LEAST_BRIER_SHARE * before.value, tests)
        if found != "too close to call":
            was, now, truth = (
                p[known[:, place], place].mean() for p in (received, adapted, targets)
            )
            yield (
                found,
                (
                    f"{labels[place]!r} (Brier score {before.value:.3f} to {after.value:.3f}, mean "
                    f"probability {was:.3f} to {now:.3f} for a true share of {truth:.3f})"
                ),
            )


def _some(texts: Sequence[str]) -> str:
    more = f"; and {len(texts) - _MOST_SAID} more labels" if len(texts) > _MOST_SAID else ""
    return "; ".join(texts[:_MOST_SAID]) + more
