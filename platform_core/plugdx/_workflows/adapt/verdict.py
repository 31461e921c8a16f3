"""Scores the model as received, as adapted and as trained locally, and says which is best."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..._network.network import Network
from ..._records.records import Records, listed
from ..._statistics.metrics import auroc, scores
from .mixture import Array
from .site import Site

_NOTABLE = 0.005  # of AUROC
_LEAST_BRIER_GAIN = 0.02  # as a share of the received model's


#: A model's probabilities and assigned labels, ``[record, label]`` over the adapted model's labels.
Decided = tuple[Array, Array]


def decided(network: Network, probabilities: Array, labels: Sequence[str]) -> Decided:
    """From probabilities of a network's own labels. Those that it lacks are never assigned."""
    places = {label: place for place, label in enumerate(network.setting.schema.labels)}
    columns = [places.get(label, len(places)) for label in labels]
    assigned = network.setting.outcome.assigned(probabilities, network.thresholds.cpu().numpy())
    first, second = (np.pad(a, ((0, 0), (0, 1)))[:, columns] for a in (probabilities, assigned))
    return first, second


def comparison(site: Site, records: Records, models: Mapping[str, Decided]) -> dict[str, Any]:
    """The scores of ``as_received``, ``adapted`` and ``local_only`` on one set, and a verdict."""
    results, targets = {}, records.targets
    for name, (probabilities, assigned) in models.items():
        results[name] = scores(targets, probabilities, assigned, site.adapted.labels)
        results[name]["brier"] = float(_squared_errors(targets, probabilities).mean())
    helped, verdict = _verdict(site, targets, {k: v[0] for k, v in models.items()})
    return {"scores": results, "helped": helped, "verdict": verdict}


def _verdict(site: Site, targets: Array, models: Mapping[str, Array]) -> tuple[bool, str]:
    """The received model is judged on its own labels, and the local one on the site's."""
    old, own = ~site.is_new, np.isin(site.adapted.labels, site.local.labels)
    received, adapted, local = models["as_received"], models["adapted"], models["local_only"]
    helped, said = judge(targets[:, old], received[:, old], adapted[:, old])
    if site.additions.labels:
        new, _ = _mean_auroc(targets[:, ~old], adapted[:, ~old])
        score = "" if np.isnan(new) else f", with mean AUROC {new:.3f}"
        said = (
            f"On the old labels, a{said[1:]} It added {listed(list(site.additions.labels))}{score}."
        )
    elif not helped:
        said += " The model as received does at least as well."
    ours, alone = (_mean_auroc(targets[:, own], model[:, own])[0] for model in (adapted, local))
    if alone - ours >= _NOTABLE:
        said += f" Training on local data alone scores higher: {alone:.3f} against {ours:.3f}."
    return helped or bool(site.additions.labels), said


def judge(targets: Array, received: Array, adapted: Array) -> tuple[bool, str]:
    """Whether adapting helped, by ranking or else by probabilities, and the sentence to say so."""
    (before, theirs), (after, ours) = _mean_auroc(targets, received), _mean_auroc(targets, adapted)
    errors = _squared_errors(targets, received), _squared_errors(targets, adapted)
    gain, change = after - before, f"mean AUROC went from {before:.3f} to {after:.3f}"
    if gain >= max(_NOTABLE, 2 * float(np.linalg.norm(ours - theirs))):
        return True, f"Adapting helped: {change}."
    if _clearly_lower(*errors) and not gain <= -_NOTABLE:
        brier = f"the Brier score fell from {errors[0].mean():.3g} to {errors[1].mean():.3g}"
        return True, f"Adapting helped the probabilities more than the ranking: {brier}."
    if gain >= _NOTABLE:
        return True, f"Adapting may have helped: {change}, which chance could also explain."
    return False, f"Adapting did not help: {'no label varies here' if np.isnan(gain) else change}."


def _mean_auroc(targets: Array, probabilities: Array) -> tuple[float, Array]:
    """The mean over labels, and each record's influence on it (DeLong and colleagues, 1988).

    The length of the difference between two models' influences is the standard error of the
    difference between their scores.
    """
    values, influence = [], np.zeros(len(targets))
    for truth, p in zip(targets.T, probabilities.T, strict=True):
        if np.isnan(value := auroc(truth, p)):
            continue
        values.append(value)
        for side, sign in ((1, 1), (0, -1)):
            own, others = sign * p[truth == side], np.sort(sign * p[truth == 1 - side])
            beaten = np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")
            influence[truth == side] += (beaten / (2 * len(others)) - value) / len(own)
    return (float(np.mean(values)), influence / len(values)) if values else (np.nan, influence)


def _squared_errors(targets: Array, probabilities: Array) -> Array:
    """Each record's mean over its known labels; one 0 if no record has any."""
    errors = np.ma.masked_invalid((probabilities - targets) ** 2).mean(axis=1).compressed()
    return errors if len(errors) else np.zeros(1)


def _clearly_lower(before: Array, after: Array) -> bool:
    """By a share worth having, and by two standard errors of the paired difference."""
    gains = before - after
    chance = 2 * gains.std() / np.sqrt(len(gains))
    return bool(gains.mean() > max(chance, _LEAST_BRIER_GAIN * before.mean()))
