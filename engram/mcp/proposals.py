"""Saving over MCP: a proposal is queued first, and only a person's yes to its exact text commits it."""

from typing import NamedTuple

from engram.app.save import notices_of, propose, read_batch, read_one
from engram.approval.decision import approve_shown, leave_queued, plans_digest
from engram.approval.gate import Outcome
from engram.approval.plan import Plan
from engram.approval.preview import headline, preview_lines
from engram.approval.queue import without_rejected
from engram.errors import UsageError
from engram.memory.header import split_list
from engram.stores.session import Session, save_targets
from engram.text import source_text


class Proposed(NamedTuple):
    session: Session
    outcomes: list[Outcome]
    rejected: int = 0
    """How many were left out, because the user has rejected them before."""

    @property
    def waiting(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.is_waiting]

    @property
    def can_be_approved(self) -> bool:
        """A yes does not answer a question that has several answers."""
        return bool(self.waiting) and not any(outcome.plan.has_questions for outcome in self.waiting)

    @property
    def question(self) -> str:
        previews = [_preview(outcome.plan) for outcome in self.waiting]
        return "\n\n".join(["Save this to Engram memory?", *previews])

    @property
    def notices(self) -> list[str]:
        return notices_of(self.outcomes)

    @property
    def report(self) -> str:
        blocks = list(map(_report, self.outcomes))
        if self.rejected:
            blocks.append(
                f"Not queued: the user has rejected {self.rejected} of these before. "
                "Do not propose that again; if they now want it, they can run `engram save`."
            )
        return "\n\n".join(blocks)

    def approved(self) -> "Proposed":
        """A plan that has changed since it was shown stays queued."""
        outcomes = [outcome for outcome in self.outcomes if not outcome.is_waiting]
        for outcome in self.waiting:
            plan = outcome.plan
            requests = [item.request for item in plan.items]
            decide = approve_shown(plans_digest([plan]), "mcp", otherwise=leave_queued)
            outcomes += propose(self.session, [plan.store.refreshed()], requests, decide, outcome.proposal_id)
        return self._replace(outcomes=outcomes)


def _preview(plan: Plan) -> str:
    lines = []
    for item in plan.items:
        lines.append(headline(item, plan.store))
        lines += [f"  {line.text}".rstrip() for line in preview_lines(item)]
    return "\n".join(lines)


def queue(session: Session, tool: str, text: str, memory_type: str | None, scope: str | None, role: str) -> Proposed:
    read = read_one if tool == "engram_save" else read_batch
    requests = read(source_text(text.encode(), "the text"), memory_type or "", split_list(role))
    if not requests:
        raise UsageError("give the text to save, as in `TYPE: rule | TEXT: Run the tests before a release.`")
    if not session.project and not session.workspace and scope != "global":
        raise UsageError(
            "no project is open, so nothing was queued. Run `engram save` in the project's folder or, "
            "if the user means this for all projects, call again with scope `global`."
        )
    stores = save_targets(session, scope)
    wanted = without_rejected(stores, requests)
    outcomes = propose(session, stores, wanted, leave_queued) if wanted else []
    return Proposed(session, outcomes, rejected=len(requests) - len(wanted))


def _report(outcome: Outcome) -> str:
    names = ", ".join(item.id for item in outcome.plan.items)
    if outcome.status == "saved":
        return f"Saved {names} in {outcome.plan.store.scope} memory, as commit {(outcome.commit or '')[:8]}."
    if outcome.status == "unchanged":
        return f"Already stored: {names}."
    if outcome.rerun:
        how = f"Ask the user, then call engram_save_session with scope `{outcome.rerun.scope}` and"
        state = f"Queued as {outcome.proposal_id}, and not saved: the user must choose, here or in `engram review`."
        return "\n\n".join([state, _preview(outcome.plan), outcome.rerun.text(how)])
    return (
        f"Queued as {outcome.proposal_id}, and not saved: {outcome.cause}. "
        f"Tell the user that `engram review` approves or drops it.\n\n{_preview(outcome.plan)}"
    )
