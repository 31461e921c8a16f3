"""Scores the model as received, as adapted and as trained locally, and says which is best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from .._calibration import sigmoid
from .._examples import Examples
from .._finishing import over
from .._metrics import auroc, scores
from .._network.network import Network
from .._records import Records, listed
from .site import Site
from .votes import Array

_NOTABLE = 0.005  # of AUROC
_LEAST_BRIER_GAIN = 0.02  # as a share of the received model's


@dataclass(frozen=True)
class Predicted:
    """``[record, label]`` over the adapted model's labels. Those that a model lacks are 0."""

    probabilities: Array
    assigned: Array

    @classmethod
    def of(cls, network: Network, logits: Array, labels: Sequence[str]) -> "Predicted":
        """From a network's calibrated logits for its own labels."""
        places = {label: place for place, label in enumerate(network.setting.schema.labels)}
        columns = [places.get(label, len(places)) for label in labels]
        probabilities = sigmoid(logits).astype(np.float32)
        assigned = probabilities >= network.thresholds.cpu().numpy()
        return cls(*(np.pad(a, ((0, 0), (0, 1)))[:, columns] for a in (probabilities, assigned)))

    @classmethod
    def on(cls, network: Network, records: Records, labels: Sequence[str]) -> "Predicted":
        examples = Examples.of(records, network.setting, network.slope.device)
        return cls.of(network, calibrated(network, over(examples, network.blended)), labels)


def calibrated(network: Network, blended: torch.Tensor) -> Array:
    return (blended * network.slope + network.intercept).cpu().numpy()


def comparison(site: Site, records: Records, models: Mapping[str, Predicted]) -> dict[str, Any]:
    """The scores of ``as_received``, ``adapted`` and ``local_only`` on one set, and a verdict."""
    results, targets = {}, records.targets
    for name, model in models.items():
        results[name] = scores(targets, model.probabilities, model.assigned, site.adapted.labels)
        results[name]["brier"] = float(_squared_errors(targets, model.probabilities).mean())
    helped, verdict = _verdict(site, targets, {k: v.probabilities for k, v in models.items()})
    return {"scores": results, "helped": helped, "verdict": verdict}


def _verdict(site: Site, targets: Array, models: Mapping[str, Array]) -> tuple[bool, str]:
    """The received model is judged on its own labels, and the local one on the site's."""

    def mean_auroc(model: str, labels: Array) -> float:
        each = map(auroc, targets.T[labels], models[model].T[labels])
        defined = [value for value in each if not np.isnan(value)]
        return float(np.mean(defined)) if defined else np.nan

    old, own = ~site.is_new, np.isin(site.adapted.labels, site.local.labels)
    before, after = mean_auroc("as_received", old), mean_auroc("adapted", old)
    errors = [
        _squared_errors(targets[:, old], models[k][:, old]) for k in ("as_received", "adapted")
    ]
    change = "" if np.isnan(before) else f"mean AUROC went from {before:.3f} to {after:.3f}"
    scope, helped = " with the old labels" if site.news.labels else "", True
    if after - before >= _NOTABLE:
        said = [f"Adapting helped{scope}: {change}."]
    elif _clearly_lower(*errors) and not before - after >= _NOTABLE:
        brier = f"the Brier score went from {errors[0].mean():.3f} to {errors[1].mean():.3f}"
        said = [f"Adapting helped the probabilities{scope}, though not the ranking: {brier}."]
    else:
        helped = bool(site.news.labels)
        advice = "" if helped else " The model as received is at least as good here."
        said = [f"Adapting did not help{scope}: {change or 'no old label varies here'}.{advice}"]
    if not np.isnan(new := mean_auroc("adapted", site.is_new)):
        said.append(f"It added {listed(list(site.news.labels))}, with mean AUROC {new:.3f}.")
    if (alone := mean_auroc("local_only", own)) - (ours := mean_auroc("adapted", own)) >= _NOTABLE:
        said.append(f"Training on local data alone does better: {alone:.3f} against {ours:.3f}.")
    return helped, " ".join(said)


def _squared_errors(targets: Array, probabilities: Array) -> Array:
    """Each record's mean over its known labels; one 0 if no record has any."""
    errors = np.ma.masked_invalid((probabilities - targets) ** 2).mean(axis=1).compressed()
    return errors if len(errors) else np.zeros(1)


def _clearly_lower(before: Array, after: Array) -> bool:
    """By a share worth having, and by two standard errors of the paired difference."""
    gains = before - after
    chance = 2 * gains.std() / np.sqrt(len(gains))
    return bool(gains.mean() > max(chance, _LEAST_BRIER_GAIN * before.mean()))
