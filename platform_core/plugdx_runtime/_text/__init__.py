"""Notes: their words, mentions and phrases, and how they are coded for the graph."""
