"""A config that can be trained on any part of its records, as cross-validation needs."""

from collections.abc import Sequence
from dataclasses import replace

from plugdx_runtime.internal import Coder, Keys

from .._config.file import ConfigSource, read_config
from .._config.pipeline import Pipeline
from .._config.resolve import resolve_and_load
from .._fitting.devices import device_for
from .._fitting.ensemble import fit
from .._fitting.questions import fit_questions
from .._model.labelled import read_splits
from .._model.scoring import answers_frame, predict_records, unpredicted
from .._network.extractors import extractors_of
from .._records.outcomes import outcome_of
from .._records.outcomes.contract import Outcome
from .._records.outcomes.scoring import Scored
from .._records.outcomes.workflows import Baseline, Sample, Task
from .._records.records import Records
from .._records.schema import entry_of
from .._records.splits import folds
from ..data import Data

_INNER_FOLDS = 3


class Candidate:
    """A config with its records. It trains without writing a folder or starting a run.

    >>> candidate = plugdx.training.Candidate("fever.yaml", ["seed=1"])
    >>> train, test = map(candidate.records.take, plugdx.records.folds(candidate.records, 2, 0))
    >>> "auroc" in candidate.outcome.scores(candidate.predict(train, None, test))
    True
    >>> candidate.predict_by(lambda task: task.blank, train, None, test).assigned.any()
    np.False_
    """

    def __init__(self, config: ConfigSource, overrides: Sequence[str] = ()) -> None:
        recipe, data = resolve_and_load(read_config(config, overrides))
        self.data: Data = replace(data, tests={})
        """What its dataset gave, without any test file."""
        splits = read_splits(self.data, recipe.config.questions)
        self.records: Records = splits["train"]
        self.valid: Records | None = splits.get("valid")
        members = [
            member if "decoded" in member.needs else replace(member, answer_decoder=None)
            for member in recipe.members  # no consultation will ask for answers
        ]
        self._recipe = replace(recipe, members=tuple(members))
        self.outcome: Outcome = outcome_of(self.data.schema)
        """Its outcome plugin, whose ``scores`` takes what ``predict`` gives."""
        self.pipeline: Pipeline = recipe.pipeline
        self.settings: Keys = self._recipe.stored
        """The config, with every default filled in."""
        self.uses_gpu = device_for(recipe.config.device).type != "cpu"

    def predict(self, train: Records, valid: Records | None, test: Records) -> Scored:
        """Train on some records, and give the results for others, with their gaps as evidence.

        Args:
            train: Some of ``records``.
            valid: Records to tune on. Without them, folds of ``train`` are held out.
            test: The records to predict. Those whose outcome is unknown are left out.
        """
        config = self._recipe.config.model_copy(update={"gaps": "informative"})
        fitted = fit(replace(self._recipe, config=config), self.data.schema, train, valid)
        return predict_records(fitted.engine, replace(test.take(test.known), unseen={}))

    def predict_by(
        self, baseline: Baseline, train: Records, valid: Records | None, test: Records
    ) -> Scored:
        """The results of a baseline that gets the answers as this config reads them.

        Args:
            baseline: One of the outcome's ``baselines``.
            train: As for ``predict``.
            valid: As for ``predict``.
            test: As for ``predict``.
        """
        config, schema = self._recipe.config, self.data.schema
        train, test = train.take(train.known), test.take(test.known)
        questions = fit_questions(schema.questions, train, config)
        coder = Coder(list(map(entry_of, questions)), [], extractors_of(questions))

        def sample(records: Records) -> Sample:
            return Sample(answers_frame(questions, records, coder), records.truth, records.targets)

        return baseline(
            Task(
                questions,
                sample(train),
                sample(valid.take(valid.known)) if valid else None,
                folds(train, _INNER_FOLDS, config.seed),
                answers_frame(questions, test, coder),
                unpredicted(test, schema.labels),
                config.calibrate is True,
                config.threshold,
            )
        )
