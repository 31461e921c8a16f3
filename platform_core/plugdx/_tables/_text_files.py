"""A folder of .txt files, as a table with each file's name and content."""

from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np

from plugdx_runtime import UserError

from ._arrays import from_cells
from ._block import Block
from ._lines import read_lines
from ._options import ReadOptions

_FILES = 500  # in one block


def read_blocks(path: Path, options: ReadOptions, expect: Collection[str]) -> Iterator[Block]:
    """The two columns are ``id`` and ``text``, unless ``columns`` names them."""
    visible = (file for file in path.iterdir() if not file.name.startswith("."))
    files = sorted(file for file in visible if file.suffix.lower() == ".txt" and file.is_file())
    if not files:
        raise UserError(f"{path} is not a file, nor a folder of .txt files. Check the path.")
    for start in range(0, len(files), _FILES):
        some = files[start : start + _FILES]
        notes = ("".join(read_lines(file, options.encoding)) for file in some)
        arrays = [from_cells(file.stem for file in some), from_cells(notes)]
        yield Block(options.columns or ["id", "text"], arrays, np.array([f.name for f in some]))
