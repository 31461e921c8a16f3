import random

import numpy as np
import pytest

import plugdx
import plugdx_runtime


@pytest.fixture(scope="module")
def coder(deeptag_model):
    return plugdx_runtime.load(deeptag_model.folder)


def without(note, spans):
    gone = {place for start, end in spans for place in range(start, end)}
    return "".join(" " if place in gone else letter for place, letter in enumerate(note))


def test_removing_evidence_lowers_a_code_more_than_removing_random_spans(coder, make_notes):
    chance, falls = random.Random(0), []
    for note in make_notes(40, seed=3).text:
        for label, spans in coder.evidence({"text": note}).items():
            given = [(span["start"], span["end"]) for span in spans]
            drawn = [(at := chance.randint(0, len(note) - b + a), at + b - a) for a, b in given]
            notes = [{"text": without(note, cuts)} for cuts in ([], given, drawn)]
            whole, *rest = (row[f"p_{label}"] for row in coder.predict(notes))
            falls.append(whole - np.array(rest))
    given, drawn = np.mean(falls, axis=0)
    assert len(falls) > 30 and given > 0.7 and given > drawn + 0.2


def test_spans_point_into_the_note_as_it_was_written(coder):
    note = "  İİ 🙂 Seen today.\r\nThere is otitis with FIE\u0300VRE. There is femoral fracture."
    found = coder.evidence({"Text": note})
    assert list(found) == coder.predict([{"text": note}])[0]["labels"].split("|")
    assert "otitis" in found["otitis"][0]["text"]
    for span in (span for spans in found.values() for span in spans):
        assert (span["column"], span["text"]) == ("text", note[span["start"] : span["end"]])


def test_a_repeated_finding_is_found_both_times_and_a_negated_one_is_not(coder):
    note = "There is lobar pneumonia. No pleural effusion. There is lobar pneumonia."
    found = coder.evidence({"text": note})
    assert list(found) == ["pneumonia"]
    assert sum("lobar" in span["text"] for span in found["pneumonia"]) == 2


def test_evidence_is_found_among_very_many_words(coder):
    words = [f"w{number}" for number in range(400)]
    note = " ".join([*words[:200], ". There is femoral fracture.", *words[200:]])
    assert "femoral" in coder.evidence({"text": note})["fracture"][0]["text"]


def test_a_span_comes_with_its_whole_statement_and_context(literal_coder):
    note = "CT shows no sign of pleural effusion, so far. Mother had otitis with fièvre. Stable."
    found = plugdx_runtime.load(literal_coder.folder).evidence({"text": note})
    assert {label: (s["context"], s["statement"]["text"]) for label, (s, *_) in found.items()} == {
        "effusion": ("denied", "CT shows no sign of pleural effusion, so far."),
        "otitis": ("family", "Mother had otitis with fièvre."),
    }
    statement = found["otitis"][0]["statement"]
    assert note[statement["start"] : statement["end"]] == statement["text"]


@pytest.mark.parametrize("stop", [".", ""])
def test_ten_times_the_words_are_read_again_at_most_twelve_times_as_much(coder, monkeypatch, stop):
    code, read = coder._engine.code, []

    def counting(columns, size):
        read[-1] += sum(len(note.split()) for note in columns["text"])
        return code(columns, size)

    monkeypatch.setattr(coder._engine, "code", counting)
    for count in (40, 400):
        read.append(0)
        parts = (
            f"There is femoral fracture at level w{i} or x{i} today{stop}" for i in range(count)
        )
        assert coder.evidence({"text": " ".join(parts)})["fracture"]
    assert read[1] <= 12 * read[0]


def test_with_too_many_words_to_try_they_are_tried_in_runs(coder, monkeypatch):
    monkeypatch.setattr("plugdx_runtime._evidence._TRIALS", 3)
    spans = coder.evidence({"text": "On review today femoral fracture seen with stable appetite"})
    assert [span["text"] for span in spans["fracture"]] == ["femoral fracture seen"]


def test_an_empty_note_has_no_spans(coder):
    assert not any(coder.evidence({"text": ""}).values())


def test_each_span_names_its_field(make_notes, tmp_path):
    notes = make_notes(200).rename(columns={"text": "assessment"}).assign(history="Seen today.")
    notes.to_csv(tmp_path / "train.csv", index=False)
    data = {"type": "notes", "train": str(tmp_path / "train.csv")}
    data["text"] = ["history", "assessment"]
    plugdx.train({"pipeline": "deeptag", "data": data, "encoder": "terms"}, tmp_path / "model")
    record = {"history": "There is femoral fracture.", "assessment": "There is pleural effusion."}
    found = plugdx_runtime.load(tmp_path / "model").evidence(record)
    fields = {label: spans[0]["column"] for label, spans in found.items()}
    assert fields == {"effusion": "assessment", "fracture": "history"}


def test_a_model_that_reads_no_notes_says_so(modn_model):
    with pytest.raises(plugdx.UserError, match="reads no notes"):
        plugdx_runtime.load(modn_model.folder).evidence({"temp": 39})
