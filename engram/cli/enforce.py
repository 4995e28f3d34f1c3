"""`enforce`: the orders that have no check yet, in pages that an agent can work through."""

import re
from itertools import groupby

import click

from engram.approval.preview import visible
from engram.cli.base import Reply, command
from engram.errors import UsageError
from engram.hosts.texts import CHECKS
from engram.sources.orders import Order, find_orders
from engram.stores.session import Session
from engram.text import counted, in_pages, size_of

_PAGE_BYTES = 9000
_TASK = """\
These orders are only prose, so nothing stops an agent that breaks one. In a chat, `/engram enforce` has your agent
work through them. For each that a program could check, draft a line whose TEXT is the order's own sentence, try it
with `engram save-session --dry-run`, read the proof, and drop what misfires or needs judgement."""


def _order_lines(orders: list[Order]) -> list[str]:
    lines = []
    for (source, globs, under), group in groupby(orders, _heading_of):
        scope = f" (for {globs})" if globs else ""
        lines += ["", click.style(visible(f"{source}{scope}{under and ': '}{under}"), bold=True)]
        for order in group:
            line_number = order.place.removeprefix(source).lstrip(":")
            example = f" `{order.example}`" if order.example else ""
            lines.append(visible(f"{line_number or '-':>4} {order.text}{example}"))
    return lines


def _heading_of(order: Order) -> tuple[str, str, str]:
    return re.sub(r":\d+$", "", order.place), ", ".join(order.applies_to), order.under


@command("enforce", "engram enforce", "engram enforce --page 2")
@click.option("--page", type=click.IntRange(1), default=1, metavar="N", help="Show a later page.")
def enforce_command(session: Session, page: int) -> Reply:
    """List the project's orders that have no check yet.

    It reads the memories and the guidance files, imported or not, and gives a short guide to writing checks. It
    derives no check itself, and changes nothing.
    """
    orders, holding = find_orders(session)
    pages = in_pages(orders, lambda order: size_of(order.text + order.place + order.example), _PAGE_BYTES)
    if page > len(pages):
        raise UsageError(f"there {'is' if len(pages) == 1 else 'are'} only {counted(len(pages), 'page')}.")
    shown = pages[page - 1]
    data = {
        "orders": [order._asdict() for order in shown],
        "total": len(orders),
        "enforced": holding,
        "page": page,
        "pages": len(pages),
        "guide": CHECKS,
    }
    summary = f"{counted(len(orders), 'order')} without a check; {counted(holding, 'rule')} with one."
    if not orders:
        return Reply(data, f'{summary} `engram save rule "… | FORBID_COMMAND: …"` adds a rule that holds.')
    blocks = [summary, _TASK, CHECKS] if page == 1 else [summary]
    blocks.append("\n".join(_order_lines(shown)).lstrip("\n"))
    if page < len(pages):
        blocks.append(f"Page {page} of {len(pages)}. Next: `engram enforce --page {page + 1}`")
    return Reply(data, "\n\n".join(blocks))
