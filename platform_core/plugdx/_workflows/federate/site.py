"""One site's answers to the coordinator's steps. Everything that leaves a site is made here."""

import hashlib
import json
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version
from typing import Any

import numpy as np

from plugdx_runtime import DataWarning, UserError
from plugdx_runtime.internal.cells import fold
from plugdx_runtime.internal.forms import Branching

from ..._config.file import ConfigFile, ConfigSource, read_config
from ..._config.resolve import resolve
from ..._fitting.ensemble import split, usable
from ..._fitting.questions import fit_questions
from ..._network.blueprint import Setting
from ..._plugins.lookup import checked
from ..._plugins.options import Options
from ..._records.answered import answered_by
from ..._records.inputs import input_of
from ..._records.outcomes import known_truth, outcome_of, set_up
from ..._records.records import Records, read_patients, read_records
from ..._records.schema import Question, Schema, entry_of
from ..._tables import Table, read_table
from ...data import Data
from ..adapt.config import Link
from .descent import SiteDescent
from .local import LocalResults, scores_at_site
from .messages import FEWEST, Message, rounded, within
from .plan import Joint, Plan
from .terms import Terms, label_words

_FEWEST_PATIENTS = 5 * FEWEST


class _SiteKeys(Options):
    mapping: dict[str, Link] = {}
    federation: Any = None
    """This key belongs to whatever carries the messages."""


