"""The Review tab."""

from engram.app.conflicts import conflicted_stores, finish_stopped_merge
from engram.app.editing import discard_invalid, lines_around, rewrite, state_of, work_text
from engram.app.first_steps import is_starting, needs_setup
from engram.app.review import conflicts_in, inbox, reject_part
from engram.errors import EngramError, explain
from engram.index.library import Library
from engram.memory.model import is_memory_path
from engram.merge.parts import Choice
from engram.panel.construct import memory_branch
from engram.panel.editor import Editor, discard
from engram.panel.rendering import Form, PanelReply, place, render
from engram.panel.subjects import Subject, conflict_row, find_waiting, waiting_rows
from engram.stores.session import Session
from engram.text import BOM, in_style_of, normalised
from engram.unmerged import Unmerged, settle, unmerged_files

_PAGE = 50
_MOST_AT_ONCE = 5

_SIDES: dict[str, Choice | None] = {"ours": "ours", "theirs": "theirs", "merged": None}


def _body(session: Session, waiting: Subject) -> str:
    if waiting.conflict:
        is_rebase = waiting.store.repo.unfinished_operation() == "rebase"
        return render("conflict", file=waiting.conflict, is_rebase=is_rebase)
    if waiting.problem:
        lines = lines_around(waiting.store, waiting.name, waiting.problem.line)
        return render("invalid", waiting=waiting, lines=lines)
    if not waiting.requests:
        return render("refusal", error=EngramError(waiting.detail))
    return Editor(session, waiting, Form(id=waiting.key)).preview()


def status(session: Session, form: Form) -> str:
    """What every tab shows: where we are, how much waits, and what keeps memory or settings from being read."""
    branch = session.project.branch() if session.project else None
    notices = filter(None, [Library(session).locked_note(), *session.notices])
    found = inbox(session)
    edits = sum(len(one.edits) + len(one.invalid) for one in found.edits)
    count = len(found.conflicts) + edits + len(found.proposals)
    return render("status", session=session, branch=branch, notices=notices, count=count)


def _selected(rows: list[Subject], form: Form) -> int | None:
    """A chosen row that has gone leaves nothing selected. `next` is only a wish, made before the last decision."""
    for position, row in enumerate(rows):
        if row.key == form["id"] or form["next"] in row.keys:
            return position
    if form["id"] or not rows:
        return None
    return 0


def _place_after(rows: list[Subject], position: int) -> str:
    """Where to go once this row is decided: to the next one, or from the last to the one before."""
    if position + 1 < len(rows):
        return place("review", next=rows[position + 1].key)
    if position > 0:
        return place("review", next=rows[position - 1].key)
    return place("review")


def tab(session: Session, form: Form) -> str:
    found = inbox(session)
    rows = waiting_rows(session, found)
    position = _selected(rows, form)
    current = None if position is None else rows[position]
    body = None
    # A long batch takes a while to check, and the list should not wait for it.
    if current and len(current.requests) <= _MOST_AT_ONCE:
        body = _body(session, current)
    start = max(0, (position or 0) - _PAGE // 2)
    return render(
        "review",
        inbox=found,
        total=len(rows),
        listed=rows[start : start + _PAGE],
        start=start,
        current=current,
        next=_place_after(rows, position or 0),
        body=body,
        memory_branch=memory_branch(session),
        needs_setup=needs_setup(session),
        is_starting=not rows and is_starting(session),
    )


def item(session: Session, form: Form) -> str:
    return _body(session, find_waiting(session, form["id"]))


def reject(session: Session, form: Form) -> PanelReply:
    waiting = find_waiting(session, form["id"])
    if waiting.version != form["seen"]:
        return PanelReply(stale=True, notices=["Not rejected: the text is no longer what was shown. Read it again."])
    if waiting.proposal:
        reject_part(waiting.proposal, waiting.requests)
        what = "this part of proposal" if waiting.part else "proposal"
        message = f"Rejected {what} `{waiting.name}`."
    elif waiting.problem:
        message = f"Back to what was approved. Your text is kept in `{discard_invalid(waiting.store, waiting.name)}`."
    elif waiting.conflict:
        raise EngramError("this is a conflict. Choose a side instead.")
    else:
        message = discard(waiting.store, waiting.requests)
    return PanelReply(messages=[message], go=form["next"])


def file_editor(session: Session, form: Form) -> str:
    waiting = find_waiting(session, form["id"])
    if not waiting.problem or waiting.version != form["seen"]:
        raise EngramError("this file was changed elsewhere. Nothing was written; look at it again.")
    text = work_text(waiting.store, waiting.name)
    if text is None:
        raise EngramError(f"{waiting.name} cannot be edited here. Reject it, or fix it in a shell.")
    named = Form(form, memory=f"{waiting.store.scope}:{waiting.name}")
    return render("file_editor", form=named, detail=waiting.detail, text=normalised(text), now=None)


def save_file(session: Session, form: Form) -> PanelReply:
    """The file may have been fixed, committed or changed meanwhile. What was typed then replaces it once it is seen."""
    scope, _, path = form["memory"].partition(":")
    store = session.store(scope)
    now = work_text(store, path) if is_memory_path(path) else None
    if now is None:
        raise EngramError(f"{path} is not in the work tree now. Bring it back, and save again; your text stays here.")
    if state_of(store, path) != form["seen"]:
        seen = Form(form, seen=state_of(store, path))
        html = render("file_editor", form=seen, detail="", text=form["file"], now=normalised(now))
        return PanelReply(html, stale=True)
    rewrite(store, path, form["file"])
    return PanelReply(messages=[f"Saved `{path}`. It is not approved yet."])


def _conflict_as_seen(session: Session, form: Form) -> Unmerged:
    for file in conflicts_in(conflicted_stores(session)):
        row = conflict_row(file)
        if row.key == form["id"] and row.version == form["seen"]:
            return file
    raise EngramError("this conflict was settled or changed elsewhere. Nothing was written; look at it again.")


def conflict_editor(session: Session, form: Form) -> str:
    """The file with its markers, or as keeping both sides would leave it."""
    file = _conflict_as_seen(session, form)
    text, contradictions = file.text(), []
    if form["choice"] == "both":
        text, contradictions = file.text("both"), file.contradictions
    shown = (text or "").removeprefix(BOM)
    return render("conflict_editor", form=form, waiting=conflict_row(file), text=shown, contradictions=contradictions)


def settle_conflict(session: Session, form: Form) -> PanelReply:
    file = _conflict_as_seen(session, form)
    choice = form.one_of("choice", *_SIDES, "edited")
    if choice == "edited":
        settle(file, in_style_of(file.text() or "", normalised(form["file"])))
    else:
        settle(file, file.text(_SIDES[choice]))
    messages = [f"Resolved `{file.path}`."]
    try:
        if not unmerged_files(file.store):
            messages += finish_stopped_merge(session, file.store)
    except EngramError as error:  # the decision is kept, and Review offers to finish
        return PanelReply(messages=messages, go=form["next"], notices=[explain(error)])
    return PanelReply(messages=messages, go=form["next"])


def finish(session: Session, form: Form) -> PanelReply:
    messages = []
    for store in inbox(session).stopped:
        messages += finish_stopped_merge(session, store)
    return PanelReply(messages=messages)
