"""The page calls the same labels sure as Python does."""

import numpy as np
import pytest

import plugdx
from plugdx_runtime._certificate import sure_labels


@pytest.fixture(scope="module")
def tab(new_tab, deeptag_model, make_notes, export, serving, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sure")
    model = plugdx.certify(deeptag_model, make_notes(200, seed=2), folder / "model", precision=0.9)
    with serving(export(model.folder, folder / "site")) as address:
        yield new_tab(service_workers="block").open(address)


def test_the_page_chooses_the_sure_labels_of_python(tab):
    chance = np.random.default_rng(0)
    probabilities = chance.random((200, 8)).round(1).astype(np.float32)
    assigned = chance.random((200, 8)) < 0.8
    script = """
        const { sureLabels } = await load("sure");
        return given.map(([p, assigned]) => sureLabels({ sure: 0.7, most_sure: 2 }, p, assigned));
    """
    found = tab.run(script, list(zip(probabilities.tolist(), assigned.tolist(), strict=True)))
    expected = sure_labels(probabilities, assigned, 0.7, 2)
    assert list(map(sorted, found)) == [np.flatnonzero(row).tolist() for row in expected]
