"""The open questions of a plan as lists to choose from, and the requests as the choices leave them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from engram.approval.plan import Plan
from engram.approval.questions import Question
from engram.approval.requests import Request
from engram.panel.calls import Form, digest


class Asked(NamedTuple):
    name: str
    """Of its field. It follows from the question, so a choice never passes to another one."""
    text: str
    choices: list[tuple[str, str]]
    chosen: str


class Answered(NamedTuple):
    requests: list[Request]
    plans: list[Plan]
    asked: list[Asked]


def answered(requests: Sequence[Request], form: Form, plan: Callable[[list[Request]], list[Plan]]) -> Answered:
    """An answer may lead to another question, so the plans are made again until the form answers no more."""
    current = list(requests)
    asked: dict[str, Asked] = {}
    while True:
        plans = plan(current)
        before = list(current)
        for position, question in _questions(plans).items():
            name = f"answer.{digest(position, question.text)}"
            if name in asked:
                continue
            answers = {digest(answer.label): answer for answer in question.answers}
            choices = [(value, answer.label) for value, answer in answers.items()]
            asked[name] = Asked(name, question.text, choices, form[name])
            if form[name] in answers:
                current[position] = answers[form[name]].request
        if current == before:
            return Answered(current, plans, list(asked.values()))


def _questions(plans: list[Plan]) -> dict[int, Question]:
    questions = {}
    for plan in plans:
        for position, item in enumerate(plan.items):
            if item.question:
                questions[position] = item.question
    return questions
