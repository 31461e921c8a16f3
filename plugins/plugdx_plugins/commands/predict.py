"""The command ``plugdx predict``."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from plugdx.commands import Arguments, Command, Parser

from . import _flags

if TYPE_CHECKING:
    from pandas import DataFrame


class Predict(Command):
    """Write a model's predictions for a file."""

    def add_arguments(self, parser: Parser) -> None:
        parser.add_model()
        parser.add_data("the records to predict")
        parser.add_out("FILE", "CSV, Excel, Parquet or JSON Lines, by its extension")
        _flags.add_gaps(parser, "informative, or ignored for a saved consultation")
        parser.add_argument(
            "--device", choices=["cpu", "gpu", "auto"], default="cpu", help="default: cpu"
        )
        parser.add_argument(
            "--evidence",
            action="store_true",
            help="add the spans of text behind each label, as JSON",
        )
        parser.add_argument(
            "--top",
            metavar="K",
            type=int,
            help="give the K likeliest labels, not a column for each",
        )
        parser.add_argument(
            "--identify", action="store_true", help="add the model's name, version and fingerprint"
        )
        parser.add_argument(
            "--queue",
            metavar="FILE",
            type=Path,
            help="also write the records that need review, riskiest first",
        )
        _flags.add_skip_sure(parser)

    def run(self, arguments: Arguments) -> None:
        from plugdx.data import write_table
        from plugdx.models import open_model

        from .review.overwriting import refuse_to_overwrite
        from .review.queue import Queue

        _flags.check_distinct(arguments.data, arguments.out, arguments.queue)
        refuse_to_overwrite(arguments.out)
        model = open_model(arguments.load_model(arguments.device)).reading_gaps(arguments.gaps)
        if arguments.device != "cpu":
            print(f"Running on {model.runtime.provider}", file=sys.stderr)
        counts = Counter[str]()
        queue = arguments.queue and Queue(model, arguments.queue, arguments.skip_sure)

        def frames() -> Iterator["DataFrame"]:
            reading = arguments.reading
            blocks = model.stream(arguments.data, reading, arguments.evidence, arguments.top)
            for _, frame in queue.filled_from(blocks) if queue else blocks:
                flagged, abstained = (frame["flags"] != "").sum(), frame["abstain"].sum()
                counts.update(records=len(frame), flagged=int(flagged), abstained=int(abstained))
                yield model.identified(frame) if arguments.identify else frame

        write_table(frames(), arguments.out)
        print(
            f"Wrote {counts['records']} predictions to {arguments.out}: "
            f"{counts['abstained']} abstained, {counts['flagged']} flagged."
        )
        if queue:
            print(queue.summary())
