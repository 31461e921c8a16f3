"""``promote``: moves an alias to a challenger that has beaten its holder."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from plugdx import load
from plugdx.data import write_files
from plugdx.models import ModelSource, Source, StoredModel, open_model, promise_of
from plugdx.outcomes import Scores
from plugdx.records import keeps_danger
from plugdx.tracking import Registration, Run, check_tracking, holder_of
from plugdx_runtime import UserError

from .._judging import Difference, differences, in_words, judge, report
from .._reports import check_writable


def promote(
    model: ModelSource,
    name: str,
    data: Source,
    out: str | os.PathLike[str] | None = None,
    *,
    by: str | Sequence[str] = (),
    patient: str | None = None,
    assigned: Source | None = None,
    **reading: Any,
) -> Scores:
    """Score a challenger beside the holder of an alias, and move the alias only if it is better.

    It must be better overall, and not clearly worse on any label or group. It must also keep the
    holder's certificate and danger rules, and neither model may have learned from the records.

    Args:
        model: The challenger: a ``Model``, its folder, or its MLflow address.
        name: ``NAME@ALIAS``.
        data: Labelled records, as a DataFrame or a file's path.
        out: The folder for ``report.html`` and ``metrics.json``; by default ``promotion``.
        by: Columns, in none of whose groups the challenger may be clearly worse.
        patient: The column that names patients, if it is not the model's own.
        assigned: A table with the id and one of its codes in each row, if ``data`` has no labels.
        reading: How to read a file, as under ``data`` in a config, such as ``sheet``.

    Returns:
        The metrics. ``promoted`` says whether the alias moved, and ``reasons`` why it did not.

    >>> _ = plugdx.publish("fever", "clinic@champion")
    >>> plugdx.promote("fever", "clinic@champion", "visits.csv")["promoted"]
    False
    """
    check_writable(out := Path("promotion" if out is None else out))
    if (version := holder_of(name)) is None:
        raise UserError(
            f"no version holds {name}. `plugdx publish MODEL {name}` gives it a first holder"
        )
    check_tracking(name)
    address = f"models:/{name.partition('@')[0]}/{version}"
    holder, challenger = judge([address, model], data, by, patient, reading, assigned)
    models, found = {"holder": holder, "challenger": challenger}, differences(holder, challenger)
    reasons = [f"For the {role}, {seen}" for role, x in models.items() if (seen := x.seen)]
    reasons += [*_losses(holder.model, challenger.model), *_shortfalls(found)]
    verdict = f"{challenger.model.name} does not take {name} from version {version}."
    if not reasons:
        gains = in_words([x for x in found if x["change"] == "better" and not x["group"]][:2])
        verdict = f"{challenger.model.name} takes {name} from version {version}. Better: {gains}."
    content = {
        "promoted": not reasons,
        "verdict": verdict,
        "reasons": [f"{reason}." for reason in reasons],
        "holder": address,
        "challenger": challenger.model.fingerprint,
        "differences": {"challenger": found},
    }
    metrics, files = report(f"Promotion to {name}", models, content)
    with Run(challenger.model.manifest["config"]["experiment"], f"promote {name}") as run:
        run.log_data("promotion", metrics["data"], metrics["digest"], len(holder.records))
        run.tag({"promotion.verdict": " ".join([verdict, *metrics["reasons"]])[:5000]})
        for role, each in models.items():
            run.used(each.model.manifest)
            run.log_scores(role, each.model.manifest, metrics["scores"][role]["all"])
        if not reasons:
            evidence = {key: metrics[key] for key in ("verdict", "holder", "data", "digest")}
            tags = {f"promotion.{key}": x for key, x in (evidence | {"run": run.id}).items()}
            wanted = Registration(name, "promote", version, tags)
            metrics["version"] = run.log_model(challenger.model.runtime, wanted)
        write_files(out, files)
        for file in files:
            run.log_file(out / file)
    return metrics


def _shortfalls(found: Sequence[Difference]) -> Iterator[str]:
    overall = [each for each in found if each["overall"] and each["group"] is None]
    if worse := [each for each in found if each["change"] == "worse"]:
        yield f"It is clearly worse in {in_words(worse)}"
    if not any(each["change"] != "too close to call" for each in overall):
        said = f": {in_words(overall)} could be chance" if overall else ""
        yield f"It is not clearly better overall{said}"


def _losses(holder: StoredModel, challenger: StoredModel) -> Iterator[str]:
    """What users of the alias rely on, and would lose without noticing."""
    if not challenger.manifest["learned"]:
        yield "It learned nothing"
    if (held := holder.manifest["certificate"]) and not _keeps_promise(holder, challenger):
        yield f'It lacks the holder\'s certificate: "{held["statement"]}" Certify it first'
    yield from (f"{loss}. `plugdx amend` can add one" for loss in _lost_dangers(holder, challenger))
    for site in holder.manifest["sites"]:
        if site not in challenger.manifest["sites"]:
            yield f"It lacks the holder's calibration for the site '{site}'"
        else:
            both = (open_model(load(each.folder, site=site)) for each in (holder, challenger))
            yield from (f"{loss}, at the site '{site}'" for loss in _lost_dangers(*both))


def _lost_dangers(holder: StoredModel, challenger: StoredModel) -> Iterator[str]:
    questions = {name: q for q in challenger.schema.questions for name in (*q.aliases, q.name)}
    for question in holder.schema.questions:
        if question.danger and not keeps_danger(question, questions.get(question.name)):
            yield f"It lacks the holder's danger rule for '{question.name}', {question.danger}"


def _keeps_promise(holder: StoredModel, challenger: StoredModel) -> bool:
    old, new = holder.manifest["certificate"], challenger.manifest["certificate"]
    if not (old and new):
        return False
    same = all(old[key] == new[key] for key in ("promise", "error", "consultations", "gaps"))
    as_sure = new["confidence"] >= old["confidence"]
    return same and as_sure and promise_of(challenger).allowed <= promise_of(holder).allowed
