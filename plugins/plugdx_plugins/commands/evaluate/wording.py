"""What the report calls questions, answers and labels, and which labels it has room for."""

import re

from plugdx.data import Question

MOST_LABELS = 50


def question_name(question: Question) -> str:
    return f"{question.wording or question.name}{f' ({question.unit})' if question.unit else ''}"


def answer_name(question: Question, coded: float) -> str:
    """An answer as the graph takes it, in the form's words."""
    answer = f"{coded:g}" if question.is_number else question.categories[int(coded)]
    return question.worded(answer) or re.sub(r"^(-?\d+)\.0$", r"\1", answer)
