"""What a preview or an approval is about, the plans that a form describes, and how they are shown."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from engram.app.archive import restorations
from engram.app.editing import MOST_COMPARED, add_edit_hints, as_rename, as_settled, closest
from engram.app.move import move_for
from engram.app.review import ProposalPart, branch_question
from engram.app.save import propose
from engram.app.take_control import ImportRow, rows_of, start_after
from engram.app.undo import undoing
from engram.approval.change import MemoryChange, Question
from engram.approval.decision import plans_digest, preview_only, target_branch
from engram.approval.plan import Plan
from engram.approval.preview import HINT_WORDS, content_lines, is_new_memory, item_lines, visible
from engram.approval.queue import Proposal
from engram.approval.requests import Archival, Candidate, Change, Request, Rewrite, is_move
from engram.errors import EngramError, UsageError
from engram.index.database import Entry
from engram.index.library import Library
from engram.panel.editing import fields_of, revised
from engram.panel.rendering import Form, MarkedLine, digest, marked_lines, render
from engram.panel.waiting import NoLongerWaits, Waiting, find_waiting
from engram.stores.session import Session, save_targets
from engram.stores.store import Store

MOST_FILES = 500
_NUMBERING = re.compile(r"^candidate \d+(?:, [A-Z_]+)?, |^candidate \d+ ")


class Subject(NamedTuple):
    title: str
    stores: list[Store]
    requests: Sequence[Request]
    proposal: Proposal | None = None
    part: ProposalPart | None = None
    is_summarised: bool = False
    """Too long to show as diffs, which its parts do."""

    @property
    def version(self) -> str:
        return digest(self.requests)

    @property
    def memory(self) -> str:
        """Of a hand edit of one file: what to edit instead, should that be committed meanwhile."""
        first = self.requests[0]
        if self.proposal or len(self.requests) > 1 or not isinstance(first, Rewrite) or not first.changes:
            return ""
        return f"{self.stores[0].scope}:{first.changes[0].path}"

    def is_as_seen(self, form: Form) -> bool:
        """If not, what was typed would overwrite a change that nobody has seen."""
        return not form["version"] or self.version in (form["version"], form["accepted"])


def of_waiting(waiting: Waiting) -> Subject:
    if not waiting.requests:
        raise EngramError(waiting.detail or "this is a conflict. Choose a side instead.")
    title = "Edit, then approve"
    return Subject(title, [waiting.store], waiting.requests, waiting.proposal, waiting.part, waiting.is_summarised)


def _waiting(session: Session, form: Form) -> Subject:
    try:
        return of_waiting(find_waiting(session, form["id"]))
    except NoLongerWaits:
        if not form["memory"]:
            raise
        return _edit(session, Form(id=form["memory"]))


def _new(session: Session, form: Form) -> Subject:
    scope = form.one_of("scope", "", "workspace", "global", "both")
    return Subject("New memory", save_targets(session, scope), [Candidate("", "")])


def _edit(session: Session, form: Form) -> Subject:
    entry = Library(session).require(form["id"])
    store = entry.layer.store_of(entry.memory.path)
    text = store.committed_text(entry.memory.path)
    request = Rewrite("edit", entry.memory.id, [Change(entry.memory.path, text, text)])
    return Subject(f"Edit {entry.memory.id}", [store], [request])


def _archive(session: Session, form: Form) -> Subject:
    entry = Library(session).require(form["id"])
    return Subject(f"Archive {entry.memory.id}", [entry.store], [Archival(entry.memory.path, "")])


def _restore(session: Session, form: Form) -> Subject:
    store, requests = restorations(session, [form["id"]], form["scope"]).popitem()
    return Subject(f"Restore {requests[0].subject}", [store], requests)


def _undo(session: Session, form: Form) -> Subject:
    store, request = undoing(session, form["id"], form["scope"])
    return Subject(f"Undo {form['id'][:8]}", [store], [request])


_FINDERS: dict[str, Callable[[Session, Form], Subject]] = {
    "waiting": _waiting,
    "new": _new,
    "edit": _edit,
    "archive": _archive,
    "restore": _restore,
    "undo": _undo,
}


def find_subject(session: Session, form: Form) -> Subject:
    about = form.one_of("about", *_FINDERS)
    return _FINDERS[about](session, form)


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


class ShownChange(NamedTuple):
    item: MemoryChange
    lines: list[MarkedLine]
    stored: list[str]
    """The same change, as its files will be."""
    nearby: Sequence[Entry]


class Preview(NamedTuple):
    html: str
    items: dict[int, MemoryChange]
    """For the first store, by position in the editor. Empty when the plan is refused."""


def _file_count(request: Request) -> int:
    if isinstance(request, Rewrite):
        return len(request.changes)
    return 1


def _check_size(subject: Subject) -> None:
    files = sum(map(_file_count, subject.requests))
    if files > MOST_FILES and not subject.is_summarised:
        raise EngramError(
            f"this changes {files:,} files, and the panel shows at most {MOST_FILES} at once. "
            "Use `engram review` or `engram undo` in a terminal."
        )


def _plans(session: Session, subject: Subject, requests: list[Request]) -> list[Plan]:
    plans = [outcome.plan for outcome in propose(session, subject.stores, requests, preview_only)]
    for plan in plans:
        add_edit_hints(session, plan)
    return plans


def _as_typed(session: Session, subject: Subject, requests: list[Request]) -> list[Request]:
    """Only of a file that was edited here. A hand edit is approved as it stands."""
    if len(subject.requests) > 1 or requests == list(subject.requests):
        return requests
    store = subject.stores[0]
    return [as_settled(session, store, as_rename(session, store, requests[0]))]


def _with_move(session: Session, subject: Subject, kept: dict[int, Request]) -> dict[int, Request]:
    """The text of a memory that is left out stays in its source."""
    moves = [position for position, request in kept.items() if is_move(request)]
    if not moves or not subject.proposal or len(kept) == len(subject.requests):
        return kept
    others = {position: request for position, request in kept.items() if position not in moves}
    if not others:
        raise UsageError("every memory is left out, so no text moves. Keep one, or reject the whole.")
    remade = move_for(session, subject.proposal, [subject.requests[position] for position in others])
    return others | dict(zip(moves, remade, strict=False))


def as_filled_in(session: Session, subject: Subject, form: Form) -> Answered:
    """A refusal's position is that in the editor."""
    _check_size(subject)
    if not subject.is_as_seen(form):
        raise EngramError("this was changed elsewhere after you opened it. Look at it as it now is, in the preview.")
    kept = _with_move(session, subject, revised(subject.requests, form))
    requests = _as_typed(session, subject, list(kept.values()))
    try:
        return answered(requests, form, partial(_plans, session, subject))
    except EngramError as error:
        if error.position is not None:
            error.position = list(kept)[error.position]
        raise


