"""Answers to questions: their coding, their rules and branching, and the layout of forms."""
