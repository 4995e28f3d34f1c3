"""Setting up from the panel: the first steps, and linking agents."""

from engram.app.doctor import diagnose
from engram.app.first_steps import first_steps
from engram.app.init import init
from engram.app.link import Link, host_links, link, unlink
from engram.app.review import queue_import
from engram.app.save import notices_of
from engram.hosts.catalog import find_host
from engram.panel.rendering import Form, PanelReply, place, render
from engram.stores.session import Session

_SEVERITIES = ("error", "warning", "ok")
_CHANGES = {"link": link, "unlink": unlink}


def tab(session: Session, form: Form) -> PanelReply:
    links_by_host: dict[str, list[Link]] = {}
    for host_link in host_links(session):
        links_by_host.setdefault(host_link.host, []).append(host_link)
    return PanelReply(
        render("connect", hosts=links_by_host, verify=form["verify"], has_project=bool(session.workspace))
    )


def findings(session: Session, form: Form) -> PanelReply:
    verify = bool(form["verify"])
    found = diagnose(session, verify=verify)
    worst_first = sorted(found, key=lambda finding: _SEVERITIES.index(finding.severity))
    return PanelReply(render("findings", findings=worst_first, verified=verify))


def _is_user_level(form: Form) -> bool:
    return form.one_of("scope", "workspace", "global") == "global"


def preview(session: Session, form: Form) -> PanelReply:
    host = find_host(form["host"])
    verb = form.one_of("verb", *_CHANGES)
    planned = _CHANGES[verb](session, [host.name], user_level=_is_user_level(form), dry_run=True)
    return PanelReply(render("link", form=form, host=host, done=planned, root=session.root.resolve(), is_preview=True))


def apply(session: Session, form: Form) -> PanelReply:
    host = find_host(form["host"])
    verb = form.one_of("verb", *_CHANGES)
    done = _CHANGES[verb](session, [host.name], user_level=_is_user_level(form), dry_run=False)
    dialog = ""
    if done.steps:
        dialog = render("link", form=form, host=host, done=done, root=session.root.resolve(), is_preview=False)
    return PanelReply(dialog, [f"{verb.capitalize()}ed {host.title}."], notices=done.notices)


def steps(session: Session, form: Form) -> PanelReply:
    return PanelReply(render("steps", steps=first_steps(session)))


def setup_preview(session: Session, form: Form) -> PanelReply:
    planned = init(session, hooks=False, dry_run=True)
    files = []
    for outcome in planned.outcomes:
        files += [outcome.plan.store.label(change.path) for change in outcome.plan.changes]
    return PanelReply(render("setup", files=files, notes=planned.notes))


def set_up(session: Session, form: Form) -> PanelReply:
    done = init(session, model=bool(form["model"]))
    notices = notices_of(done.outcomes)
    waiting = [outcome for outcome in done.outcomes if outcome.is_waiting]
    if waiting:
        return PanelReply(notices=[*notices, f"Not committed, and waiting in Review: {waiting[0].cause}."])
    return PanelReply(messages=[" ".join(["This project is set up.", *done.notes])], notices=notices)


def import_guidance(session: Session, form: Form) -> PanelReply:
    outcomes, notices = queue_import(session)
    if not any(outcome.is_waiting for outcome in outcomes):
        return PanelReply(messages=["Nothing new to import."], notices=notices)
    return PanelReply(messages=["The import waits for your review."], go=place("review"), notices=notices)
