"""The Connect tab: agent hosts, and what `doctor` finds."""

from engram.app import linking
from engram.app.doctor import diagnose
from engram.hosts.catalog import find_host
from engram.hosts.links import Link, host_links
from engram.panel.calls import Answer, Form
from engram.panel.rendering import render
from engram.stores.session import Session

_SEVERITIES = ("error", "warning", "ok")


def tab(session: Session, form: Form) -> Answer:
    hosts: dict[str, list[Link]] = {}
    for link in host_links(session):
        hosts.setdefault(link.host, []).append(link)
    return Answer(render("connect", hosts=hosts, verify=form["verify"]))


def findings(session: Session, form: Form) -> Answer:
    found = sorted(diagnose(session, verify=bool(form["verify"])), key=lambda one: _SEVERITIES.index(one.severity))
    return Answer(render("findings", findings=found, verified=bool(form["verify"])))


def _change(session: Session, form: Form, dry_run: bool) -> Answer:
    host, verb = find_host(form["host"]), form.one_of("verb", "link", "unlink")
    user_level = form.one_of("scope", "workspace", "global") == "global"
    change = linking.link if verb == "link" else linking.unlink
    done = change(session, [host.name], user_level=user_level, dry_run=dry_run)
    dialog = render("link", form=form, host=host, done=done, root=session.root.resolve(), is_preview=dry_run)
    if dry_run:
        return Answer(dialog)
    return Answer(dialog if done.steps else "", [f"{verb.capitalize()}ed {host.title}."])


def preview(session: Session, form: Form) -> Answer:
    return _change(session, form, dry_run=True)


def apply(session: Session, form: Form) -> Answer:
    return _change(session, form, dry_run=False)