class Site:
    """One site of a federation, with the records that its own config names.

    It keeps nothing that the coordinator cannot send again, so it can rejoin at any step.

    >>> from importlib.metadata import version
    >>> from plugdx.training import Message, Site
    >>> request = Message("describe", {"plugdx": version("plugdx")})
    >>> Site("north", "fever.yaml").answer(request).content["layout"]["labels"]
    ['dx_malaria', 'dx_pneumonia']
    """

    def __init__(self, name: str, config: ConfigSource, overrides: Sequence[str] = ()) -> None:
        file = read_config(config, overrides)
        own = {key: value for key, value in file.values.items() if key in _SiteKeys.model_fields}
        keys = checked(_SiteKeys, own, file.name, file.folder)
        self._file = replace(file, values={k: v for k, v in file.values.items() if k not in own})
        self._recipe = resolve(self._file)
        self._data: Data = self._recipe.dataset.build().load()
        schema, train = self._data.schema, self._data.train
        self._table = train if isinstance(train, Table) else read_table(train, schema.reading)
        _require_usable(self._data, self._table)
        self._terms = Terms.of(name, keys.mapping, schema)
        self._built: tuple[Plan, LocalResults, SiteDescent] | None = None

    def answer(self, request: Message) -> Message:
        """The site's reply, which holds no record and no count of few patients.

        Args:
            request: The coordinator's.
        """
        steps: dict[str, Callable[[Message], Message]] = {
            "describe": self._describe,
            "summarise": self._summarise,
            "train": self._train,
            "blend": lambda asked: self._results(asked).blend(),
            "calibrate": lambda asked: self._results(asked).calibrate(asked.content),
            "finish": lambda asked: self._results(asked).finish(asked.content),
            "evaluate": self._evaluate,
        }
        if request.step not in steps:
            raise UserError(f"the coordinator asks for the unknown step '{request.step}'")
        return steps[request.step](request)

    def _describe(self, request: Message) -> Message:
        if (theirs := request.content["plugdx"]) != version("plugdx"):
            raise UserError(
                f"the coordinator runs plugdx {theirs}, and this site {version('plugdx')}"
            )
        schema, table, name = self._data.schema, self._table, self._terms.name
        outcome = outcome_of(schema)
        truth, labels, outcomes = outcome.read(table).values, list(schema.labels), []
        if schema.outcome is not None:
            summary = outcome.summarise(known_truth(outcome, table))
            outcomes = [[row, rounded(n)] for row, n in summary.items() if rounded(n)]
        elif schema.label_column:  # its names come from the cells, so a rare one is a rare value
            patients = read_patients(table, schema)
            having = (len(set(patients[column == 1])) for column in truth.T)
            labels = [label for label, n in zip(labels, having, strict=True) if n >= FEWEST]
        by_label = label_words(schema, {label: name(label) for label in labels})
        by_label["retired"] = {}
        layout = schema.model_copy(
            update={"questions": (), "labels": tuple(map(name, labels)), **by_label}
        )
        questions = [
            {"name": name(q.name), "kind": q.kind, "options": q.options, "answers": self._given(q)}
            for q in schema.questions
        ]
        content = {"layout": layout.model_dump(mode="json"), "questions": questions}
        return Message("describe", content | {"outcomes": outcomes, "digest": self._digest})

    def _given(self, question: Question) -> int:
        column = self._table.find(question.name)
        return rounded(int(np.count_nonzero(self._table.texts(column))) if column else 0)

    @cached_property
    def _digest(self) -> str:
        """It tells a coordinator that resumes whether the config or the records have changed."""
        content = hashlib.sha256(repr((self._recipe.stored, self._terms)).encode())
        for column in self._table.columns:
            content.update(json.dumps(self._table.texts(column).tolist()).encode())
        return content.hexdigest()

    def _read(self, outline: Schema) -> tuple[Schema, Records]:
        """The site's schema, fitted on its records under the agreed outcome and kinds."""
        schema, kinds = self._data.schema, {fold(q.name): q for q in outline.questions}
        questions = [
            q.model_copy(update=theirs.model_dump(include={"kind", "form", "options"}))
            for q in schema.questions
            if (theirs := kinds.get(fold(self._terms.name(q.name)), q))
        ]
        schema = set_up(
            schema.model_copy(update={"questions": tuple(questions)}), self._table, outline
        )
        records = usable(read_records(self._table, schema), schema)
        fitted = fit_questions(schema.questions, records, self._recipe.config)
        return schema.model_copy(update={"questions": fitted}), records

    def _summarise(self, request: Message) -> Message:
        outline = checked(Schema, request.content["outline"], "the coordinator's schema")
        schema, records = self._read(outline)
        followed = Branching([*map(entry_of, schema.questions)]).follow(
            records.columns, len(records)
        )
        records = replace(records, columns=followed.columns)
        offers = [self._offer(question, records) for question in schema.questions]
        counts = {
            fold(self._terms.name(label)): [rounded((own == 1).sum()), rounded((own == 0).sum())]
            for label, own in zip(schema.labels, records.targets.T, strict=True)
        }
        lacking = [0, rounded(len(records)) if schema.label_column else 0]
        labels = [counts.get(fold(label), lacking) for label in outline.labels]
        offers = [offer for offer in offers if offer["summary"] or offer["danger"]]
        return Message(
            "summarise", {"records": rounded(len(records)), "questions": offers, "labels": labels}
        )

    def _offer(self, question: Question, records: Records) -> dict[str, Any]:
        answered, offered = answered_by(question, records), self._terms.offered(question)
        cells = self._terms.converted(question, records.columns[question.name][answered])
        summary = input_of(Question(**offered)).summarise(cells, records.patients[answered], FEWEST)
        return {
            "question": offered,
            "summary": {key: rounded(n) for key, n in summary.items() if rounded(n)},
            "answers": rounded(answered.sum()),
            "not_due": rounded((1 - question.apply_rate) * len(records)),
            "selective": question.selective,
            "danger": bool(question.danger),
            "confirmed": self._terms.is_confirmed(question.name),
        }

    def _restated(self, agreed: Schema) -> Schema:
        return self._terms.restated(agreed, self._read(agreed)[0], self._recipe.pipeline)

    def _following(self, request: Message) -> tuple[LocalResults, SiteDescent]:
        """The joint model on this site's records, built once for each plan."""
        plan = checked(Plan, request.content["plan"], "the coordinator's plan")
        if self._built is None or self._built[0] != plan:
            schema = self._restated(plan.agreed)
            config = {**plan.config, "data": self._file.values["data"], "device": "cpu"}
            file = ConfigFile(config, self._file.folder, "the coordinator's config")
            recipe = resolve(file, outcome_of(schema))
            with warnings.catch_warnings(action="ignore", category=DataWarning):  # given above
                records = usable(read_records(self._table, schema), schema)
            setting = Setting(recipe.pipeline, schema, {}, {})
            examples, folds = split(recipe.config, setting, records, None)
            joint = Joint(plan, recipe, (setting, examples, folds))
            self._built = plan, LocalResults(joint, records, folds), SiteDescent(joint)
        return self._built[1:]

    def _train(self, request: Message) -> Message:
        _, descent = self._following(request)
        return Message("train", {}, descent.update(request.content["round"], request.tensors))

    def _results(self, request: Message) -> LocalResults:
        results, _ = self._following(request)
        results.joint.load(within("weights", request.tensors))
        return results

    def _evaluate(self, request: Message) -> Message:
        """Scores on the site's test files, or else on the file under ``train``."""
        tables = dict(self._data.tests) or {"train": self._table}
        restate = None if request.content["restated"] else self._restated
        scores = scores_at_site(request.content["manifest"], request.tensors, tables, restate)
        return Message("evaluate", {"scores": scores})


def _require_usable(data: Data, table: Table) -> None:
    for question in (question for question in data.schema.questions if not question.is_scalar):
        raise UserError(
            f"the {question.kind} question '{question.name}' cannot be trained across sites, which "
            "covers numeric and categorical questions. List it under 'data.exclude'"
        )
    if data.valid is not None:
        raise UserError(
            "'data.valid' has no use across sites, where folds of 'data.train' are held out"
        )
    if (patients := len(set(read_patients(table, data.schema)))) < _FEWEST_PATIENTS:
        raise UserError(
            f"{table.source} has {patients} patients, and a site needs {_FEWEST_PATIENTS}. With "
            "fewer, what it sends would say too much about each of them"
        )
