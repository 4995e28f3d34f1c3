"""The editor: its fields, the requests that they describe, their preview, and approving exactly what was shown."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from markupsafe import Markup

from engram.app.editing import MOST_COMPARED, add_edit_hints, as_rename, as_settled, closest
from engram.app.move import move_for
from engram.app.review import PART_SIZE, branch_question, discard_hand_edits, offer_part
from engram.app.save import notices_of, propose, read_one
from engram.app.take_control import ImportRow, rows_of, start_after
from engram.approval.change import MemoryChange, Question
from engram.approval.decision import Decision, approve_shown, plans_digest, preview_only, target_branch
from engram.approval.gate import Outcome
from engram.approval.plan import Plan
from engram.approval.preview import HINT_WORDS, content_lines, is_new_memory, item_lines, visible
from engram.approval.queue import note_rejected
from engram.approval.requests import Action, Archival, Candidate, Request, Rewrite, is_move
from engram.errors import CannotCommit, EngramError, UsageError
from engram.index.database import Entry
from engram.index.library import Library
from engram.memory.fields import FIELDS, Field
from engram.memory.header import split_list
from engram.memory.model import FOLDERS
from engram.memory.points import points_of
from engram.memory.wording import content_of
from engram.panel.memories import found_by
from engram.panel.rendering import Form, PanelReply, digest, marked_lines, place, render, waiting_notice
from engram.panel.subjects import Subject, find_subject
from engram.related.compare import neighbours
from engram.stores.session import Session
from engram.stores.store import Store
from engram.text import counted, in_style_of, normalised

_TARGET_FIELDS = ("update", "was", "add_to", "replace")
_ACTIONS = ("update", "add_to", "replace")
_MOST_CLOSEST = 3
_MOST_FOUND = 8
_MOST_LETTERS = 90
Choices = dict[str, str]
"""Labels, by value."""

_USUAL = ("text", "target", "title", "type", "tags", "triggers", "applies_to", "always")
_WIDE = ("title", "description")
_MOST_FILES = 500
_NUMBERING = re.compile(r"^candidate \d+(?:, [A-Z_]+)?, |^candidate \d+ ")
_STALE = "Not approved: the text, its warnings or the branch changed after it was shown. Read it again."


def _target(*parts: str) -> str:
    return ":".join(quote(part, errors="replace") for part in parts if part)


def _target_of(candidate: Candidate) -> str:
    for action in _ACTIONS:
        name = getattr(candidate, action)
        if name:
            return _target(action, name, candidate.was)
    return ""


def _target_values(target: str) -> dict[str, str]:
    """The candidate's fields that a choice stands for."""
    action, _, rest = target.partition(":")
    name, _, was = rest.partition(":")
    values = dict.fromkeys(_TARGET_FIELDS, "")
    if action in _ACTIONS:
        values[action] = unquote(name)
        values["was"] = unquote(was)
    return values


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _changes_to(entry: Entry) -> Choices:
    name = entry.memory.id
    choices = {}
    for point in points_of(content_of(entry.memory)):
        shown = _one_line(point.full_text)[:_MOST_LETTERS]
        choices[_target("update", name, point.full_text)] = f"In place of “{shown}”"
    choices[_target("add_to", name)] = f"An addition to {name}"
    choices[_target("replace", name)] = f"A replacement of all of {name}"
    return choices


def _target_list(
    library: Library, candidate: Candidate, form: Form, position: int, item: MemoryChange | None
) -> Markup:
    """The choices of "Save as", by memory: the chosen one, then those that were sought, or else the most alike."""
    chosen = form.get(f"{position}.target", _target_of(candidate))
    sought = form[f"{position}.find"]
    if sought.strip():
        entries = library.fetch(found_by(library, "", sought)[:_MOST_FOUND])
    else:
        entries = [hint.entry for hint in item.hints] if item else []
        entries += neighbours(library, form.get(f"{position}.text", candidate.text))[:_MOST_CLOSEST]
    values = _target_values(chosen)
    name = values["update"] or values["add_to"] or values["replace"]
    current = library.find(name)
    if current:
        entries.insert(0, current)
    groups = {"": {"": "A new memory"}}
    for entry in entries:
        groups.setdefault(entry.memory.id, _changes_to(entry))
    if not any(chosen in choices for choices in groups.values()):
        groups[""][chosen] = f"A change to {name}, as the preview shows"
    return render("targets", name=f"{position}.target", groups=groups, chosen=chosen)


