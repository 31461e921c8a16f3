"""The schema of a data set, and the records read by it."""
