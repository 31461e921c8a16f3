"""A model that is sure of one code a note at most, and synthetic notes for it to leave open."""

import shutil
from contextlib import contextmanager

import pandas as pd
import pytest

from plugdx._model.folder import write_manifest
from plugdx.models import open_model
from plugdx_plugins.commands.review.code_search import CodeSearch
from plugdx_plugins.commands.review.day import Day
from plugdx_plugins.commands.review.decisions import Decisions
from plugdx_plugins.commands.review.file import reviewing
from plugdx_plugins.commands.review.order import screen
from plugdx_plugins.commands.review.results import Results
from plugdx_plugins.commands.review.session import Session
from plugdx_plugins.commands.review.skipping import Skipping

PRECISION = {
    "promise": "precision",
    "statement": "At least 90% of the labels marked as sure are right.",
    "cutoff": None,
    "gaps": "informative",
    "consultations": False,
}


@pytest.fixture(scope="session")
def changed_coder(deeptag_model, tmp_path_factory):
    """``changed_coder(key=value)``: the shared model of notes with other keys in its manifest."""

    def changed(**keys):
        folder = shutil.copytree(deeptag_model.folder, tmp_path_factory.mktemp("review") / "coder")
        write_manifest(folder, {**deeptag_model.manifest, **keys})
        return open_model(folder)

    return changed


@pytest.fixture(scope="session")
def coder(changed_coder):
    return changed_coder(sure=0.5, most_sure=1, certificate=PRECISION)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "reviewed.csv"


@pytest.fixture
def reviewed(out):
    """``reviewed()``: the file as it is now. ``reviewed("final.csv")`` is the one beside it."""

    def read(name=out.name):
        return pd.read_csv(out.with_name(name), dtype=str, na_filter=False).set_index("id")

    return read


@pytest.fixture
def review(coder, out):
    """``with review(notes) as session``. The files are written at its end, as the command does."""

    @contextmanager
    def opened(notes, audit=0, codes=None, skip_sure=False, model=coder):
        with reviewing(out, model) as file:
            day, skipping = Day(model.read(notes, {}), file), Skipping(model, skip_sure)
            results = Results(day, out.with_name("final.csv"))
            screen(model, day, skipping)
            yield Session(model, day, results, CodeSearch(model.schema, codes), skipping, audit)
            results.write()

    return opened


@pytest.fixture(scope="session")
def finish():
    """``finish(session, note)`` accepts the model's codes, or else those in ``accepted``."""

    def finished(session, note, accepted=None, coder="Ana"):
        given = [x["label"] for x in note["suggestions"] if x["assigned"]]
        accepted = given if accepted is None else accepted
        decisions = Decisions(accepted=accepted, rejected={*given} - {*accepted}, finished=True)
        return session.decide(coder, note["key"], note["version"], decisions)

    return finished