class Control(NamedTuple):
    name: str
    label: str
    value: str
    rows: int = 1
    choices: Mapping[str, str] = {}
    example: str = ""
    is_wide: bool = True
    is_folded: bool = False
    """It is seldom needed and empty, so it is shown on request."""


def _as_typed(text: str) -> str:
    """A text as a browser's field gives it back."""
    return normalised(text).replace("\r", "\n")


def _typed_value(candidate: Candidate, field: Field) -> str:
    values = candidate.items(field.name)
    if field.is_repeated:
        return "\n".join(values)
    if field.kind == "prose":
        return _as_typed("".join(values))
    return _one_line(", ".join(values))


def _read_value(name: str, typed: str) -> str | list[str]:
    if FIELDS[name].is_repeated:
        return [line.strip() for line in typed.split("\n") if line.strip()]
    if FIELDS[name].is_list:
        return split_list(typed)
    return typed.strip()


def _choices(field: Field, value: str) -> Choices:
    """A value that was spelt another way, such as `yes`, stays on offer."""
    if field.name == "type":
        choices = {"": "From the text"} | {kind: kind.capitalize() for kind in FOLDERS}
    elif field.kind == "switch":
        choices = {"": "Not set", "true": "Yes", "false": "No"}
    elif field.choices:
        choices = {"": "Not set"} | {choice: choice.capitalize() for choice in field.choices}
    else:
        return {}
    choices.setdefault(value, value)
    return choices


def _control(candidate: Candidate, name: str) -> Control:
    if name == "target":
        return Control(name, "Save as", _target_of(candidate))
    field = FIELDS[name]
    value = _typed_value(candidate, field)
    rows = 2 if field.kind == "prose" or field.is_repeated else 1
    return Control(
        name,
        name.replace("_", " ").capitalize(),
        value,
        5 if name == "text" else rows,
        _choices(field, value),
        field.help,
        is_wide=rows > 1 or name in _WIDE,
        is_folded=name not in _USUAL and not value,
    )


def _fields_of(request: Request) -> list[Control]:
    """The first is the main one."""
    if isinstance(request, Candidate):
        settable = [field for field in FIELDS.values() if not field.is_engrams and field.name not in _TARGET_FIELDS]
        settable.sort(key=lambda field: not field.verb.do)
        return [_control(request, name) for name in dict.fromkeys([*_USUAL, *(field.name for field in settable)])]
    if isinstance(request, Archival):
        return [Control("reason", "Why does it no longer hold?", _as_typed(request.reason), rows=2)]
    if len(request.changes) != 1 or request.action == Action.UNDO:
        return []
    change = request.changes[0]
    if change.after is None:
        return []
    return [Control("file", change.path, _as_typed(change.after), rows=18)]


def _holds_fields(text: str, memory_type: str) -> bool:
    """Whether `engram save` would read some of it as fields, as in `… | TAGS: ci`."""
    if not text.strip():
        return False
    try:
        return _read(text, memory_type) != Candidate(memory_type, text.strip())
    except UsageError:
        return True


def _read(text: str, memory_type: str) -> Candidate:
    read = read_one(text, memory_type)
    if len(read) != 1 or not isinstance(read[0], Candidate):
        raise UsageError("this is several memories. Write one here, or give them all to `engram save-session`.")
    return read[0]


def _with_fields_in_text(candidate: Candidate) -> Candidate:
    written = _read(candidate.text, candidate.type)
    values = written.values
    for name in values:
        if FIELDS[name].is_list:
            values[name] = list(dict.fromkeys(candidate.items(name) + written.items(name)))
    return candidate.with_values({"text": "", **values})


