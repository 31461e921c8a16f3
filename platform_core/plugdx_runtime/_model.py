"""A model folder, opened."""

import json
import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from ._consultation import Consultation
from ._engine import Engine
from ._entries import Record
from ._evidence import Span, evidence
from ._manifest import GRAPH, read_manifest
from ._session import Device, open_session
from ._synthetic import probe_feed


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
        self.folder = folder
        self.manifest = read_manifest(folder)
        vocabularies = {
            text["name"]: json.loads((folder / text["vocabulary"]).read_bytes())
            for text in self.manifest["texts"]
        }
        self._engine = Engine(self.manifest, vocabularies, lambda *given: session.run(*given))
        probe = partial(probe_feed, self._engine.coder)
        session, self.provider = open_session(folder / GRAPH, device, threads, probe)
        self.labels: list[str] = self._engine.labels

    def predict(
        self, records: Iterable[Record], *, strict: bool = False, top: int | None = None
    ) -> list[dict[str, Any]]:
        """One dict for each record: the id, ``p_<label>``, labels, risk, abstain and flags.

        Args:
            records: Dicts of raw answers or text, by question.
            strict: Whether a key that the model does not know is an error, or only a warning.
            top: Give this many likeliest labels as ``ranking`` and ``ranking_p``, in place of the
                ``p_`` columns.

        >>> plugdx_runtime.load("fever").predict([{"rdt": "pos", "cough": "no"}])[0]["labels"]
        'dx_malaria'
        """
        return self._engine.predict(records, strict, top)

    def consult(self) -> Consultation:
        """Start a consultation with no answers.

        >>> plugdx_runtime.load("fever").consult().answers
        {}
        """
        return Consultation(self._engine)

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


def engine_of(model: Model) -> Engine:
    return model._engine
