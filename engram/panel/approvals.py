"""Approving exactly what was shown."""

from markupsafe import Markup

from engram.app.editing import add_edit_hints
from engram.app.review import PART_SIZE, offer_part
from engram.app.save import notices_of, propose
from engram.approval.change import MemoryChange
from engram.approval.decision import Decider, Decision, approve_shown, preview_only
from engram.approval.gate import Outcome
from engram.approval.plan import Plan
from engram.approval.queue import note_rejected
from engram.approval.requests import Candidate, Request, is_move
from engram.errors import CannotCommit, EngramError
from engram.index.library import Library
from engram.panel.editing import fields_of, holds_fields, left_out, revised, target_choices, target_of
from engram.panel.plans import MOST_FILES, Subject, as_filled_in, find_subject, preview_of
from engram.panel.rendering import Form, PanelReply, place, render
from engram.panel.review import discard
from engram.stores.session import Session
from engram.text import counted

_STALE = "Not approved: the text, its warnings or the branch changed after it was shown. Read it again."


def _decider(session: Session, digest: str) -> Decider:
    if_shown = approve_shown(digest, "panel", otherwise=preview_only)

    def decide(plans: list[Plan]) -> Decision:
        for plan in plans:
            add_edit_hints(session, plan)
        return if_shown(plans)

    return decide


def _offer(session: Session, subject: Subject, requests: list[Request], decide: Decider) -> list[Outcome]:
    if not subject.proposal:
        return propose(session, subject.stores, requests, decide)
    if subject.part:
        return offer_part(session, subject.proposal, subject.part, requests, decide)
    return propose(session, subject.stores, requests, decide, subject.proposal.id)


def _report(outcome: Outcome) -> str:
    names = list(dict.fromkeys(item.id for item in outcome.plan.items if item.changes and not is_move(item.request)))
    if not outcome.commit:
        return "Nothing to commit: the store already says this."
    what = names[0] if len(names) == 1 else counted(len(names), "memory")
    where = f"the {outcome.plan.store.scope} store"
    if outcome.plan.store.branch:
        where = f"the branch `{outcome.plan.store.branch}`"
    return f"Committed `{outcome.commit[:8]}` to {where}: {what}"


def _next_place(form: Form, plan: Plan) -> str:
    if form["about"] in ("new", "restore"):
        return place("memories", id=f"{plan.store.scope}:{plan.items[0].id}")
    if form["about"] == "undo" and all(change.after for change in plan.changes) and form["next"]:
        return form["next"]
    if form["about"] in ("archive", "undo"):
        return place("memories", pane="history")
    return form["next"]


def approve(session: Session, form: Form) -> PanelReply:
    subject = find_subject(session, form)
    requests, plans, _ = as_filled_in(session, subject, form)
    if any(plan.has_questions for plan in plans):
        raise EngramError("not approved: a question about it is still open. Choose an answer first.")
    outcomes = _offer(session, subject, requests, _decider(session, form["digest"]))
    notices = notices_of(outcomes)
    for outcome in outcomes:
        if outcome.status == "previewed":
            notices.append(_STALE)
        elif outcome.is_waiting and not outcome.proposal_id:  # a hand edit is not queued, so the editor stays open
            raise CannotCommit(f"not committed: {outcome.cause}.")
        elif outcome.is_waiting:
            notices.append(f"Not committed, and waiting in Review: {outcome.cause}.")
    done = [outcome for outcome in outcomes if outcome.status in ("saved", "unchanged")]
    messages = list(map(_report, done))
    rejected = left_out(subject.requests, form) if done else []
    if subject.proposal:
        note_rejected(subject.proposal.store, rejected)
    elif rejected:
        messages.append(discard(subject.stores[0].refreshed(), rejected))
    return PanelReply(
        messages=messages,
        go=_next_place(form, done[0].plan) if done else "",
        stale=any(outcome.status == "previewed" for outcome in outcomes),
        notices=notices,
    )


def _target_list(
    library: Library, candidate: Candidate, form: Form, position: int, item: MemoryChange | None
) -> Markup:
    name = f"{position}.target"
    text = form.get(f"{position}.text", candidate.text)
    chosen = form.get(name, target_of(candidate))
    hinted = [hint.entry for hint in item.hints] if item else []
    groups = target_choices(library, text, chosen, form[f"{position}.find"], hinted)
    return render("targets", name=name, groups=groups, chosen=chosen)


def _live_part(session: Session, subject: Subject, form: Form) -> Markup:
    """What follows the typing: the preview, and the memories that each candidate could be saved into."""
    shown = preview_of(session, subject, form)
    library = Library.of(session, subject.stores[:1])
    pieces = [shown.html]
    for position, request in enumerate(subject.requests[:PART_SIZE]):
        if isinstance(request, Candidate):
            pieces.append(_target_list(library, request, form, position, shown.items.get(position)))
    return Markup().join(pieces)


def _scopes(session: Session, form: Form) -> list[tuple[str, str]]:
    if form["about"] != "new" or not session.workspace or not session.global_store:
        return []
    return [("workspace", "This project"), ("global", "All my projects"), ("both", "Both")]


def dialog(session: Session, form: Form) -> PanelReply:
    subject = find_subject(session, form)
    editors = []
    if not subject.is_summarised:
        editors = [fields_of(request) for request in subject.requests[:MOST_FILES]]
    page = render(
        "change",
        form=form,
        subject=subject,
        editors=editors,
        scopes=_scopes(session, form),
        scope=session.settings.text("scope"),
        plan=_live_part(session, subject, form),
    )
    return PanelReply(page)


def preview(session: Session, form: Form) -> PanelReply:
    return PanelReply(_live_part(session, find_subject(session, form), form))


def spread(session: Session, form: Form) -> PanelReply:
    """The fields' values, once what was typed into a text as `| TAGS: ci` has gone to its own field."""
    values = {}
    for position, request in revised(find_subject(session, form).requests, form).items():
        if not isinstance(request, Candidate) or holds_fields(request.text, request.type):
            continue
        if holds_fields(form[f"{position}.text"], form[f"{position}.type"]):
            for field in fields_of(request):
                values[f"{position}.{field.name}"] = field.value
    return PanelReply(render("values", values=values))