def _revised_candidate(candidate: Candidate, typed: dict[str, str]) -> Candidate:
    values: dict[str, Any] = {}
    for name, text in typed.items():
        if name == "target":
            values |= _target_values(text)
        else:
            values[name] = _read_value(name, text)
    if values.get("type", "") not in ("", *FOLDERS):
        raise UsageError(f"the type is one of {', '.join(FOLDERS)}.")
    changed = candidate.with_values(values)
    if "text" not in values:
        return changed
    # What looks like a field in the proposed text was escaped by its author, and stays text.
    if changed.text and not _holds_fields(candidate.text, candidate.type):
        changed = _with_fields_in_text(changed)
    if changed.balanced and changed.balanced == candidate.text:  # or the old text would still be what is served
        return replace(changed, balanced=changed.text)
    return changed


def _revised(request: Request, form: Form, position: int) -> Request:
    """A field that was left alone changes nothing, whatever the browser did to its line endings."""
    typed = {}
    for field in _fields_of(request):
        value = form.get(f"{position}.{field.name}", field.value)
        if value != field.value:
            typed[field.name] = value
    if isinstance(request, Candidate):
        return _revised_candidate(request, typed)
    if isinstance(request, Archival):
        reason = typed.get("reason", request.reason).strip()
        if not reason:
            raise UsageError("say why the memory no longer holds. The reason is kept with it.")
        return replace(request, reason=reason)
    if "file" not in typed:
        return request
    change = request.changes[0]
    return replace(request, changes=[change._replace(after=in_style_of(change.after or "", typed["file"]))])


def _kept_requests(requests: Sequence[Request], form: Form) -> dict[int, Request]:
    """Those that are not left out, by their position in the editor."""
    kept = {}
    for position, request in enumerate(requests):
        if form[f"{position}.omit"]:
            continue
        try:
            kept[position] = _revised(request, form, position)
        except UsageError as error:
            error.position = position
            raise
    if not kept:
        raise UsageError("everything is left out. Keep something, or reject the whole.")
    return kept


