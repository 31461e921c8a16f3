"""Checks of an outcome, on the ``outcomes.csv`` that its options name columns of."""

import numpy as np
import torch

from .._config.defaults import PIPELINES
from .._model.model import load
from .._plugins.commands import command_function
from .._records.outcomes import outcome_of, set_up, with_options
from .._records.schema import Schema
from .._tables import Table, read_table
from ..outcomes import Outcome
from ._bench import Specimen
from ._host import Host
from ._invariant import invariant, require, require_tensor
from ._samples import GRADES

_TAKEN = {"abstain", "flags", "labels", "risk"}


def _fitted(specimen: Specimen) -> tuple[Outcome, Schema, Table]:
    """The outcome once it is set up, the schema before that, and the records."""
    table = read_table(specimen.folder / "outcomes.csv")
    schema = Schema(questions=(), labels=GRADES, outcome=dict(specimen.configured.stored))
    return outcome_of(set_up(schema, table)), schema, table


@invariant(
    "Give one target for each name in 'outputs': 1, 0, or NaN where the truth is unknown. From "
    "any probabilities, give a finite number for each of 'columns'."
)
def shapes(specimen: Specimen) -> None:
    outcome, _, table = _fitted(specimen)
    truth, outputs = outcome.read(table).values, list(outcome.outputs)
    targets = np.asarray(outcome.targets(truth), float)
    require(len({*outputs}) == len(outputs) > 0, f"its outputs are {outputs}")
    require(targets.shape == (len(table), len(outputs)), f"its targets are {targets.shape}")
    require(np.isin(targets[~np.isnan(targets)], (0, 1)).all(), "a target is neither 0 nor 1")
    unknown = np.isnan(truth).all(axis=1)
    require(np.isnan(targets[unknown]).all(), "a record with empty cells gets a known target")
    if names := [column.name for column in outcome.columns]:
        require(len({*names} - _TAKEN) == len(names), f"its columns {names} clash")
        drawn = torch.rand(8, len(outputs))
        probabilities = torch.cat([drawn, drawn.round(), 0 * drawn, 0 * drawn + 1])
        columns = outcome.predict(probabilities, torch.full((len(probabilities), 1), 0.9))
        require_tensor(columns, "the prediction", record=len(probabilities), column=len(names))


@invariant(
    "Count records in the summary, so that two can be added. In fit(), set only the options that "
    "are still unset: an adapted model must keep its outputs."
)
def merges(specimen: Specimen) -> None:
    outcome, unfitted, table = _fitted(specimen)
    truth = outcome.read(table).values
    truth = truth[~np.isnan(truth).all(axis=1)]
    first, second = (outcome.summarise(half) for half in (truth[::2], truth[1::2]))
    require((first + second).total() == len(truth), "two sites' summaries do not count all records")
    merged = with_options(unfitted, outcome_of(unfitted).fit(first + second))
    require(outcome_of(merged).outputs, "it finds no outputs in the sum of two summaries")
    again = outcome_of(with_options(outcome.schema, outcome.fit(first)))
    require(list(again.outputs) == list(outcome.outputs), "a second fit changes its outputs")


@invariant(
    "Write predict() in torch operators without branching on a value, and return a float or None "
    "from scores() for each of 'headings'."
)
def trains_and_ships(specimen: Specimen) -> None:
    keys = {"pipeline": next(iter(PIPELINES)), "answer_decoder": None, "calibrate": True}
    host = Host(keys, specimen.folder, specimen.folder, specimen.configured.stored)
    model, data = load(host.write(specimen.bench.empty_folder())), specimen.folder / "outcomes.csv"
    require(model.predict(data)[model.columns].notna().all(axis=None), "a prediction is empty")
    metrics = command_function("evaluate")(model, data, specimen.bench.empty_folder(), resamples=3)
    for name in _fitted(specimen)[0].shown("report"):
        require(isinstance(metrics.get(name, ""), float | None), f"it has no score '{name}'")
