"""The command `review`, and the offer of hand edits that other commands share."""

import click

from engram.app.review import Inbox, Reviewed, branch_question, inbox, named_proposals, offer_hand_edits, offer_proposal
from engram.approval.queue import Proposal
from engram.approval.queue import reject as reject_proposal
from engram.cli.base import Reply, command, joined
from engram.cli.dialogue import decider, outcomes_reply, outcomes_text, say
from engram.cli.options import flag, force_option, full_option, scope_option
from engram.errors import FAILED_CHECK, UsageError
from engram.stores.session import Session


@command("review", "engram review", "engram review --list", "engram review --reject 3fa85f64")
@click.argument("ids", nargs=-1)
@flag("--list", "--dry-run", "dry_run", help="Only show what waits.")
@flag("--reject", help="Drop the named proposals without a preview.")
@force_option
@full_option
@scope_option
def review_command(
    session: Session, ids: tuple[str, ...], dry_run: bool, reject: bool, accept_all: bool, scope: str | None
) -> Reply:
    """Decide on hand edits and queued proposals.

    Answer y to approve, skip (or n) to keep it for later, or reject to drop it; ? lists the other answers. Piped
    answers are taken one line each. Memories in conflict are listed, for `engram resolve-conflicts`.
    """
    if ids in (("list",), ("inbox",)):
        ids, dry_run = (), True
    if reject:
        return _reject(session, ids, scope, dry_run)
    if ids:
        proposals = named_proposals(session, ids, scope)
        waiting = Inbox(conflicts=[], edits=[], proposals=proposals, operations={}, stopped=[])
    else:
        waiting = inbox(session, scope)
    is_asking = not accept_all and not dry_run
    try:
        reviewed = _offer_all(session, waiting, accept_all, dry_run)
    except KeyboardInterrupt:
        say("\nStopped. Whatever you have not decided still waits for `engram review`.", nl=False)
        raise
    reply = _reply(waiting, reviewed, is_told=is_asking)
    if (reviewed.refused or waiting.conflicts) and not dry_run:
        reply = reply._replace(exit_code=reply.exit_code or FAILED_CHECK)
    if reply.text or reviewed.outcomes:
        return reply
    return reply._replace(text="Nothing waits for review.")


def settle_hand_edits(session: Session, scope: str | None, accept_all: bool, dry_run: bool) -> Reply:
    """Offers pending edits. Left unanswered they are listed, which is no failure of the command that asked."""
    if not any(store.edited_paths() for store in session.stores_in(scope)):
        return Reply({"results": [], "refused": [], "conflicts": []}, "")
    waiting = inbox(session, scope)
    reviewed = offer_hand_edits(session, waiting.edits, decider(accept_all, dry_run))
    return _reply(waiting, reviewed)._replace(exit_code=0, failure="")


def _reject(session: Session, ids: tuple[str, ...], scope: str | None, dry_run: bool) -> Reply:
    if not ids:
        raise UsageError("name the proposals to reject. `engram review --list` shows them.")
    proposals = named_proposals(session, ids, scope)
    data = {"rejected": list(ids)}
    if dry_run:
        return Reply(data, f"Would reject {', '.join(ids)}.")
    for proposal in proposals:
        reject_proposal(proposal.store, proposal.id)
    return Reply(data, f"Rejected {', '.join(ids)}.")


def _offer_all(session: Session, waiting: Inbox, accept_all: bool, dry_run: bool) -> Reviewed:
    is_asking = not accept_all and not dry_run
    decide = decider(accept_all, dry_run, prompt="Approve? [y/skip/reject/edit/?] ")
    # Edits go first, since a proposal may be waiting for the edit to its file.
    outcomes, refused = offer_hand_edits(session, waiting.edits, decide)
    if is_asking and outcomes:
        say(outcomes_text(outcomes))
    for proposal in waiting.proposals:
        question = branch_question(session, proposal)
        if is_asking:
            say(_introduction(proposal, question))
        reviewed = offer_proposal(session, proposal, decide)
        if is_asking and reviewed.outcomes:
            say(outcomes_text(reviewed.outcomes))
        if question and dry_run and reviewed.outcomes:
            reviewed.outcomes[0].notices.append(f"Proposal {proposal.id}: {question}")
        outcomes += reviewed.outcomes
        refused += reviewed.refused
    return Reviewed(outcomes, refused)


def _introduction(proposal: Proposal, question: str) -> str:
    queued = f"queued {proposal.created[:10]}"
    if proposal.branch:
        queued += f" on branch {proposal.branch}"
    text = click.style(f"Proposal {proposal.id}, {queued}: {proposal.cause}", dim=True)
    if question:
        text += "\n" + click.style(question, fg="yellow")
    return text


def _reply(waiting: Inbox, reviewed: Reviewed, is_told: bool = False) -> Reply:
    """The outcomes, unless each was told as it came; then what no answer here can settle."""
    reply = outcomes_reply(reviewed.outcomes, "")
    conflicts = [file.store.label(file.path) for file in waiting.conflicts]
    branches = {proposal.id: proposal.branch for proposal in waiting.proposals if proposal.branch}
    data = reply.data | {"refused": reviewed.refused, "conflicts": conflicts, "branches": branches}
    lines = ["" if is_told else reply.text, *waiting.notices]
    lines += [f"Cannot approve {cause}" for cause in reviewed.refused]
    lines += [f"In conflict: {file}. Decide with `engram resolve-conflicts`." for file in conflicts]
    for store in waiting.stopped:
        lines.append(f"A merge of {store.scope} memory is decided. Finish it with `engram resolve-conflicts`.")
    for store, operation in waiting.operations.items():
        lines.append(f"A {operation} is in progress. Hand edits of {store.scope} memory wait until it is finished.")
    return reply._replace(data=data, text=joined(*lines))