class Editor:
    """A subject, with what a form has changed in it and the answers that it gives."""

    def __init__(self, session: Session, subject: Subject, form: Form) -> None:
        self._session = session
        self._subject = subject
        self._form = form
        self._asked: dict[str, Question] = {}
        """By the name of each one's field. That follows from the question, so a choice never passes to another one."""
        self._items: dict[int, MemoryChange] = {}
        """Of the first store's plan, by position in the editor. Empty when the plan is refused."""

    @property
    def _is_as_seen(self) -> bool:
        """If not, what was typed would overwrite a change that nobody has seen."""
        return not self._form["version"] or self._subject.version in (self._form["version"], self._form["accepted"])

    def _planned(self) -> tuple[list[Request], list[Plan]]:
        """The requests as they were filled in, and their plans. A refusal's position is that in the editor."""
        _check_size(self._subject)
        if not self._is_as_seen:
            raise EngramError(
                "this was changed elsewhere after you opened it. Look at it as it now is, in the preview."
            )
        kept = self._with_move(_kept_requests(self._subject.requests, self._form))
        try:
            requests, plans = self._answered(self._as_edited(list(kept.values())))
        except EngramError as error:
            if error.position is not None:
                error.position = list(kept)[error.position]
            raise
        self._items = dict(zip(kept, plans[0].items, strict=False))
        return requests, plans

    def _with_move(self, kept: dict[int, Request]) -> dict[int, Request]:
        """The text of a memory that is left out stays in its source."""
        subject = self._subject
        moves = [position for position, request in kept.items() if is_move(request)]
        if not moves or not subject.proposal or len(kept) == len(subject.requests):
            return kept
        others = {position: request for position, request in kept.items() if position not in moves}
        if not others:
            raise UsageError("every memory is left out, so no text moves. Keep one, or reject the whole.")
        remade = move_for(self._session, subject.proposal, [subject.requests[position] for position in others])
        return others | dict(zip(moves, remade, strict=False))

    def _as_edited(self, requests: list[Request]) -> list[Request]:
        """Only of a file that was edited here. A hand edit is approved as it stands."""
        session, subject = self._session, self._subject
        if len(subject.requests) > 1 or requests == list(subject.requests):
            return requests
        return [as_settled(session, subject.store, as_rename(session, subject.store, requests[0]))]

    def _answered(self, requests: list[Request]) -> tuple[list[Request], list[Plan]]:
        """An answer may lead to another question, so the plans are made again until the form answers no more."""
        while True:
            outcomes = propose(self._session, self._subject.stores, requests, preview_only)
            plans = self._with_hints([outcome.plan for outcome in outcomes])
            answered = list(requests)
            for position, question in _questions(plans).items():
                name = f"answer.{digest(position, question.text)}"
                if name in self._asked:
                    continue
                self._asked[name] = question
                for answer in question.answers:
                    if self._form[name] == digest(answer.label):
                        answered[position] = answer.request
            if answered == requests:
                return requests, plans
            requests = answered

    def _with_hints(self, plans: list[Plan]) -> list[Plan]:
        for plan in plans:
            add_edit_hints(self._session, plan)
        return plans

    def preview(self) -> Markup:
        """The diffs, with the digest that approves them; or why there are none."""
        session, subject = self._session, self._subject
        if not self._is_as_seen:
            texts = [fields[0].value for fields in map(_fields_of, subject.requests[:MOST_COMPARED]) if fields]
            return render("changed", subject=subject, texts=texts)
        try:
            _, plans = self._planned()
        except EngramError as error:
            if error.position is None or not self._form["about"]:
                return render("refusal", error=error)
            return _fault(subject, error, error.position)
        show = _summary if subject.is_summarised else _diffs
        return render(
            "plan",
            bodies=[show(session, plan) for plan in plans],
            branches=[target_branch(plan.store) for plan in plans if plan.store.prefix],
            other_branch=branch_question(session, subject.proposal) if subject.proposal else "",
            asked=self._asked,
            form=self._form,
            digest=plans_digest(plans),
        )

    def live_part(self) -> Markup:
        """What follows the typing: the preview, and the memories that each candidate could be saved into."""
        pieces = [self.preview()]
        library = Library.of(self._session, [self._subject.store])
        for position, request in enumerate(self._subject.requests[:PART_SIZE]):
            if isinstance(request, Candidate):
                pieces.append(_target_list(library, request, self._form, position, self._items.get(position)))
        return Markup().join(pieces)

    def approve(self) -> list[Outcome]:
        """Commits the plans, if they are still those that the form's digest stands for."""
        session, subject = self._session, self._subject
        requests, plans = self._planned()
        if any(plan.has_questions for plan in plans):
            raise EngramError("not approved: a question about it is still open. Choose an answer first.")
        if subject.proposal and subject.part:
            return offer_part(session, subject.proposal, subject.part, requests, self._decide)
        proposal_id = subject.proposal.id if subject.proposal else None
        return propose(session, subject.stores, requests, self._decide, proposal_id)

    def _decide(self, plans: list[Plan]) -> Decision:
        if_shown = approve_shown(self._form["digest"], "panel", otherwise=preview_only)
        return if_shown(self._with_hints(plans))


def _check_size(subject: Subject) -> None:
    files = sum(len(request.changes) if isinstance(request, Rewrite) else 1 for request in subject.requests)
    if files > _MOST_FILES and not subject.is_summarised:
        raise EngramError(
            f"this changes {files:,} files, and the panel shows at most {_MOST_FILES} at once. "
            "Use `engram review` or `engram undo` in a terminal."
        )


def _questions(plans: list[Plan]) -> dict[int, Question]:
    questions = {}
    for plan in plans:
        for position, item in enumerate(plan.items):
            if item.question:
                questions[position] = item.question
    return questions


def _diffs(session: Session, plan: Plan) -> str:
    """Each change as marked lines, as its files will be, and with the memories that are closest to it."""
    library = Library.around(session, plan.store)
    shown = []
    for item in plan.items:
        nearby = closest(library, item) if len(plan.items) <= MOST_COMPARED else []
        lines = [line.text for line in content_lines(item)]
        if is_new_memory(item):
            lines = [f"+{line}" for line in lines]
        shown.append((item, marked_lines(lines), list(map(visible, item_lines(item))), nearby))
    return render("diffs", store=plan.store, items=shown, hint_words=HINT_WORDS)


def _summary(session: Session, plan: Plan) -> str:
    by_source: dict[str, list[ImportRow]] = {}
    for row in rows_of(session, plan):
        by_source.setdefault(row.source, []).append(row)
    return render("summary", by_source=by_source, start=start_after(session, plan), hint_words=HINT_WORDS)


