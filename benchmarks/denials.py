"""How well the built-in English cues mark the findings of the NegEx sentences."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from _sections import run

from plugdx_runtime._text.mentions import Marker, builtin_cues


def marked_findings(data: Path) -> pd.DataFrame:
    """Each finding's labels, beside the context of its first mention in the sentence."""
    frame, marker = pd.read_csv(data / "negex" / "sentences.csv"), Marker(builtin_cues())
    contexts = []
    for condition, sentence in zip(frame.condition, frame.sentence, strict=True):
        marked, wanted = marker.mark(sentence), marker.mark(condition).tokens
        places = range(len(marked.tokens))
        found = [i for i in places if marked.tokens[i : i + len(wanted)] == wanted]
        found = found or [i for i in places if marked.ends[i] > sentence.lower().find(wanted[0])]
        contexts.append(marked.contexts[found[0]])
    return frame.assign(context=contexts)


def negex(data: Path, scratch: Path) -> Iterator[list[object]]:
    """The built-in cues on the findings of `negex`."""
    frame = marked_findings(data)
    kinds = {
        "Denied": (frame.negation == "Negated", "denied"),
        "Affirmed": (frame.negation == "Affirmed", "denied"),
        "Affirmed, historical": (
            (frame.negation == "Affirmed") & (frame.temporality == "Historical"),
            "past",
        ),
        "Hypothetical": (frame.temporality == "Not particular", "hypothetical"),
    }
    yield ["Findings", "Count", "Marked as", "Share"]
    for name, (rows, context) in kinds.items():
        yield [name, rows.sum(), context, f"{(frame.context[rows] == context).mean():.1%}"]


if __name__ == "__main__":
    run(negex)
