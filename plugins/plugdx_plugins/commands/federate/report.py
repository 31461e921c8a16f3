"""The report of what each site got from a federation."""

from collections.abc import Mapping
from pathlib import Path

from plugdx.data import write_files
from plugdx.outcomes import Keys, Outcome, Scores

from .._reports import render, strict_json

_VERDICTS = {
    frozenset({"better"}): "Joining helped.",
    frozenset({"worse"}): "Joining did not help: this site's own model is better here.",
    frozenset({"better", "worse"}): "Joining helped on some scores, and hurt on others.",
    frozenset(): "The joint model and this site's own are too close to call.",
}


def comparison(said: Keys) -> dict[str, object]:
    """For one site, the joint model's scores beside those of its own, and what they come to."""
    clear = {change: text for change, text in said["findings"] if change in ("better", "worse")}
    details = [f"It is {change} on {text}." for change, text in said["findings"] if change in clear]
    rows = {
        "The joint model, calibrated for this site": said["scores"]["site"],
        "The joint model, with the shared calibration": said["scores"]["shared"],
        "This site's own model": said["scores"]["alone"],
    }
    return {"verdict": " ".join([_VERDICTS[frozenset(clear)], *details]), "scores": rows}


def write_report(
    out: Path,
    name: str,
    outcome: Outcome,
    sites: Mapping[str, Keys],
    trained: bool,
    sent: Mapping[str, int],
) -> Path:
    """``sites`` holds each site's rows of ``scores`` and, after training, its ``verdict``."""
    headings = outcome.shown("comparison")
    given: set[str] = {
        key for own in sites.values() for row in own["scores"].values() for key in row
    }
    content: Scores = {
        "model": name,
        "trained": trained,
        "headings": {key: heading.title for key, heading in headings.items() if key in given},
        "lower": [x.title for key, x in headings.items() if key in given and x.better == "lower"],
        "sites": {site: {**own, "bytes_sent": sent[site]} for site, own in sites.items()},
    }
    write_files(
        out,
        {"report.html": render("federation.html", m=content), "metrics.json": strict_json(content)},
    )
    return out / "report.html"
