"""A site's records, read in its own terms and in the adapted model's."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from plugdx_runtime import DataWarning
from plugdx_runtime.internal.cells import NOTHING, category

from ..._fitting.ensemble import fitted_schema, usable
from ..._model.labelled import read_splits, with_units
from ..._network.blueprint import Setting
from ..._network.moving import moved
from ..._network.network import Network
from ..._records.answered import answered_by
from ..._records.records import Records, listed, read_records
from ..._records.schema import Schema
from ..._tables import Table, read_table
from ...data import Data, load_data
from .config import Link, Plan
from .growing import Additions
from .matching import joined, match
from .mixture import Array


@dataclass(frozen=True)
class Site:
    received: Schema
    """The parent's schema in the site's terms."""
    local: Schema
    """The site's own schema."""
    adapted: Schema
    """The two schemas joined."""
    splits: Mapping[str, Records]
    """Every file, as ``evaluate`` will read it with the adapted model."""
    train: Records
    """The usable training records, with the adapted model's labels."""
    valid: Records | None
    """The usable validation records, with the same labels."""
    links: Mapping[str, Link]
    """The config's mapping, and the conversions between stated units."""

    @classmethod
    def read(cls, plan: Plan, parent: Setting, fine_tune: bool) -> "Site":
        data = load_data(plan.local.dataset, parent.schema)
        stated = with_units(data.schema, plan.local.config.questions)
        terms = match(parent.schema, stated, plan.porting.mapping, parent.pipeline)
        _warn_of_inherited_codes(data, terms.local)
        own = usable(read_records(data.train, terms.local), terms.local)
        local = fitted_schema(terms.local, own, plan.local)
        adapted = joined(terms.received, local, fine_tune)
        with warnings.catch_warnings():  # the overview says what the site lacks
            warnings.filterwarnings("ignore", r".* has no (target )?column ", DataWarning)
            splits = read_splits(replace(data, schema=adapted), plan.local.config.questions)

        def learnable(records: Records) -> Records:
            absent = set(adapted.input_columns) - set(local.input_columns)
            columns = {c: v for c, v in records.columns.items() if c not in absent}
            answered = np.any([answered_by(q, records) for q in local.questions], axis=0)
            labelled = ~np.isnan(in_terms_of(records, adapted, local).targets).all(axis=1)
            return replace(records, columns=columns).take(answered & labelled)

        valid = learnable(splits["valid"]) if "valid" in splits else None
        train = learnable(splits["train"])
        return cls(terms.received, local, adapted, splits, train, valid, terms.links)

    @cached_property
    def additions(self) -> Additions:
        return Additions.between(self.received, self.adapted)

    @cached_property
    def is_new(self) -> Array:
        """``[label]``, like the masks below."""
        return np.arange(len(self.adapted.labels)) >= len(self.received.labels)

    @cached_property
    def positives(self) -> Array:
        return (self.train.targets == 1).sum(axis=0)

    @cached_property
    def trained(self) -> Array:
        """The new labels, and the old ones that the site's records show both with and without.

        That a site never uses an old code is no evidence against the code.
        """
        varies = (self.positives > 0) & (self.train.targets == 0).any(axis=0)
        return self.is_new | (varies & np.isin(self.adapted.labels, self.local.labels))

    def restated(self, parent: Network) -> Network:
        """The parent as it is, but for reading the site's names, spellings and units."""
        was, now = parent.setting.schema, self.received
        questions = {a.name: b.name for a, b in zip(was.questions, now.questions, strict=True)}
        labels = dict(zip(was.labels, now.labels, strict=True))
        texts = {
            name: text | {"question": questions[text["question"]]}
            for name, text in parent.setting.texts.items()
        }
        setting = replace(parent.setting, schema=now, texts=texts)
        members = [moved(member, setting, questions, labels) for member in parent.members]
        network = Network(members, parent.abstention_part, setting)
        network.ignored, network.correction_part = parent.ignored, parent.correction_part
        network.coding_rules = [
            rule | {"label": labels[rule["label"]], "code": rule["code"] and labels[rule["code"]]}
            for rule in parent.coding_rules
        ]
        network.load_state_dict(parent.state_dict())
        return network.eval()


def _warn_of_inherited_codes(data: Data, local: Schema) -> None:
    """What meant no answer where the model was trained may be a real answer here."""
    table = data.train if isinstance(data.train, Table) else read_table(data.train)
    for own, question in zip(data.schema.questions, local.questions, strict=True):
        codes = set(map(category, question.missing)) - set(map(category, own.missing)) - NOTHING
        cells = table.texts(column) if codes and (column := table.find(question.name)) else ()
        if found := [text for text in cells if category(text) in codes]:
            message = (
                f"'{question.name}' has {listed(sorted(set(found)))} in {len(found)} records, "
                "which the model reads as no answer. If that is right, list it under "
                "'missing'. If not, map the question to null, and it is learned anew"
            )
            warnings.warn(message, DataWarning, stacklevel=2)


def in_terms_of(records: Records, schema: Schema, other: Schema) -> Records:
    """Records that were read by ``schema``, with only the labels of the ``other``."""
    places = {label: place for place, label in enumerate(schema.labels)}
    return replace(records, targets=records.targets[:, [places[x] for x in other.labels]])
