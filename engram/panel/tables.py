"""The tables of the tab Memories: how often each memory was used, and which rules hold."""

from collections.abc import Callable

from engram.app.link import linked_hosts
from engram.app.own_files import OwnFiles
from engram.app.stats import memory_stats
from engram.index.library import Library, entry_batches
from engram.memory.fields import CHECK_FIELDS, is_enforced
from engram.memory.model import Memory
from engram.panel.rendering import Form, page_of, render
from engram.rules.enforced import rules_on_any_branch
from engram.sources.orders import find_orders


def readers_of(library: Library) -> Callable[[Memory], list[str]]:
    """Gives the titles of the linked agents that read a memory's text in the file that it was imported from."""
    own_files = {host.title: OwnFiles(library.session, host) for host in linked_hosts(library.session)}
    return lambda memory: [title for title, files in own_files.items() if files.has_all_of(memory)]


def usage(library: Library, form: Form) -> str:
    pane = form["pane"]
    stats = memory_stats(library)
    rows = {"usage": [one for one in stats if one.last_used], "unused": [one for one in stats if not one.last_used]}
    page = page_of(rows[pane], form.number(f"{pane}_page"))
    return render(
        "usage",
        pane=pane,
        page=page,
        entries=[library.find(f"{one.scope}:{one.id}") for one in page.rows],
        readers_of=readers_of(library),
        used=len(rows["usage"]),
        unused=len(rows["unused"]),
    )


def rules(library: Library, form: Form) -> str:
    """Those that hold come first, the most often broken at the top."""
    counts = {(one.scope, one.id): one for one in memory_stats(library)}
    entries = {entry.name: entry for batch in entry_batches(library, "rule") for entry in library.only_servable(batch)}
    for rule in rules_on_any_branch(library):  # a memory of any type can hold
        if rule.store and (entry := library.find(f"{rule.store.scope}:{rule.memory.path}")):
            entries[entry.name] = entry
    rows = [(entry, counts[entry.store.scope, entry.memory.id]) for entry in entries.values()]
    rows.sort(key=lambda row: (not is_enforced(row[0].memory), -row[1].refused - row[1].overridden))
    return render(
        "rules",
        page=page_of(rows, form.number("rules_page")),
        holding=sum(is_enforced(entry.memory) for entry, _ in rows),
        orders=len(find_orders(library.session).unchecked),
        check_fields=CHECK_FIELDS,
    )
