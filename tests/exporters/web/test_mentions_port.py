"""The page marks mentions as Python does."""

import random

import pytest

from plugdx_runtime._mentions import Marker, builtin_cues


@pytest.fixture(scope="module")
def tab(new_tab, deeptag_model, export, serving, tmp_path_factory):
    with serving(export(deeptag_model.folder, tmp_path_factory.mktemp("site") / "site")) as address:
        yield new_tab(service_workers="block").open(address)


def test_the_page_gives_each_token_the_context_and_statement_of_python(tab):
    chance, cues = random.Random(0), builtin_cues()
    others = ["fever", "Tos", "doesn’t", "DESCARTO", "😀", "39.5", "constructor", *".,,:;()-\n\n"]

    def part():
        words = chance.choice(list(cues.values())) if chance.random() < 0.3 else others
        return chance.choice(words) + chance.choice(["", " ", " ", " "])

    notes = ["".join(part() for _ in range(chance.randrange(60))) for _ in range(300)]
    script = """
        const marker = new (await load("mentions")).Marker(given.cues);
        return given.notes.map((note) => marker.mark(note));
    """
    marker = Marker(cues)
    for note, found in zip(notes, tab.run(script, {"cues": cues, "notes": notes}), strict=True):
        for field in ("tokens", "contexts", "statements"):
            assert found[field] == getattr(marker.mark(note), field), note
