"""A consultation, and the choice of its questions."""
