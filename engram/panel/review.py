"""The Review tab."""

from collections.abc import Sequence

from engram.app.conflicts import conflicted_stores, finish_stopped_merge
from engram.app.editing import discard_invalid, lines_around, rewrite, state_of, work_text
from engram.app.first_steps import is_starting, needs_setup
from engram.app.load import locked_note
from engram.app.review import conflicts_in, discard_hand_edits, inbox, reject_part
from engram.approval.requests import Request, Rewrite
from engram.conflicts.unmerged import Unmerged, settle, unmerged_files
from engram.errors import EngramError, explain
from engram.index.library import Library
from engram.memory.model import is_memory_path
from engram.merge.parts import Choice
from engram.panel.plans import of_waiting, preview_of
from engram.panel.publishing import memory_branch
from engram.panel.rendering import Form, PanelReply, place, render
from engram.panel.waiting import Waiting, conflict_row, count_of, find_waiting, rows_of
from engram.stores.session import Session
from engram.stores.store import Store
from engram.text import BOM, in_style_of, normalised

_PAGE = 50
_MOST_AT_ONCE = 5

_SIDES: dict[str, Choice | None] = {"ours": "ours", "theirs": "theirs", "merged": None}


def _body(session: Session, waiting: Waiting) -> str:
    if waiting.conflict:
        is_rebase = waiting.store.repo.unfinished_operation() == "rebase"
        return render("conflict", file=waiting.conflict, is_rebase=is_rebase)
    if waiting.problem:
        lines = lines_around(waiting.store, waiting.name, waiting.problem.line)
        return render("invalid", waiting=waiting, lines=lines)
    if not waiting.requests:
        return render("refusal", error=EngramError(waiting.detail))
    return preview_of(session, of_waiting(waiting), Form(id=waiting.key)).html


def status(session: Session, form: Form) -> PanelReply:
    """What every tab shows: where we are, how much waits, and what keeps memory or settings from being read."""
    branch = session.project.branch() if session.project else None
    notices = filter(None, [locked_note(Library(session)), *session.notices])
    return PanelReply(render("status", session=session, branch=branch, notices=notices, count=count_of(inbox(session))))


def _selected(rows: list[Waiting], form: Form) -> int | None:
    """A chosen row that has gone leaves nothing selected. `next` is only a wish, made before the last decision."""
    for position, row in enumerate(rows):
        if row.key == form["id"] or form["next"] in row.keys:
            return position
    if form["id"] or not rows:
        return None
    return 0


def _place_after(rows: list[Waiting], position: int) -> str:
    """Where to go once this row is decided: to the next one, or from the last to the one before."""
    if position + 1 < len(rows):
        return place("review", next=rows[position + 1].key)
    if position > 0:
        return place("review", next=rows[position - 1].key)
    return place("review")


def tab(session: Session, form: Form) -> PanelReply:
    found = inbox(session)
    rows = rows_of(session, found)
    position = _selected(rows, form)
    current = None
    body = None
    if position is not None:
        current = rows[position]
    # A long batch takes a while to check, and the list should not wait for it.
    if current and len(current.requests) <= _MOST_AT_ONCE:
        body = _body(session, current)
    start = max(0, (position or 0) - _PAGE // 2)
    html = render(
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
    return PanelReply(html)


def item(session: Session, form: Form) -> PanelReply:
    return PanelReply(_body(session, find_waiting(session, form["id"])))


def reject(session: Session, form: Form) -> PanelReply:
    waiting = find_waiting(session, form["id"])
    if waiting.version != form["seen"]:
        return PanelReply(stale=True, notices=["Not rejected: the text is no longer what was shown. Read it again."])
    if not waiting.proposal:
        return PanelReply(messages=[_discard(waiting)], go=form["next"])
    reject_part(waiting.proposal, waiting.requests)
    what = "this part of proposal" if waiting.part else "proposal"
    return PanelReply(messages=[f"Rejected {what} `{waiting.name}`."], go=form["next"])


def _discard(waiting: Waiting) -> str:
    if waiting.problem:
        return f"Back to what was approved. Your text is kept in `{discard_invalid(waiting.store, waiting.name)}`."
    return discard(waiting.store, of_waiting(waiting).requests)


def discard(store: Store, edits: Sequence[Request]) -> str:
    kept = discard_hand_edits(store, [change for edit in edits if isinstance(edit, Rewrite) for change in edit.changes])
    if not kept:
        return "Back to what was approved."
    where = kept[0] if len(kept) == 1 else kept[0].parents[2]
    return f"Back to what was approved. Your text is kept in `{where}`."


def _invalid_as_seen(session: Session, form: Form) -> Waiting:
    waiting = find_waiting(session, form["id"])
    if not waiting.problem or waiting.version != form["seen"]:
        raise EngramError("this file was changed elsewhere. Nothing was written; look at it again.")
    return waiting


def file_editor(session: Session, form: Form) -> PanelReply:
    waiting = _invalid_as_seen(session, form)
    text = work_text(waiting.store, waiting.name)
    if text is None:
        raise EngramError(f"{waiting.name} cannot be edited here. Reject it, or fix it in a shell.")
    named = Form(form, memory=f"{waiting.store.scope}:{waiting.name}")
    return PanelReply(render("file_editor", form=named, detail=waiting.detail, text=normalised(text), now=None))


def save_file(session: Session, form: Form) -> PanelReply:
    """The file may have been fixed, committed or changed meanwhile. What was typed then replaces it once it is seen."""
    scope, _, path = form["memory"].partition(":")
    store = session.store(scope)
    now = work_text(store, path) if is_memory_path(path) else None
    if now is None:
        raise EngramError(f"{path} is not in the work tree now. Bring it back, and save again; your text stays here.")
    if state_of(store, path) != form["seen"]:
        seen = Form(form, seen=state_of(store, path))
        return PanelReply(
            render("file_editor", form=seen, detail="", text=form["file"], now=normalised(now)), stale=True
        )
    rewrite(store, path, form["file"])
    return PanelReply(messages=[f"Saved `{path}`. It is not approved yet."])


def _find(session: Session, form: Form) -> tuple[Waiting, Unmerged]:
    for file in conflicts_in(conflicted_stores(session)):
        waiting = conflict_row(file)
        if waiting.key == form["id"] and waiting.version == form["seen"]:
            return waiting, file
    raise EngramError("this conflict was settled or changed elsewhere. Nothing was written; look at it again.")


def editor(session: Session, form: Form) -> PanelReply:
    """The file with its markers, or as keeping both sides would leave it."""
    waiting, file = _find(session, form)
    text, contradictions = file.text(), []
    if form["choice"] == "both":
        text, contradictions = file.text("both"), file.contradictions
    shown = (text or "").removeprefix(BOM)
    return PanelReply(render("conflict_editor", form=form, waiting=waiting, text=shown, contradictions=contradictions))


def settle_conflict(session: Session, form: Form) -> PanelReply:
    _, file = _find(session, form)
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
