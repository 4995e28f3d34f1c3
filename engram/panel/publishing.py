"""Publishing the memory branch, after a preview of what will be pushed."""

from typing import NamedTuple

from engram.app.memory_branch import unpublished
from engram.app.publish import publish
from engram.app.sync import UNATTENDED_SECONDS
from engram.git.branches import LOCAL
from engram.index.library import Library
from engram.panel.rendering import Form, PanelReply, digest, place, render
from engram.stores.session import Session

_MOST_LISTED = 50


class MemoryBranch(NamedTuple):
    name: str
    tip: str | None
    unpublished: list[str]


def memory_branch(session: Session) -> MemoryBranch | None:
    """None where approvals go to the current branch. It does not touch the network."""
    name = session.settings.text("commit.branch")
    store = session.tracked
    if not name or not store:
        return None
    return MemoryBranch(name, store.repo.resolve(LOCAL + name), unpublished(store))


def preview(session: Session, form: Form) -> PanelReply:
    planned = publish(session, UNATTENDED_SECONDS, dry_run=True)
    branch = memory_branch(session)  # as the fetch has left it
    own = branch.unpublished if branch else []
    library = Library(session, session.layers("workspace"))
    html = render(
        "publish",
        planned=planned,
        own=[(name, library.find(name)) for name in own[:_MOST_LISTED]],
        unlisted=len(own[_MOST_LISTED:]),
        others=sorted(set(planned.memories).difference(own)),
        seen=digest(branch),
    )
    return PanelReply(html)


def apply(session: Session, form: Form) -> PanelReply:
    if form["seen"] != digest(memory_branch(session)):
        notice = "Not published: the branch changed after it was shown. Read it again."
        return preview(session, form)._replace(notices=[notice])
    done = publish(session, UNATTENDED_SECONDS)
    if done.clashes and not done.pushed:
        return PanelReply(messages=["The clash waits in Review."], go=place("review"))
    return PanelReply(render("published", done=done), go=place("review") if done.clashes else "")
