"""``review``: coders' decisions, from a page or a spreadsheet, as a training file."""
