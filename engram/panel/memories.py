"""The tab Memories: listing, searching, reading, and trying what an agent would get."""

from collections.abc import Callable
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from engram.app.browse import origin_of
from engram.app.history import log, why
from engram.app.link import linked_hosts
from engram.app.load import broken_files, no_match, unreadable_note
from engram.app.own_files import OwnFiles
from engram.app.replay import try_command, try_error, try_path, try_prompt, try_start
from engram.app.stats import memory_stats
from engram.errors import EngramError
from engram.hosts.host import Host
from engram.index.library import Handle, Library, entry_batches
from engram.index.queries import by_title, count_of_type, with_words_in_name, with_words_in_text
from engram.memory.fields import CHECK_FIELDS, FIELDS, is_enforced
from engram.memory.markdown import join_sections, split_sections
from engram.memory.model import Memory, archive_reason
from engram.memory.parse import memory_id_in
from engram.memory.wording import VARIANTS_SECTION, split_title, wordings
from engram.panel.rendering import PAGE, Form, Page, place, render
from engram.rules.enforced import rules_on_any_branch
from engram.serving.ranking import search
from engram.sources.orders import find_orders
from engram.stores.records import usage_of
from engram.stores.session import Session
from engram.stores.store import archived_files
from engram.text import decode, size_of

_MOST_COMMITS = 20
_MOST_LINKS = 30
_MOST_FOUND = 200
_MOST_WORDS = 8
_MOST_LETTERS = 100
_TRIALS = {"prompt": try_prompt, "command": try_command, "path": try_path, "error": try_error}
_MOST_LISTED = 20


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
        pattern_fields=[field.name for field in FIELDS.values() if field.is_repeated or field.is_check],
        readers=_readers_of(library)(memory),
        origin=origin_of(entry),
        usage=usage_of(entry.store).get(memory.key),
    )


class ArchivedFile(NamedTuple):
    scope: str
    path: str
    text: str

    @property
    def id(self) -> str:
        return memory_id_in(self.path, self.text)

    @property
    def reason(self) -> str:
        return archive_reason(self.text)


def _archived(session: Session, scope: str, path: str) -> str:
    for store in session.stores_in(scope):
        text = archived_files(store).get(path)
        if text:
            return render("archived", memory=ArchivedFile(store.scope, path, text))
    raise EngramError(f"{path} is not in the archive.")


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
        if form["pane"] == "rules":
            return _rules(library, form)
        if library.size and not form["prompt"].strip() and not form["agent"]:
            return render("start")  # it takes longer than the list, and stays as it is while a search is typed
        return _tried(library, form)
    except EngramError as error:
        return render("refusal", error=error)


def _archive_list(session: Session, form: Form) -> str:
    words = form["query"].casefold().split()
    files = []
    for store in session.stores:
        for path, text in archived_files(store).items():
            searched = f"{path} {text}".casefold()
            if all(word in searched for word in words):
                files.append(ArchivedFile(store.scope, path, text))
    page = Page(form.number("page"), len(files))
    return render("archive_list", form=form, page=page, rows=page.of(files))


def _list(library: Library, form: Form) -> str:
    kind, query = form["type"], form["query"]
    if kind == "archived":
        return _archive_list(library.session, form)
    if query.strip():
        handles = found_by(library, kind, query)
        page = Page(form.number("page"), len(handles), is_capped=len(handles) == _MOST_FOUND)
    else:
        page = Page(form.number("page"), count_of_type(library, kind))
        handles = by_title(library, kind, page.end)
    rows = library.fetch(page.of(handles))
    if query.strip() or kind:
        nothing_listed = no_match(library)
    else:
        nothing_listed = unreadable_note(library) or "No memories yet."
    return render(
        "memory_list",
        page=page,
        rows=rows,
        served=library.only_servable(rows),
        current=library.find(form["id"]) if form["id"] else None,
        nothing_listed=nothing_listed,
    )


def tab(session: Session, form: Form) -> str:
    library = Library(session)
    parts = {"list": _list(library, form), "pane": _pane(library, form)}
    invalid = broken_files(library)  # every tab names a lock
    return render("memories", form=form, invalid=invalid, **parts)


def start(session: Session, form: Form) -> str:
    """What every chat starts with."""
    return _tried(Library(session), Form())


