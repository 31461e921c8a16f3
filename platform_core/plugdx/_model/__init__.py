"""A stored model: its folder, and predictions for tables."""
