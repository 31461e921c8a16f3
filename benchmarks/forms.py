"""Real forms, with a synthetic diagnosis, through init, train and consultations."""

import contextlib
import io
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from _sections import run

import plugdx
from plugdx._cli import main
from plugdx.data import read_table

Record = dict[str, str | None]
CONSULTED = 3  # records of each real form, as one of WHO's takes about 200 questions
BRANCHED = """\
field_name,form_name,field_type,select_choices_or_calculations,branching_logic,identifier
id,visit,text,,,
fever,visit,yesno,,,
days,visit,slider,,[fever] = '1',
chills,visit,yesno,,[days] > 3,
signs,visit,checkbox,"1, Rash | 2, Pallor",[fever] = '1',
itch,visit,yesno,,[signs(1)] = '1',
cough,visit,yesno,,,
breaths,visit,slider,,[cough] = '1' or [chills] = '1',
"""


def real_forms(data: Path) -> dict[str, tuple[Path, Path]]:
    who, projects = data / "forms" / "who_va", sorted((data / "forms" / "redcap").iterdir())
    return {"WHO 2016": (who / "form.xlsx", who / "submissions.csv")} | {
        project.name: (project / "dictionary.csv", project / "data.csv") for project in projects
    }


@cache
def drafted(form: Path, export: Path, scratch: Path) -> tuple[Path, str]:
    """The config that init writes once the export has a diagnosis, and what init said."""
    frame = pd.read_csv(export, dtype=str, keep_default_na=False)
    if "dx_synthetic" not in frame:
        frame["dx_synthetic"] = np.random.default_rng(0).permutation(len(frame)) % 2
    config = scratch / f"{form.parent.name}.yaml"
    frame.to_csv(train := config.with_suffix(".csv"), index=False)
    with contextlib.redirect_stdout(said := io.StringIO()):
        assert not main(["init", str(train), f"--form={form}", "--targets=dx_*", f"--out={config}"])
    return config, said.getvalue()


@cache
def trained(config: Path) -> plugdx.Model:
    return plugdx.train(config, config.with_suffix(""))


def records(config: Path) -> list[Record]:
    layout = trained(config).manifest["schema"]["layout"]
    table = read_table(config.with_suffix(".csv")).arranged(layout)
    columns = {column: table.texts(column) for column in table.columns}
    return pd.DataFrame(columns, dtype=object).to_dict("records")


def consult(model: plugdx.Model, record: Record) -> Iterator[bool]:
    """Asks until nothing is left, and gives for each question whether the record answers it."""
    visit, questions = model.consult(), model.manifest["schema"]["questions"]
    while suggested := visit.suggest():
        name = suggested[0]
        ticks = [q for q in questions if q.get("multiple") and q["multiple"]["name"] == name]
        answered = any(record[column] for column in [q["name"] for q in ticks] or [name])
        chosen = [q["multiple"]["choice"] for q in ticks if record[q["name"]] == "1"]
        visit.skip(name)
        if answered:
            with contextlib.suppress(plugdx.UserError):  # beyond the form's own limits
                visit.answer(name, chosen if ticks else record[name])
        yield answered


def projects(data: Path, scratch: Path) -> Iterator[list[object]]:
    """Each form through init, train and consultations, with no edit to the config."""
    yield ["Form", "Rows", "Translated", "Questions", "Outcome"]
    for name, (form, export) in real_forms(data).items():
        config, said = drafted(form, export, scratch)
        counts = re.findall(r"(\d+) of the form's (\d+ \w+) are translated", said)
        row = [name, len(pd.read_csv(export)), ", ".join(map(" of ".join, counts)) or "no rules"]
        try:
            model = trained(config)
        except plugdx.UserError as error:
            yield [*row, "", f"Refused: {str(error).replace(f'{scratch}/', '')}"]
            continue
        asked = [a for record in records(config)[:CONSULTED] for a in consult(model, record)]
        outcome = f"{CONSULTED} consultations ask {len(asked)}; the records answer {sum(asked)}"
        yield [*row, len(model.manifest["schema"]["questions"]), outcome]


def who(data: Path, scratch: Path) -> Iterator[str | list[object]]:
    """What becomes of the WHO form's numbers, and each sample answer that a condition forbids."""
    form, export = real_forms(data)["WHO 2016"]
    config, said = drafted(form, export, scratch)
    survey = pd.read_excel(form, "survey", dtype=str).fillna("")
    numbers = survey["name"][survey["type"].str.strip().isin(["integer", "decimal"])]
    read_as = dict(re.findall(r"^(\S+) +(numeric|categorical|text|set aside) ", said, re.MULTILINE))
    kinds = numbers.map(read_as).fillna("not in the export").value_counts()
    yield f"Its {len(numbers)} numbers: " + ", ".join(f"{n} {kind}" for kind, n in kinds.items())

    conditions, within = {}, []
    for kind, name, relevant in survey[["type", "name", "relevant"]].itertuples(index=False):
        if kind.startswith("begin"):
            within.append(relevant)
        elif kind.startswith("end") and kind != "end":
            within.pop()
        conditions[name] = [" ".join(text.split()) for text in (*within, relevant) if text]
    yield ["Row", "Answer", "Its conditions, with its groups'", "What they read"]
    flags = trained(config).predict(config.with_suffix(".csv"))["flags"].fillna("")
    for row, (record, flagged) in enumerate(zip(records(config), flags, strict=True), start=2):
        for name in re.findall(r"does_not_apply:(\w+)", flagged):
            shown = "; ".join(conditions[name])
            read = dict.fromkeys(re.findall(r"\$\{(\w+)\}", shown))
            given = ", ".join(f"{other} = {record[other] or 'empty'}" for other in read)
            yield [row, f"{name} = {record.get(name)}", f"`{shown}`", given]


def branches(data: Path, scratch: Path) -> Iterator[list[object]]:
    """Consultations of synthetic records, in which just the questions that apply have answers."""
    chance, count = np.random.default_rng(0), 300
    fever, chills, rash, pallor, itch, cough = chance.random((6, count)) < 0.5
    days, breaths = chance.integers(1, 9, count), chance.integers(20, 70, count)
    long = fever & (days > 3)
    answers = {
        "fever": (fever, True),
        "days": (days, fever),
        "chills": (chills, long),
        "signs___1": (rash & fever, True),  # REDCap exports 0 for a box that it hid
        "signs___2": (pallor & fever, True),
        "itch": (itch, fever & rash),
        "cough": (cough, True),
        "breaths": (breaths, cough | (long & chills)),
        "dx_synthetic": ((long & chills) | (cough & (breaths > 50)), True),
    }
    columns = {k: np.where(shown, x.astype(int), None) for k, (x, shown) in answers.items()}
    form, export = scratch / "dictionary.csv", scratch / "export.csv"
    form.write_text(BRANCHED)
    pd.DataFrame({"id": range(count), **columns}).to_csv(export, index=False)
    config, _ = drafted(form, export, scratch)
    truths = pd.DataFrame(columns).astype("string").fillna("")
    truths.loc[~fever, ["signs___1", "signs___2"]] = ""
    truths = truths[:100]
    asked = [a for record in truths.to_dict("records") for a in consult(trained(config), record)]
    applying = truths.drop(columns=["signs___2", "dx_synthetic"]).ne("").to_numpy().sum()
    yield ["Consultations", "Questions that apply", "Asked", "Asked, and do not apply"]
    yield [len(truths), applying, len(asked), len(asked) - sum(asked)]


if __name__ == "__main__":
    run(projects, who, branches)
