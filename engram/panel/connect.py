"""Setting up from the panel: the first steps, and linking agents."""

from engram.app.doctor import diagnose
from engram.app.first_steps import first_steps
from engram.app.init import init
from engram.app.link import Link, host_links, link, unlink
from engram.app.review import queue_import
from engram.app.save import notices_of
from engram.hosts.host import find_host
from engram.panel.rendering import Form, PanelReply, place, render, waiting_notice
from engram.stores.session import Session

_SEVERITIES = ("error", "warning", "ok")
_CHANGES = {"link": link, "unlink": unlink}


def tab(session: Session, form: Form) -> str:
    links_by_host: dict[str, list[Link]] = {}
    for host_link in host_links(session):
        links_by_host.setdefault(host_link.host, []).append(host_link)
    return render("connect", hosts=links_by_host, verify=form["verify"], has_project=bool(session.workspace))


def findings(session: Session, form: Form) -> str:
    verify = bool(form["verify"])
    found = diagnose(session, verify=verify)
    worst_first = sorted(found, key=lambda finding: _SEVERITIES.index(finding.severity))
    return render("findings", findings=worst_first, verified=verify)


def change_link(session: Session, form: Form, is_preview: bool = False) -> PanelReply:
    host = find_host(form["host"])
    verb = form.one_of("verb", *_CHANGES)
    is_user_level = form.one_of("scope", "workspace", "global") == "global"
    done = _CHANGES[verb](session, [host.name], user_level=is_user_level, dry_run=is_preview)
    dialog = render("link", form=form, host=host, done=done, root=session.root.resolve(), is_preview=is_preview)
    if is_preview:
        return PanelReply(dialog)
    return PanelReply(dialog if done.steps else "", [f"{verb.capitalize()}ed {host.title}."], notices=done.notices)


def steps(session: Session, form: Form) -> str:
    return render("steps", steps=first_steps(session))


def setup_preview(session: Session, form: Form) -> str:
    planned = init(session, hooks=False, dry_run=True)
    files = []
    for outcome in planned.outcomes:
        files += [outcome.plan.store.label(change.path) for change in outcome.plan.changes]
    return render("setup", files=files, notes=planned.notes)


def set_up(session: Session, form: Form) -> PanelReply:
    done = init(session, model=bool(form["model"]))
    notices = notices_of(done.outcomes)
    waiting = [outcome for outcome in done.outcomes if outcome.is_waiting]
    if waiting:
        return PanelReply(notices=[*notices, waiting_notice(waiting[0].cause)])
    return PanelReply(messages=[" ".join(["This project is set up.", *done.notes])], notices=notices)


def import_guidance(session: Session, form: Form) -> PanelReply:
    outcomes, notices = queue_import(session)
    if not any(outcome.is_waiting for outcome in outcomes):
        return PanelReply(messages=["Nothing new to import."], notices=notices)
    return PanelReply(messages=["The import waits for your review."], go=place("review"), notices=notices)
