"""Plain tables for the terminal."""

from collections.abc import Iterable, Mapping, Sequence

from plugdx_runtime.internal import Keys


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. A number has three decimals, and None is a dash.

    Args:
        header: The title of each column.
        rows: A value for each column.

    >>> plugdx.commands.print_table(["site", "AUROC"], [["north", 0.9], ["south", None]])
    site   AUROC
    north  0.900
    south  -
    """
    lines = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def print_scores(manifest: Keys, scores: Mapping[str, Keys], corner: str = "") -> None:
    """Print a row for each set of records, with the main scores of a model's outcome.

    Args:
        manifest: The model's.
        scores: The scores of each set, by its name.
        corner: The title of the column of names.

    >>> manifest = plugdx.load("fever").manifest
    >>> plugdx.commands.print_scores(manifest, manifest["scores"])  # doctest: +ELLIPSIS
              records ...
    held out ...
    """
    from .._records.outcomes import outcome_of
    from .._records.schema import Schema

    headings = outcome_of(Schema.model_validate(manifest["schema"])).shown("summary")
    shown = {"records": "records", **{key: each.title for key, each in headings.items()}}
    rows = [[name.replace("_", " "), *map(values.get, shown)] for name, values in scores.items()]
    if rows:
        print_table([corner, *shown.values()], rows)


def _cell(value: object) -> str:
    return "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
