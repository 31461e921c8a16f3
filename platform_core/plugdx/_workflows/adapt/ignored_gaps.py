"""Carries the ``ignored`` reading of gaps over to an adapted model."""

import numpy as np
import torch

from ..._network.blueprint import Setting
from ..._network.examples import Examples
from ..._network.ignored_gaps import STAGES, IgnoredGaps, in_graph_order
from ..._network.latent_classes import bin_edges
from ..._records.schema import Schema


def extended(old: IgnoredGaps, received: Schema, adapted: Schema) -> IgnoredGaps:
    """The same reading, with empty places for the site's questions, categories and labels."""
    new, labels = IgnoredGaps(adapted, old.classes.sizes.shape[2]), len(received.labels)
    names = [question.name for question in new.questions]
    places = [names.index(question.name) for question in in_graph_order(received)]
    starts, room = np.cumsum(new.classes.bins) - new.classes.bins, new.classes.bins[places]
    # Converting a unit can round two of a number's bins into one.
    spans = zip(starts[places], old.classes.bins, room, strict=True)
    bins = np.concatenate([start + np.arange(had).clip(max=has - 1) for start, had, has in spans])
    contests, cases, _ = old.classes.sizes.shape
    for name in ("counts", "chances"):
        known = getattr(new.classes, name)[:contests, :cases]
        known.index_add_(3, torch.from_numpy(bins), getattr(old.classes, name))
    new.classes.sizes[:contests, :cases] = old.classes.sizes
    for name in ("prior", "slopes", "thresholds"):
        getattr(new, name)[:labels] = getattr(old, name)
    new.importance[places], new.selective[places] = old.importance, old.selective
    new.shifts[[*range(STAGES), *(STAGES + place for place in places)], :labels] = old.shifts
    new.usual.copy_(old.usual)
    new.redundancy.copy_(old.redundancy)
    return new


def with_drawn_answers(examples: Examples, reading: IgnoredGaps, setting: Setting) -> Examples:
    """Half of the records answer the selective questions that the site never asks.

    The answers follow the first site's frequencies for each record's labels. Without them, nothing
    would show how much the adapted network still makes of such a question being asked.
    """
    classes, answers = reading.classes, examples.coded.answers.copy()
    by_case = classes.counts.sum(dim=2) + 0.5  # [contest, case, bin]
    lifts = (by_case / by_case.sum(dim=1, keepdim=True)).log()
    cases = classes.by_case(examples.targets.cpu()).nan_to_num(0)
    logs = (cases.flatten(1) @ lifts.flatten(0, 1) + by_case[0].sum(dim=0).log()).numpy()
    chance = np.random.default_rng(0)
    for place, question in enumerate(setting.table_questions):
        if reading.selective[place] and np.isnan(answers[:, place]).all():
            values = np.array(question.quantiles or range(len(question.categories)))
            bins = np.searchsorted(bin_edges(question), values)
            each = logs[:, classes.owner == place][:, bins] - np.log(np.bincount(bins)[bins])
            drawn = values[(each + chance.gumbel(size=each.shape)).argmax(axis=1)]
            answers[examples.rows, place] = np.where(chance.random(len(drawn)) < 0.5, drawn, np.nan)
    return examples.answering(answers, setting)
