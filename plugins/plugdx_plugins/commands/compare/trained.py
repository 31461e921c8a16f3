"""``compare`` for trained models: their scores on one labelled file, with paired tests."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pandas import DataFrame

from plugdx.data import write_files, write_table
from plugdx.models import ModelSource, Source
from plugdx.outcomes import Keys
from plugdx.tracking import Run
from plugdx_runtime import UserError

from .._judging import Judged, differences, in_words, judge, report


def compare_trained(
    given: Sequence[ModelSource] | Mapping[str, ModelSource],
    data: Source,
    out: Path,
    by: str | Sequence[str],
    reading: Keys,
) -> DataFrame:
    """A row for each model. Every other model is held against the first."""
    sources = list(given.values() if isinstance(given, Mapping) else given)
    if len(sources) < 2:
        raise UserError("give two models or more to compare. `plugdx evaluate` scores one")
    judged = judge(sources, data, by, None, reading, None)
    models = dict(zip(given if isinstance(given, Mapping) else _names(judged), judged, strict=True))
    for name, each in models.items():
        if seen := each.seen:
            raise UserError(f"{name}: {seen}. A comparison takes records that no model has seen")
    (first, reference), *others = models.items()
    found = {name: differences(reference, each) for name, each in others}
    sentences = []
    for name, own in found.items():
        clear = {c: [x for x in own if x["change"] == c][:3] for c in ("better", "worse")}
        said = [f"{change} in {in_words(some)}" for change, some in clear.items() if some]
        sentences.append(f"Against {first}, {name} is {', and '.join(said) or 'within chance'}.")
    content = {"verdict": " ".join(sentences), "reasons": [], "differences": found}
    metrics, files = report("Comparison of trained models", models, content)
    rows = {name: scores["all"] for name, scores in metrics["scores"].items()}
    table = DataFrame.from_dict(rows, orient="index").rename_axis("model")
    headings = reference.model.outcome.shown("summary")
    table.attrs = {
        "verdict": metrics["verdict"],
        "scores": {k: x.title for k, x in headings.items()},
    }
    write_files(out, files)
    write_table([table.reset_index()], out / "comparison.csv")
    with Run(reference.model.manifest["config"]["experiment"], f"compare {out.name}") as run:
        run.log_data("comparison", metrics["data"], metrics["digest"], len(reference.records))
        for name, each in models.items():
            run.used(each.model.manifest)
            run.log_scores(name, each.model.manifest, rows[name])
        for file in (*files, "comparison.csv"):
            run.log_file(out / file)
    return table


def _names(judged: Sequence[Judged]) -> list[str]:
    names = [f"{each.model.name} {each.model.version}".strip() for each in judged]
    return [x if names.count(x) == 1 else f"{x} ({place})" for place, x in enumerate(names, 1)]
