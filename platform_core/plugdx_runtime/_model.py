"""A model folder, opened."""

import atexit
import json
import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ._coding import Coded
from ._consultation.consultation import Consultation, consulting
from ._engine import Engine
from ._entries import GRAPH, MANIFEST, Record
from ._errors import UserError
from ._evidence import Span, evidence
from ._gaps import Gaps
from ._habits import Habits
from ._manifest import extractor_graphs, read_manifest, small_graphs
from ._session import Device, open_session
from ._synthetic import Synthetic


def load(
    folder: str | os.PathLike[str], *, device: Device = "cpu", threads: int | None = None
) -> "Model":
    """Open a model.

    Args:
        folder: A model folder, or an ``onnx`` export.
        device: ``cpu``, ``gpu``, or ``auto`` for a GPU if one works.
        threads: By default, one for each core.

    >>> plugdx_runtime.load("fever").labels
    ['dx_malaria', 'dx_pneumonia']
    """
    return Model(Path(folder), device, threads)


class Model:
    """An exported model. Get one from :func:`load`."""

    def __init__(self, folder: Path, device: Device, threads: int | None) -> None:
        self.folder, self._opened = folder, (folder.resolve(), device, threads)
        self.manifest = read_manifest(folder)
        vocabularies = {
            text["name"]: json.loads((folder / text["vocabulary"]).read_bytes())
            for text in self.manifest["texts"]
        }
        graphs = {
            name: open_session(folder / name, "cpu", 1, dict)[0].run
            for name in small_graphs(self.manifest)
        }
        extractors = {
            name: open_session(folder / name, "cpu", threads, dict)[0].run
            for name in extractor_graphs(self.manifest)
        }
        self._engine = Engine(
            self.manifest, vocabularies, lambda *x: session.run(*x), graphs, extractors
        )
        probe = Synthetic(self._engine.coder).probe
        session, self.provider = open_session(folder / GRAPH, device, threads, probe)
        own = self._engine.outcome_columns
        self.labels: list[str] = [] if own else self._engine.labels
        """Empty for an outcome with columns of its own, such as an amount."""
        self.columns: list[str] = own or [f"p_{label}" for label in self.labels]
        """The columns of a prediction that hold its probabilities, or the outcome's numbers."""

    def __reduce__(self) -> tuple[object, ...]:
        """A copy or pickle holds the files themselves, so it outlives the folder."""
        folder, checksum = self._opened[0], self.manifest["checksum"]
        if not _holds(folder, checksum):
            raise UserError(f"{folder} has changed since this model was loaded; load it again")
        files = {name: (folder / name).read_bytes() for name in (MANIFEST, *self.manifest["files"])}
        return _restored, (files, checksum, *self._opened)

    def predict(
        self,
        records: Iterable[Record],
        *,
        strict: bool = False,
        gaps: Gaps | None = None,
        top: int | None = None,
    ) -> list[dict[str, Any]]:
        """One dict for each record: the id, ``p_<label>``, labels, risk, abstain and flags.

        Args:
            records: Dicts of raw answers or text, by question.
            strict: Whether a key that the model does not know is an error, or only a warning.
            gaps: ``informative`` for records gathered as those of training were, or ``ignored``
                if it says nothing that a question was asked. By default only saved consultations
                are read as ``ignored``, and a batch with other habits of testing is refused.
            top: Give this many likeliest labels as ``ranking`` and ``ranking_p``, in place of the
                ``p_`` columns.

        >>> plugdx_runtime.load("fever").predict([{"rdt": "pos", "cough": "no"}])[0]["labels"]
        'dx_malaria'
        """
        engine = self._engine.reading(gaps)

        def check(coded: Coded) -> None:
            (habits := Habits(engine)).add(coded)
            habits.check('gaps="{}"')
            engine.warn_if_uncovered(coded)

        return engine.predict(records, strict, top, check)

    def consult(self, gaps: Gaps | None = None) -> Consultation:
        """Start a consultation with no answers.

        Args:
            gaps: The reading of gaps, ``informative`` or ``ignored``. By default they are
                ignored, where the model can.

        >>> plugdx_runtime.load("fever").consult().answers
        {}
        """
        return Consultation(consulting(self._engine, gaps))

    def evidence(self, record: Record) -> dict[str, list[Span]]:
        """For each label assigned to a record, the spans of text that drove it, strongest first.

        A span has the keys ``column``, ``start``, ``end``, ``text`` and ``weight``; its
        ``context``, such as ``denied``; and its whole ``statement``, with offsets and text.

        Args:
            record: A dict of raw text, by column.

        >>> spans = plugdx_runtime.load("coder").evidence({"text": "There is femoral fracture."})
        >>> list(spans), spans["fracture"][0]["column"]
        (['fracture'], 'text')
        """
        return evidence(self._engine, record)


def _holds(folder: Path, checksum: str) -> bool:
    try:
        return read_manifest(folder)["checksum"] == checksum
    except UserError:
        return False


def _restored(
    files: dict[str, bytes], checksum: str, folder: Path, device: Device, threads: int | None
) -> Model:
    if not _holds(folder, checksum):
        folder = Path(tempfile.mkdtemp(prefix="plugdx-"), folder.name)
        atexit.register(shutil.rmtree, folder.parent, ignore_errors=True)
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    return Model(folder, device, threads)


def engine_of(model: Model) -> Engine:
    return model._engine