def _fault(subject: Subject, error: EngramError, position: int) -> Markup:
    """A refusal that the editor shows beside the field at fault, or else beside the main one."""
    names = [field.name for field in _fields_of(subject.requests[position])]
    at_fault = error.field if error.field in names else next(iter(names), "")
    name = f"{position}.{at_fault}"
    return render("fault", fault=error, cause=_NUMBERING.sub("", str(error)), name=name, count=len(subject.requests))


def dialog(session: Session, form: Form) -> str:
    subject = find_subject(session, form)
    editors = []
    if not subject.is_summarised:
        editors = [_fields_of(request) for request in subject.requests[:_MOST_FILES]]
    scopes = []
    if form["about"] == "new" and session.workspace and session.global_store:
        scopes = [("workspace", "This project"), ("global", "All my projects"), ("both", "Both")]
    return render(
        "change",
        form=form,
        subject=subject,
        editors=editors,
        scopes=scopes,
        scope=session.settings.text("scope"),
        plan=Editor(session, subject, form).live_part(),
    )


def preview(session: Session, form: Form) -> str:
    return Editor(session, find_subject(session, form), form).live_part()


def spread(session: Session, form: Form) -> str:
    """The fields' values, once what was typed into a text as `| TAGS: ci` has gone to its own field."""
    values = {}
    for position, request in _kept_requests(find_subject(session, form).requests, form).items():
        if not isinstance(request, Candidate) or _holds_fields(request.text, request.type):
            continue
        if _holds_fields(form[f"{position}.text"], form[f"{position}.type"]):
            for field in _fields_of(request):
                values[f"{position}.{field.name}"] = field.value
    return render("values", values=values)


def approve(session: Session, form: Form) -> PanelReply:
    subject = find_subject(session, form)
    outcomes = Editor(session, subject, form).approve()
    notices = notices_of(outcomes)
    for outcome in outcomes:
        if outcome.status == "previewed":
            notices.append(_STALE)
        elif outcome.is_waiting and not outcome.proposal_id:  # a hand edit is not queued, so the editor stays open
            raise CannotCommit(f"not committed: {outcome.cause}.")
        elif outcome.is_waiting:
            notices.append(waiting_notice(outcome.cause))
    done = [outcome for outcome in outcomes if outcome.status in ("saved", "unchanged")]
    messages = list(map(_report, done))
    rejected = [request for position, request in enumerate(subject.requests) if done and form[f"{position}.omit"]]
    if subject.proposal:
        note_rejected(subject.store, rejected)
    elif rejected:
        messages.append(discard(subject.store.refreshed(), rejected))
    go = _next_place(form, done[0].plan) if done else ""
    return PanelReply(messages=messages, go=go, stale=_STALE in notices, notices=notices)


def _report(outcome: Outcome) -> str:
    if not outcome.commit:
        return "Nothing to commit: the store already says this."
    names = {item.id for item in outcome.plan.items if item.changes and not is_move(item.request)}
    what = names.pop() if len(names) == 1 else counted(len(names), "memory")
    store = outcome.plan.store
    where = f"the branch `{store.branch}`" if store.branch else f"the {store.scope} store"
    return f"Committed `{outcome.commit[:8]}` to {where}: {what}"


def _next_place(form: Form, plan: Plan) -> str:
    if form["about"] in ("new", "restore"):
        return place("memories", id=f"{plan.store.scope}:{plan.items[0].id}")
    if form["about"] == "undo" and all(change.after for change in plan.changes) and form["next"]:
        return form["next"]
    if form["about"] in ("archive", "undo"):
        return place("memories", pane="history")
    return form["next"]


def discard(store: Store, edits: Sequence[Request]) -> str:
    """Takes hand edits back, and says where their text is kept."""
    kept = discard_hand_edits(store, [change for edit in edits if isinstance(edit, Rewrite) for change in edit.changes])
    if not kept:
        return "Back to what was approved."
    where = kept[0] if len(kept) == 1 else kept[0].parents[2]
    return f"Back to what was approved. Your text is kept in `{where}`."
