"""Plain tables for the terminal."""

from collections.abc import Iterable, Mapping, Sequence

_SCORES = {
    "records": "records",
    "auroc": "mean AUROC",
    "micro_f1": "micro-F1",
    "macro_f1": "macro-F1",
    "exact_match": "exact match",
}
_FOR_ONE_DIAGNOSIS = {
    "records": "records",
    "top1": "top-1",
    "top3": "top-3",
    "log_loss": "log loss",
    "macro_f1": "macro-F1",
}


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def print_scores(scores: Mapping[str, Mapping[str, object]]) -> None:
    """One row for each named set of records."""
    shown = _FOR_ONE_DIAGNOSIS if any("top1" in values for values in scores.values()) else _SCORES
    rows = [[name.replace("_", " "), *map(values.get, shown)] for name, values in scores.items()]
    if rows:
        print_table(["", *shown.values()], rows)


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
