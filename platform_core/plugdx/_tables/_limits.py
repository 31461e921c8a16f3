"""The largest table that is read. Each bound lies well above real use; see docs/files.md."""

CELL_CHARACTERS = 1_000_000
ROW_CHARACTERS = 8_000_000
COLUMNS = 20_000
WORKBOOK_BYTES = 1_000_000_000  # unpacked
WORKBOOK_TEXT_BYTES = 200_000_000  # the parts that are held in memory whole

# A file is read in blocks of a fixed size, whatever size of chunk the caller asks for.
BLOCK_ROWS = 20_000
BLOCK_CELLS = 2_000_000
BLOCK_CHARACTERS = 8_000_000


def block_rows(width: int) -> int:
    return min(BLOCK_ROWS, BLOCK_CELLS // max(width, 1))
