"""The Memories tab: the list, and beside it a memory, the history, usage, or what a prompt would load."""

from datetime import datetime
from itertools import groupby

from engram.app.browse.origin import origin_of
from engram.app.history.log import log, why
from engram.app.stats import memory_stats
from engram.app.unreadable import broken_files, no_match, unreadable_note
from engram.errors import EngramError
from engram.index.library import Library
from engram.memory.fields import PATTERN_FIELDS
from engram.memory.markdown import join_sections, split_sections
from engram.memory.model import Memory
from engram.memory.wording import VARIANTS_SECTION, split_title, wordings
from engram.panel import listing
from engram.panel.calls import Answer, Form
from engram.panel.rendering import render
from engram.panel.trying import tried
from engram.stores.session import Session
from engram.stores.store import archived_files
from engram.stores.usage import usage_of
from engram.text import decode

_MOST_COMMITS = 20
_MOST_LINKS = 30


def _prose(memory: Memory) -> str:
    """The body without what the page shows elsewhere: its title, and a rule's variants."""
    _title, rest = split_title(memory.body)
    sections = split_sections(rest)
    if memory.type == "rule":
        sections = [section for section in sections if section.name != VARIANTS_SECTION]
    return join_sections(sections)


def _memory(library: Library, reference: str) -> str:
    entry = library.require(reference)
    memory = entry.memory
    return render(
        "memory",
        entry=entry,
        prose=_prose(memory),
        source=decode(entry.store.objects().read(entry.blob, entry.memory.path)),
        variants=wordings(memory) if memory.type == "rule" else {},
        active=library.session.settings_for(entry.store).variant,
        is_served=bool(library.only_servable([entry])),
        needs=[(name, library.find(name)) for name in memory.depends_on],
        dependants=library.dependants(entry),
        most_links=_MOST_LINKS,
        pattern_fields=PATTERN_FIELDS,
        origin=origin_of(entry),
        usage=usage_of(entry.store).get(memory.key),
    )


def _archived(session: Session, scope: str, path: str) -> str:
    for store in session.stores_in(scope):
        text = archived_files(store).get(path)
        if text:
            return render("archived", memory=listing.archived(store.scope, path, text))
    raise EngramError(f"{path} is not in the archive.")


def _usage(library: Library, form: Form) -> str:
    stats = memory_stats(library)
    rows = {
        "usage": [one for one in stats if one.last_used],
        "unused": [one for one in stats if not one.last_used],
    }
    page = listing.page_of(rows[form["pane"]], form.number("usage_page"))
    return render("usage", pane=form["pane"], page=page, used=len(rows["usage"]), unused=len(rows["unused"]))


def _pane(library: Library, form: Form) -> str:
    try:
        if form["id"]:
            return _memory(library, form["id"])
        if form["archived"]:
            return _archived(library.session, form["scope"], form["archived"])
        if form["pane"] == "history":
            return render("history", approvals=log(library.session, limit=_MOST_COMMITS))
        if form["pane"] in ("usage", "unused"):
            return _usage(library, form)
        return tried(library, form)
    except EngramError as error:
        return render("refusal", error=error)


def _list(library: Library, form: Form) -> str:
    if form["type"] == "archived":
        return render(
            "archive_list", form=form, page=listing.archive_page(library.session, form["query"], form.number("page"))
        )
    if form["query"].strip():
        page = listing.search_page(library, form["type"], form["query"], form.number("page"))
    else:
        page = listing.title_page(library, form["type"], form.number("page"))
    current = None
    if form["id"]:
        current = library.find(form["id"])
    served = library.only_servable(page.rows)
    nothing_listed = _nothing_listed(library, form)
    return render("memory_list", form=form, page=page, served=served, current=current, nothing_listed=nothing_listed)


def _nothing_listed(library: Library, form: Form) -> str:
    if form["query"].strip() or form["type"]:
        return no_match(library)
    return unreadable_note(library) or "No memories yet."


def tab(session: Session, form: Form) -> Answer:
    library = Library(session)
    parts = {"list": _list(library, form), "pane": _pane(library, form)}
    invalid = broken_files(library)  # every tab names a lock
    return Answer(render("memories", form=form, invalid=invalid, **parts))


def provenance(session: Session, form: Form) -> Answer:
    entry = Library(session).require(form["id"])
    approvals = log(session, entry.memory.path, entry.store.scope, _MOST_COMMITS)
    statements = sorted(why(entry), key=lambda one: datetime.fromisoformat(one.approval.date))
    groups = [list(group) for _, group in groupby(statements, lambda one: one.approval.commit)]
    return Answer(render("provenance", groups=groups, approvals=approvals))
