"""A model that is sure of one code a note at most, and synthetic notes for it to leave open."""

import shutil
from contextlib import contextmanager

import pandas as pd
import pytest

from plugdx._model.folder import write_manifest
from plugdx._model.model import open_model
from plugdx._workflows.review.code_search import CodeSearch
from plugdx._workflows.review.file import reviewing
from plugdx._workflows.review.session import Session


@pytest.fixture(scope="session")
def coder(deeptag_model, tmp_path_factory):
    folder = shutil.copytree(deeptag_model.folder, tmp_path_factory.mktemp("review") / "coder")
    write_manifest(folder, {**deeptag_model.manifest, "sure": 0.5, "most_sure": 1})
    return open_model(folder)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "reviewed.csv"


@pytest.fixture
def reviewed(out):
    """``reviewed()``: the file as it is now."""
    return lambda: pd.read_csv(out, dtype=str, na_filter=False).set_index("id")


@pytest.fixture
def review(coder, out):
    """``with review(notes) as session``"""

    @contextmanager
    def opened(notes, audit=0, codes=None):
        with reviewing(out, coder) as file:
            search = CodeSearch(coder.schema, codes)
            yield Session(coder, coder.read(notes, {}), file, search, audit)

    return opened
