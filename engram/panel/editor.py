"""The dialog in which a change is written, beside its preview."""

from markupsafe import Markup

from engram.app.review.parts import PART_SIZE
from engram.approval.questions import MemoryChange
from engram.approval.requests import Candidate
from engram.index.library import Library
from engram.panel.calls import Answer, Form
from engram.panel.editing import holds_fields, revised
from engram.panel.fields import fields_of
from engram.panel.plans import MOST_FILES, preview_of
from engram.panel.rendering import render
from engram.panel.subjects import Subject, find_subject
from engram.panel.targets import target_choices, target_of
from engram.stores.session import Session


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


def dialog(session: Session, form: Form) -> Answer:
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
    return Answer(page)


def preview(session: Session, form: Form) -> Answer:
    return Answer(_live_part(session, find_subject(session, form), form))


def spread(session: Session, form: Form) -> Answer:
    """The fields' values, once what was typed into a text as `| TAGS: ci` has gone to its own field."""
    values = {}
    for position, request in revised(find_subject(session, form).requests, form).items():
        if not isinstance(request, Candidate) or holds_fields(request.text, request.type):
            continue
        if holds_fields(form[f"{position}.text"], form[f"{position}.type"]):
            for field in fields_of(request):
                values[f"{position}.{field.name}"] = field.value
    return Answer(render("values", values=values))