def _shown(session: Session, plan: Plan) -> list[ShownChange]:
    library = Library.around(session, plan.store)
    shown = []
    for item in plan.items:
        nearby = []
        if len(plan.items) <= MOST_COMPARED:
            nearby = closest(library, item)
        lines = [line.text for line in content_lines(item)]
        if is_new_memory(item):
            lines = [f"+{line}" for line in lines]
        shown.append(ShownChange(item, marked_lines(lines), list(map(visible, item_lines(item))), nearby))
    return shown


def _diffs(session: Session, plan: Plan) -> str:
    return render("diffs", store=plan.store, items=_shown(session, plan), hint_words=HINT_WORDS)


def _summary(session: Session, plan: Plan) -> str:
    by_source: dict[str, list[ImportRow]] = {}
    for row in rows_of(session, plan):
        by_source.setdefault(row.source, []).append(row)
    return render("summary", by_source=by_source, start=start_after(session, plan), hint_words=HINT_WORDS)


def _field_name(subject: Subject, fault: EngramError) -> str:
    names = [field.name for field in fields_of(subject.requests[fault.position or 0])]
    if fault.field in names:
        return f"{fault.position}.{fault.field}"
    if names:
        return f"{fault.position}.{names[0]}"
    return ""


def preview_of(session: Session, subject: Subject, form: Form) -> Preview:
    """The diffs, with the digest that approves them; or why there are none."""
    if not subject.is_as_seen(form):
        texts = [fields[0].value for fields in map(fields_of, subject.requests[:MOST_COMPARED]) if fields]
        return Preview(render("changed", subject=subject, texts=texts), {})
    try:
        _, plans, asked = as_filled_in(session, subject, form)
    except EngramError as error:
        if error.position is None or not form["about"]:
            return Preview(render("refusal", error=error), {})
        cause = _NUMBERING.sub("", str(error))  # the editor shows it beside its field
        name = _field_name(subject, error)
        return Preview(render("fault", fault=error, cause=cause, name=name, count=len(subject.requests)), {})
    show = _summary if subject.is_summarised else _diffs
    html = render(
        "plan",
        bodies=[show(session, plan) for plan in plans],
        branches=[target_branch(plan.store) for plan in plans if plan.store.prefix],
        other_branch=branch_question(session, subject.proposal) if subject.proposal else "",
        asked=asked,
        form=form,
        digest=plans_digest(plans),
    )
    return Preview(html, dict(zip(revised(subject.requests, form), plans[0].items, strict=False)))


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
