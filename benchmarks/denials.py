"""How well the built-in English cues mark the findings of the NegEx sentences."""

import argparse
from pathlib import Path

import pandas as pd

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real data sets")
    frame = marked_findings(parser.parse_args().data)
    kinds = {
        "Denied": (frame.negation == "Negated", "denied"),
        "Affirmed": (frame.negation == "Affirmed", "denied"),
        "Affirmed, historical": (
            (frame.negation == "Affirmed") & (frame.temporality == "Historical"),
            "past",
        ),
        "Hypothetical": (frame.temporality == "Not particular", "hypothetical"),
    }
    print("| Findings | Count | Marked as | Share |\n|---|---|---|---|")
    for name, (rows, context) in kinds.items():
        share = (frame.context[rows] == context).mean()
        print(f"| {name} | {rows.sum()} | {context} | {share:.1%} |")


if __name__ == "__main__":
    main()
