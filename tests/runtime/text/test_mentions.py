import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plugdx_runtime._text.mentions import ROLES, Marker, builtin_cues
from plugdx_runtime._text.tokens import normal, tokens

MARKER = Marker(builtin_cues())
# Each finding is written as [words:the first letter of its context].
STATEMENTS = """
[HIV:d] negative.
[HIV:a] serology was positive.
She denies [fever:d], abdominal [pain:d], nausea and [vomiting:d].
No [cough:d] but a high [fever:a].
No [rash:d]. [Fever:a] of 39.5 without [rigors:d].
She doesn’t have [asthma:d].
[Hepatitis:d] B and [syphilis:d] were ruled out.
[HIV:d], [HBV:d] and [HCV:d] serologies were negative.
Known [diabetes:a], [HIV:d] negative.
Denies [smoking:d], [HIV:a] positive.
[Fever:a], negative [malaria:d] smear.
Gram-negative [sepsis:a].
No change in her [angina:a].
An ulcer (no [bleeding:d]) and [gastritis:a].
No growth of E. coli or [Klebsiella:d].
[Fever:d]: no\\n[Cough:a]: yes
[Chest:a]: no [effusion:d]
No [fever:d]\\n[Diabetes:a] mellitus
The examination of the chest today showed no\\n[effusion:d] at all.
His mother had [diabetes:f] and his father [gout:f].
[Melanoma:f] in her sister.
Mother reports [fever:a] since Monday.
Family history:\\n- [gout:f]\\n- [stroke:f]\\n[Cough:a] today
No family history of [cancer:d].
History of [stroke:p], now admitted for [pneumonia:a].
A three-day history of [cough:a].
Return if you develop [hematuria:h] or [seizures:h].
[Embolism:h] cannot be ruled out.
Sin [soplos:d], [roces:d] ni [extratonos:d], con [edemas:a].
No [fiebre:d], sí [tos:a].
Serología de [VIH:d] negativa.
Se descarto [neumonía:d].
Linfoma no Hodgkin [folicular:a].
Madre con [diabetes:f].
Antecedentes de [ictus:p] que acude por [disnea:a].
Volver si aparece [fiebre:h].
"""


@pytest.mark.parametrize("written", STATEMENTS.strip().splitlines())
def test_a_finding_gets_the_context_that_a_reader_gives_it(written):
    finding = re.compile(r"\[(\w+):(\w)\]")
    marked = MARKER.mark(finding.sub(r"\1", written).replace("\\n", "\n"))
    expected = {normal(word): letter for word, letter in finding.findall(written)}
    assert {word: marked.contexts[marked.tokens.index(word)][0] for word in expected} == expected


def test_another_language_needs_only_its_cues():
    marker = Marker({"denied before": ["pas de"], "any end": ["mais"]})
    marked = marker.mark("Pas de fièvre mais toux, no pain")
    assert [t for t, c in zip(*marked[::3], strict=True) if c == "denied"] == ["fièvre"]


def test_every_builtin_cue_has_a_known_role():
    assert set(builtin_cues()) == set(ROLES)


@given(st.lists(st.sampled_from([*"no if mother negative a . , : ( ) İ".split(), " ", "\n"])))  # noqa: SIM905
def test_marks_line_up_with_the_tokens_that_a_model_reads(parts):
    note = normal("".join(parts))
    marked = MARKER.mark(note)
    assert marked.tokens == tokens(note)
    assert {len(field) for field in marked} == {len(marked.tokens)}
