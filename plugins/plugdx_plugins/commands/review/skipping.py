"""Decides which records need no review, and says what that costs in true labels."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from pandas import DataFrame

from plugdx.data import Table
from plugdx.inputs import Column
from plugdx.models import StoredModel
from plugdx_runtime import UserError

Predictions = Mapping[str, Column] | DataFrame


class Skipping:
    """A note skips review if a certificate for whole records covers it, or if the lead asks.

    The lead asks with ``--skip-sure``, or with a cut-off in the config. A promise about single
    labels is not enough, as it says nothing of the labels that the model misses. A questionnaire's
    record is reviewed only if the model abstains on it, or is not sure of all its labels.
    """

    def __init__(self, model: StoredModel, skip_sure: bool = False) -> None:
        self._model, manifest = model, model.manifest
        self._certificate = certificate = manifest["certificate"] or {}
        self.has_rule = manifest["cutoff"] is not None or manifest["sure"] is not None
        if skip_sure and not self.has_rule:
            raise UserError(
                "--skip-sure needs a model that is sure of some codes. Give it a promise with "
                "`plugdx certify`"
            )
        is_risk = certificate.get("cutoff") is not None
        self._is_covered = is_risk and certificate["error"] == "record"
        is_configured = manifest["cutoff"] is not None and manifest["sure"] is None and not is_risk
        self._is_on = self._is_covered or is_configured or skip_sure or model.pipeline.consults
        self._sums = defaultdict[str, float](float)

    def skips(self, predictions: Predictions) -> NDArray[np.bool_]:
        """Which of the records need no review."""
        return self._could_skip(predictions) & self._is_on

    def count(self, table: Table, predictions: Predictions) -> None:
        """Add the records that skip review, or could, to the figures that `statement` gives."""
        could, sums = self._could_skip(predictions), self._sums
        sums["skipping"] += could.sum()
        if self._is_covered or self._model.pipeline.consults or not (self.has_rule and len(table)):
            return
        predicted = self._model.run(self._model.inputs(table), len(table))
        probabilities = predicted.probabilities * predicted.usable[:, None]
        sums["missed"] += (probabilities * ~predicted.given)[could].sum()
        sums["records"] += predicted.usable.sum()
        sums["expected"] += probabilities.sum()
        sums["sure"] += sum(x.count("|") + 1 for x in predictions.get("sure", ()) if x)

    def statement(self) -> str:
        """What the model promises, which of the counted notes skip review, and at what cost."""
        promise = (
            self._certificate["statement"] if self._certificate else "The model has no certificate."
        )
        if self._is_covered or self._model.pipeline.consults:
            return f"{promise} The {self._records} records that it accepts skip review."
        if self._is_on:
            return (
                f"{promise} As asked, {self._records} notes skip review although no promise covers "
                f"the codes that they lack. That loses {self._loss()}."
            )
        if self._certificate:
            return f"{promise} That says nothing of missed codes, so every note is reviewed."
        return f"{promise} Every note is reviewed."

    def offer(self) -> str:
        """What the lead would gain and lose by ``--skip-sure``, if that would change anything."""
        if self._is_on or not self._records:
            return ""
        return f"--skip-sure would let {self._records} notes skip review, and lose {self._loss()}."

    @property
    def _records(self) -> int:
        return int(self._sums["skipping"])

    def _loss(self) -> str:
        """The missed codes that the model knows are expected to number their probabilities' sum.

        A certified precision also saw how many true codes go with each sure one. What that leaves
        beyond all the model's probabilities are codes that it does not know.
        """
        sums, observed = self._sums, self._certificate
        missed, besides = sums["missed"], ", besides any that the model does not know"
        if sums["sure"] and observed.get("observed_recall"):
            true = sums["sure"] * observed["observed_precision"] / observed["observed_recall"]
            missed += max(true - sums["expected"], 0) * self._records / sums["records"]
            besides = ""
        count = "at most about one true code" if missed < 1.5 else f"about {missed:.0f} true codes"
        return count + besides

    def _could_skip(self, predictions: Predictions) -> NDArray[np.bool_]:
        accepted = ~np.asarray(predictions["abstain"], bool)
        if "sure" in predictions:
            sure, labels = np.asarray(predictions["sure"]), np.asarray(predictions["labels"])
            accepted &= (sure == labels) & (sure != "")
        return accepted & (self.has_rule or self._model.pipeline.consults)
