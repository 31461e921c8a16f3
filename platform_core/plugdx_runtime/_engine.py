"""The one path from raw records to predictions."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _cells
from ._absent import absent_flags, affirmed_labels
from ._certificate import certified_gaps, sure_labels, warn_if_uncovered
from ._coding import Coded, Coder
from ._entries import Description, Record
from ._errors import DataWarning, UserError
from ._gaps import GAPS_COLUMN, IGNORED_GRAPH, Gaps, RunGraph, ignoring_gaps, saved_records
from ._outcome import COLUMNS_GRAPH, OneDiagnosis, decision_for, differentials
from ._questions.answers import BadCell, Column
from ._questions.branching import ENTERED
from ._questions.layout import Arranger
from ._questions.responses import Response
from ._text.coder import TextCoder
from ._text.mentions import Marker, builtin_cues

_OUTPUTS = {"labels", "sure", "risk", "abstain", "flags", "evidence"}
_OUTPUTS |= {"ranking", "ranking_p", "differential"}


class Engine:
    """Codes records, runs a graph on them, and decides. The graph is exported, or just fitted."""

    def __init__(
        self,
        description: Description,
        vocabularies: Mapping[str, object],
        run: RunGraph,
        graphs: Mapping[str, RunGraph] = {},
        extractors: Mapping[str, RunGraph] = {},
    ) -> None:
        """``graphs`` are those that run after the model's own, and ``extractors`` before it."""
        self.description, self.run, self._own_run = description, run, run
        self.graphs = {name: graph for name, graph in graphs.items() if name != COLUMNS_GRAPH}
        self._to_columns = graphs.get(COLUMNS_GRAPH)
        self.outcome_columns: list[str] = [x["name"] for x in description["outcome"]["columns"]]
        """The columns that the outcome computes. With none, the outputs are given as labels."""
        self.gaps: Gaps = "informative"
        self.chosen = False
        """Whether that reading was asked for. If not, a saved consultation keeps its own."""
        self.labels = list(description["schema"]["labels"])
        self.thresholds = np.array(description["thresholds"], np.float32)
        self.decision = decision_for(description["schema"]["exclusive"])
        texts = [TextCoder(text, vocabularies[text["name"]]) for text in description["texts"]]
        self.coder = Coder(description["schema"]["questions"], texts, extractors)
        layout = description["schema"]["layout"]
        self._arranger = Arranger(layout) if layout else None
        retired = description["schema"]["retired"]
        self.retired = np.array([label in retired for label in self.labels])
        """Which labels a later code list has retired. They are never assigned or ranked."""

    @cached_property
    def marker(self) -> Marker:
        cues = self.description["schema"]["cues"]
        return Marker(builtin_cues() if cues is None else cues)

    def reading(self, gaps: Gaps | None) -> "Engine":
        """The same model under a reading of gaps, with that reading's thresholds."""
        if gaps is None or (self.chosen and gaps == self.gaps):
            return self
        engine, thresholds = copy(self), self.description["thresholds"]
        engine.gaps, engine.run, engine.chosen = gaps, self._own_run, True
        if gaps not in ("informative", "ignored"):
            raise UserError(f"gaps is '{gaps}'; it is 'informative' or 'ignored'")
        if gaps == "ignored":
            if not (ignored := self.description["ignored"]):
                raise UserError(
                    "this model cannot ignore gaps. That takes a questionnaire model, trained "
                    "with 'gaps: both' (the default) and held-out records"
                )
            engine.run = ignoring_gaps(self.coder, self._own_run, self.graphs[IGNORED_GRAPH])
            thresholds = ignored["thresholds"]
        engine.thresholds = np.array(thresholds, np.float32)
        return engine

    def reading_for(self, columns: Mapping[str, Column]) -> Gaps | None:
        """``ignored`` if every record is a saved consultation, for results that name a reading."""
        saved = self._saved(columns)
        return "ignored" if saved is not None and saved.all() else None

    def _saved(self, columns: Mapping[str, Column]) -> NDArray[np.bool_] | None:
        saved = None if self.chosen else saved_records(columns)
        if saved is None or self.description["ignored"]:
            return saved
        if any(question["selective"] for question in self.coder.questions.values()):
            raise UserError(
                f"record {saved.argmax() + 1} was saved from a consultation, and this model cannot "
                "ignore its gaps. Use a model that was trained with 'gaps: both', or choose the "
                "reading 'informative' to let the choice of questions count as evidence"
            )
        return None

    def _readings(self, coded: Coded) -> list[tuple["Engine", NDArray[np.bool_]]]:
        """Each reading of gaps that some of the records take, with those records."""
        if coded.saved is None:
            return [(self, np.ones(len(coded), bool))]
        both = (self, ~coded.saved), (self.reading("ignored"), coded.saved)
        return [(engine, rows) for engine, rows in both if rows.any()]

    def warn_if_uncovered(self, coded: Coded) -> None:
        for engine, _ in self._readings(coded):
            warn_if_uncovered(self.description, engine.gaps)

    def require_labels(self, what: str) -> None:
        """Refuse something that has no meaning for an outcome with columns of its own."""
        if self.outcome_columns:
            outcome = self.description["outcome"]
            raise UserError(
                f"{what} is for models of labels, and this one predicts {outcome['title']} "
                f"(the outcome '{outcome['type']}')"
            )

    @property
    def shown_names(self) -> list[str]:
        """The names of what ``shown`` gives."""
        return self.outcome_columns or self.labels

    def shown(
        self, probabilities: NDArray[np.float32], coverage: float | None = None
    ) -> NDArray[np.float32]:
        """What a user sees of ``[record, output]``: the outcome's columns, or else the same."""
        if self._to_columns is None:
            return probabilities
        if not len(probabilities):
            return np.empty((0, len(self.outcome_columns)), np.float32)
        level = np.full(
            (len(probabilities), 1), coverage or self.description["coverage"], np.float32
        )
        (columns,) = self._to_columns(None, {"probabilities": probabilities, "coverage": level})
        if not np.isfinite(columns).all():
            raise UserError("the model's graph gave a result that is not a number")
        return columns

    def id_output(self, name: str) -> str:
        """The name under which an id column stands beside a prediction's own columns."""
        taken = name in {*_OUTPUTS, *self.outcome_columns} or (
            name.startswith("p_") and name[2:] in self.labels
        )
        return f"input_{name}" if taken else name

    def predict(
        self,
        records: Iterable[Record],
        strict: bool = False,
        top: int | None = None,
        check: Callable[[Coded], None] = lambda _: None,
    ) -> list[dict[str, Any]]:
        if isinstance(records, Mapping):
            raise UserError("predict takes a list of records; put a single one in a list")
        records = list(records)
        if not all(hasattr(record, "keys") for record in records):
            raise UserError(
                "predict takes a list of dicts. For a DataFrame or a file, use plugdx.load"
            )
        columns = self.columns(records, strict)
        check(coded := self.code(columns, len(records)))
        output = self.predictions(coded, columns, top)
        if (name := self.description["schema"]["id"]) and name in columns:
            output = {self.id_output(name): columns[name], **output}
        rows = zip(*(column.tolist() for column in output.values()), strict=True)
        return [dict(zip(output, row, strict=True)) for row in rows]

    @cached_property
    def _names(self) -> dict[str, str]:
        """Every key that a record may have, by its folded name."""
        schema = self.description["schema"]
        others = [schema["id"], schema["patient"], schema["label_column"], *schema["ignored"]]
        others += [*schema["dates"], *map(ENTERED.format, self.coder.questions)]
        others += schema["target_columns"] or self.labels
        names = {_cells.fold(name): name for name in (*others, GAPS_COLUMN) if name}
        return names | self.coder.columns

    def arranged(self, records: Sequence[Record]) -> Sequence[Record]:
        """Responses as flat records, and a form's export under the model's names and codes."""
        links = self.description["schema"]["reading"]["questionnaire"]
        flat = []
        for row, record in enumerate(records, 1):
            if (response := Response.of(record)) and not response.is_for(links):
                raise UserError(f"record {row} answers another Questionnaire than {links[0]}")
            flat.append(response.flat(f"record {row}") if response else record)
        return self._arranger.records(flat) if self._arranger else flat

    def columns(self, records: Sequence[Record], strict: bool) -> dict[str, Column]:
        columns: dict[str, Column] = {}
        records, unknown = self.arranged(records), []
        arrays = {array.name for array in self.coder.arrays}
        for key in dict.fromkeys(key for record in records for key in record):
            name = self._names.get(_cells.fold(str(key)))
            if name is None:
                unknown += [] if str(key).startswith("plugdx_") else [repr(key)]
                continue
            column = columns.setdefault(name, np.full(len(records), None))
            blank = self.coder.questions[name]["blank"] if name in self.coder.questions else None
            for row, record in enumerate(records):
                cell = record.get(key)
                if blank and key in record and not _cells.spell(cell):
                    # In a saved consultation, an empty cell is a question that was not asked.
                    cell = None if _cells.spell(record.get(GAPS_COLUMN)) else blank
                if cell is None:
                    continue
                if column[row] is not None:
                    raise UserError(f"record {row + 1} gives '{name}' twice")
                if isinstance(cell, Iterable) and not (isinstance(cell, str) or name in arrays):
                    raise UserError(f"record {row + 1}, '{name}': expected a single value")
                column[row] = cell
        if unknown:
            message = f"the model has no question named {', '.join(unknown)}"
            if strict or not columns.keys() & set(self.coder.columns.values()):
                raise UserError(message)
            warnings.warn(f"{message}; left out", DataWarning, stacklevel=4)
        return columns

    def code(self, columns: Mapping[str, Column], size: int) -> Coded:
        try:
            coded = self.coder.code(columns, size)
        except BadCell as bad:
            raise UserError(f"record {bad.row + 1}, '{bad.question}': the value {bad}") from None
        coded = replace(coded, saved=self._saved(columns))
        if self.description["learned"]:
            return coded
        return replace(coded, flags={**coded.flags, "nothing_learned": np.ones(size, bool)})

    def score(self, coded: Coded) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Probabilities ``[record, label]`` and risks ``[record]``, straight from the graph."""
        probabilities = np.empty((len(coded), len(self.labels)), np.float32)
        risk = np.empty(len(coded), np.float32)
        for engine, own in self._readings(coded):
            for rows in coded.batches(np.flatnonzero(own), len(self.labels)):
                found = engine.run(["probabilities", "risk"], coded.feed(rows))
                probabilities[rows], risk[rows] = found
        if not (np.isfinite(probabilities).all() and np.isfinite(risk).all()):
            raise UserError("the model's graph gave a result that is not a number")
        return probabilities, risk

    def assigned(self, probabilities: NDArray[np.float32]) -> NDArray[np.bool_]:
        return self.decision.assigned(probabilities, self.thresholds) & ~self.retired

    def given(self, coded: Coded, probabilities: NDArray[np.float32]) -> NDArray[np.bool_]:
        """The assigned labels, but none where there is nothing to go on."""
        grounded = coded.usable & self.description["learned"]
        assigned = self.assigned(probabilities)
        if coded.saved is not None:
            assigned[coded.saved] = self.reading("ignored").assigned(probabilities[coded.saved])
        return assigned & grounded[:, None]

    def predictions(
        self, coded: Coded, columns: Mapping[str, Column] | None = None, top: int | None = None
    ) -> dict[str, Column]:
        """The columns of a prediction, without the id.

        The raw ``columns`` show which labels rest on denials and the like. Without them, such
        labels are not flagged, and there is no column ``sure``.
        """
        return self.decided(coded, *self.score(coded), columns, top)

    def decided(
        self,
        coded: Coded,
        probabilities: NDArray[np.float32],
        risk: NDArray[np.float32],
        columns: Mapping[str, Column] | None = None,
        top: int | None = None,
    ) -> dict[str, Column]:
        """The same, from what ``score`` gave. The risk of an unreadable record is set to 1."""
        learned, cutoff = self.description["learned"], self.description["cutoff"]
        abstain = ~(coded.readable & learned)
        risk[abstain] = 1
        if cutoff is not None:
            abstain |= coded.flagged | (risk > np.float32(cutoff))
        if self.outcome_columns:
            if top is not None:
                self.require_labels("top")
            numbers = dict(zip(self.outcome_columns, self.shown(probabilities).T, strict=True))
            flags = {**coded.flags, "no_input": ~coded.usable}
            return {**numbers, "abstain": abstain, "flags": _joined_flags(flags)}
        given, retired = self.given(coded, probabilities), self._retired_flags(coded, probabilities)
        abstain |= np.any([*retired.values()], axis=0)  # a person must choose what replaces it
        flags = {**coded.flags, "no_input": ~coded.usable, **retired}
        if columns is not None and self.description["schema"]["cues"]:
            flags |= absent_flags(self, columns, probabilities, given)
        return {
            **self._probabilities(coded, probabilities, top),
            "labels": _joined(self.labels, given),
            **self._differential(coded, probabilities),
            **({} if columns is None else self._sure(coded, columns, probabilities)),
            "risk": risk,
            "abstain": abstain,
            "flags": _joined_flags(flags),
        }

    def flagged(self, coded: Coded, probabilities: NDArray[np.float32]) -> NDArray[np.bool_]:
        """The records that go to a person under any certificate."""
        retired = np.any([*self._retired_flags(coded, probabilities).values()], axis=0)
        return coded.flagged | retired | (not self.description["learned"])

    def affirmed(
        self, columns: Mapping[str, Column], assigned: NDArray[np.bool_]
    ) -> NDArray[np.bool_]:
        """The assigned labels, less those that rest on denied, family or hypothetical mentions."""
        if not self.description["schema"]["cues"]:
            return assigned
        return affirmed_labels(self, columns, assigned)

    def _retired_flags(
        self, coded: Coded, probabilities: NDArray[np.float32]
    ) -> dict[str, NDArray[np.bool_]]:
        if not self.retired.any():
            return {}
        lost = self.decision.assigned(probabilities, self.thresholds) & coded.usable[:, None]
        places = np.flatnonzero(self.retired & lost.any(axis=0))
        return {f"retired:{self.labels[place]}": lost[:, place] for place in places}

    def _probabilities(
        self, coded: Coded, probabilities: NDArray[np.float32], top: int | None
    ) -> dict[str, Column]:
        """A column for each label, or the ``top`` likeliest. A record with no input has none."""
        if top is None:
            return {f"p_{label}": probabilities[:, i] for i, label in enumerate(self.labels)}
        if not isinstance(top, int | np.integer) or top < 1:
            raise UserError(f"top is {top!r}; it is a number of labels, from 1")
        offered, names, values = np.flatnonzero(~self.retired), [], []
        for row, usable in zip(probabilities, coded.usable, strict=True):
            least = np.sort(row[offered])[-top:].min(initial=1)  # far quicker than ranking them all
            places = offered[row[offered] >= least]
            places = places[np.argsort(-row[places], kind="stable")[: top * usable]]
            names.append("|".join(self.labels[place] for place in places))
            values.append("|".join(f"{p:.6g}" for p in row[places]))
        return {"ranking": np.array(names, object), "ranking_p": np.array(values, object)}

    def _sure(
        self, coded: Coded, columns: Mapping[str, Column], probabilities: NDArray[np.float32]
    ) -> dict[str, Column]:
        """The labels that a certificate of precision calls sure. A flagged record has none."""
        sure, most = self.description["sure"], self.description["most_sure"]
        certified = certified_gaps(self.description)
        covered = [rows for engine, rows in self._readings(coded) if engine.gaps == certified]
        if sure is None or most is None or (self.chosen and not covered):
            return {}
        eligible = np.any(covered, axis=0) & ~self.flagged(coded, probabilities)
        offered = self.affirmed(columns, self.given(coded, probabilities) & eligible[:, None])
        return {"sure": _joined(self.labels, sure_labels(probabilities, offered, sure, most))}

    def _differential(self, coded: Coded, probabilities: NDArray[np.float32]) -> dict[str, Column]:
        """Each record's short list of diagnoses. A record that gets no label gets no list."""
        if not isinstance(self.decision, OneDiagnosis):
            return {}
        order, lengths = differentials(probabilities, self.description["coverage"])
        lengths *= self.given(coded, probabilities).any(axis=1)
        names = np.array(self.labels, object)
        lists = ["|".join(names[own[:length]]) for own, length in zip(order, lengths, strict=True)]
        return {"differential": np.array(lists, object)}


def _joined_flags(flags: Mapping[str, NDArray[np.bool_]]) -> Column:
    return _joined(list(flags), np.stack(list(flags.values()), axis=1))


def _joined(names: Sequence[str], chosen: NDArray[np.bool_]) -> Column:
    """Each row's chosen names joined by ``|``, built once for each distinct choice."""
    packed = np.packbits(chosen, axis=1)
    width = packed.shape[1]
    keys = np.ascontiguousarray(packed).view(np.uint8 if width == 1 else f"V{width}").ravel()
    _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    texts = ["|".join(names[i] for i in np.flatnonzero(chosen[row]).tolist()) for row in first]
    return np.array(texts, object)[index]