def provenance(session: Session, form: Form) -> str:
    entry = Library(session).require(form["id"])
    approvals = log(session, entry.memory.path, entry.store.scope, _MOST_COMMITS)
    statements = sorted(why(entry), key=lambda one: datetime.fromisoformat(one.approval.date))
    groups = [list(group) for _, group in groupby(statements, lambda one: one.approval.commit)]
    return render("provenance", groups=groups, approvals=approvals, next=place("memories", id=form["id"]))


def found_by(library: Library, kind: str, query: str) -> list[Handle]:
    """Those with the words in their title or id, then what `engram search` gives, then the words anywhere."""
    ranked = [match.handle for match in search(library, query, PAGE)]
    if kind:
        servable = library.servable(ranked)
        ranked = [handle for handle in ranked if servable[handle].type == kind]
    text = query.replace("\0", "?").encode(errors="replace").decode()  # SQLite takes neither a NUL nor a lone surrogate
    words = [word[:_MOST_LETTERS] for word in text.split()[:_MOST_WORDS]]
    named = with_words_in_name(library, kind, words, _MOST_FOUND)
    anywhere = with_words_in_text(library, kind, words, _MOST_FOUND)
    ranked_and_named = [handle for handle in ranked if handle in named]
    return list(dict.fromkeys([*ranked_and_named, *named, *ranked, *anywhere]))[:_MOST_FOUND]


def _readers_of(library: Library) -> Callable[[Memory], list[str]]:
    """Gives the titles of the linked agents that read a memory's text in the file that it was imported from."""
    own_files = {host.title: OwnFiles(library.session, host) for host in linked_hosts(library.session)}
    return lambda memory: [title for title, files in own_files.items() if files.has_all_of(memory)]


def _usage(library: Library, form: Form) -> str:
    pane = form["pane"]
    stats = memory_stats(library)
    rows = {"usage": [one for one in stats if one.last_used], "unused": [one for one in stats if not one.last_used]}
    page = Page(form.number(f"{pane}_page"), len(rows[pane]))
    return render(
        "usage",
        pane=pane,
        page=page,
        rows=[(one, library.find(f"{one.scope}:{one.id}")) for one in page.of(rows[pane])],
        readers_of=_readers_of(library),
        used=len(rows["usage"]),
        unused=len(rows["unused"]),
    )


def _rules(library: Library, form: Form) -> str:
    """Those that hold come first, the most often broken at the top."""
    counts = {(one.scope, one.id): one for one in memory_stats(library)}
    entries = {entry.name: entry for batch in entry_batches(library, "rule") for entry in library.only_servable(batch)}
    for rule in rules_on_any_branch(library):  # a memory of any type can hold
        if rule.store and (entry := library.find(f"{rule.store.scope}:{rule.memory.path}")):
            entries[entry.name] = entry
    rows = [(entry, counts[entry.store.scope, entry.memory.id]) for entry in entries.values()]
    rows.sort(key=lambda row: (not is_enforced(row[0].memory), -row[1].refused - row[1].overridden))
    page = Page(form.number("rules_page"), len(rows))
    return render(
        "rules",
        page=page,
        rows=page.of(rows),
        holding=sum(is_enforced(entry.memory) for entry, _ in rows),
        orders=len(find_orders(library.session).unchecked),
        check_fields=CHECK_FIELDS,
    )


def _own_files(library: Library, host: Host | None) -> dict[str, int]:
    """Their sizes."""
    root = library.session.root
    names = host.instruction_files(root) if host else []
    return {name: (root / name).stat().st_size for name in names if (root / name).is_file()}


def _tried(library: Library, form: Form) -> str:
    session = library.session
    text = form["prompt"].strip()
    if not library.size and not text:
        return render("no_memories", unreadable=unreadable_note(library))
    hosts = linked_hosts(session)
    host = next((one for one in hosts if one.name == form["agent"]), hosts[0] if hosts else None)
    if text:
        kind = form["as"] if form["as"] in _TRIALS else "prompt"
        trial = _TRIALS[kind](session, host, text)
    else:
        kind, trial = "start", try_start(session, host)
    return render(
        "tried",
        kind=kind,
        trial=trial,
        size=size_of(trial.text),
        host=host,
        hosts=[(one.name, one.title) for one in hosts],
        own_files=_own_files(library, host),
        mode=library.settings.text("read"),
        most=_MOST_LISTED,
    )
