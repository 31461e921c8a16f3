"""The model card, and what a reader of the report should be warned of."""

from collections.abc import Iterator
from typing import Any

from plugdx.models import StoredModel
from plugdx.outcomes import Outcome, Scores
from plugdx.records import Records


def model_card(model: StoredModel, outcome: Outcome) -> dict[str, Any]:
    """Intended use, data, parts and limits, all from the manifest."""
    manifest, schema = model.manifest, model.schema
    config = manifest["config"]
    parts: dict[str, list[str]] = {}
    for plugin in manifest["plugins"]:
        origin = f"{plugin['package']} {plugin['version']}".strip()
        parts.setdefault(plugin["kind"], []).append(f"{plugin['name']} ({origin})")
    return {
        "intended_use": config["intended_use"],
        "status": "This is not an approved medical device. It does not replace clinical judgement.",
        "pipeline": manifest["pipeline"],
        "preset": config["preset"],
        "inputs": schema.input_columns,
        "outcome": outcome.title,
        "labels": len(model.runtime.labels),
        "data": {
            name: {key: value for key, value in entry.items() if key != "sketch"}
            for name, entry in manifest["data"].items()
        },
        "parts": parts,
        "members": len(manifest["network"]["blend"]),
        "calibrated": bool(config["calibrate"]),
        "cutoff": manifest["cutoff"],
        "certificate": manifest["certificate"],
        "plugdx": manifest["plugdx"],
        "checksum": manifest["checksum"],
        "run": manifest["run"],
        "limits": list(_limits(model, outcome)),
    }


def _limits(model: StoredModel, outcome: Outcome) -> Iterator[str]:
    manifest = model.manifest
    yield (
        "The results hold for records like those evaluated. Another site, season or population "
        "needs an evaluation of its own."
    )
    yield from outcome.limits
    if not outcome.columns:
        yield model.pipeline.limit
    if not manifest["config"]["calibrate"]:
        yield "Its probabilities were not calibrated on held-out records."
    if not manifest["certificate"]:
        yield "No error rate is certified."


def cautions(model: StoredModel, records: Records, metrics: Scores) -> Iterator[str]:
    """Reasons to doubt that the scores will hold."""
    certificate = model.manifest["certificate"]
    if seen := model.overlap(records):
        named = seen.replace(records.source, "this file", 1)
        yield f"{named[0].upper()}{named[1:]}, so the scores flatter it."
    if certificate and certificate["digest"] == records.digest:
        yield "These records earned the certificate, so they do not test it."
    if (found := metrics.get("certificate")) and found["broken"]:
        yield (
            "The certificate does not hold for these records: the error that it limits is "
            f"{found['observed_error']:.1%}, against {found['allowed_error']:.1%}. "
            "Certify on this source."
        )
    for column, groups in metrics["by"].items():
        weak = [name for name, group in groups.items() if group["beats_chance"] is False]
        if weak := [f"{name} ({groups[name]['records']:,} records)" for name in weak]:
            yield (
                f"Where {column} is {' or '.join(weak)}, these records do not show the model to be "
                "better than chance. Do not rely on it there."
            )
