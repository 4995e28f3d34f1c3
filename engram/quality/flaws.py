"""What is wrong with what memories say, each finding with the command that fixes it."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from engram.approval.change import quoted
from engram.approval.requests import Candidate, as_candidate
from engram.approval.soundness import is_overlong, rule_lines
from engram.git.moves import last_changes
from engram.git.repo import PLAIN_LOG
from engram.index.database import Entry
from engram.index.library import Handle, Library
from engram.index.queries import entries_with_text, keys_by_name, unretired_keys
from engram.memory.fields import is_enforced
from engram.memory.guidance import is_read_by_a_host
from engram.memory.markdown import split_sections
from engram.memory.model import Memory, reference_key
from engram.memory.wording import content_of, lapsed_variants
from engram.quality.fixes import (
    Repair,
    archive_command,
    contradiction_fix,
    duplicate_fix,
    repair_command,
    save_command,
    split_rule,
)
from engram.related.compare import compare
from engram.related.pairs import Pair, related_pairs
from engram.rules.enforced import rules_on_any_branch
from engram.rules.lines import waived_by_trailers, waived_ids
from engram.serving.graph import cycles
from engram.serving.source_marks import own_text
from engram.serving.staleness import ChangedSource, StaleName, Staleness, source_text_or_nothing, stale_citations
from engram.sources.moved import files_pointing_at, files_with_a_note, points_at
from engram.stores.records import Usage, usage_of
from engram.stores.store import WORKSPACE_PREFIX, Store
from engram.text import counted, letters_of

_FEWEST_PASSES = 3
_WAIVING_COMMITS = 500
_READ_AT_ONCE = 10_000

Ages = dict[tuple[Store, str], int]
"""By store and path: 0 for the memory that changed last, and more for each before it."""


class Flaw(NamedTuple):
    kind: str
    """duplicate, contradiction, stale, overridden, dependency or overlong."""
    entry: Entry
    message: str
    fix: str
    """A command for a POSIX shell. It previews and asks, like any other write."""
    other: Entry | None = None
    repair: Repair | None = None


def find_flaws(library: Library) -> list[Flaw]:
    live = _in_force(library)
    pairs = [pair for pair in related_pairs(library, live) if not is_intended(pair)]
    flaws = _contradiction_flaws(library, [pair for pair in pairs if pair.kind == "contradiction"])
    flaws += _duplicate_flaws(library, [pair for pair in pairs if pair.kind == "duplicate"])
    lapsed: list[Flaw] = []
    overlong: list[Flaw] = []
    for first in range(0, len(live), _READ_AT_ONCE):
        entries = library.fetch(live[first : first + _READ_AT_ONCE])
        flaws += _stale_flaws(library, entries)
        lapsed += _wording_flaws(library, entries)
        overlong += _overlong_flaws(library, entries)
    flaws += [*lapsed, *_emptied_file_flaws(library), *_ignored_check_flaws(library)]
    for index in library.indexes:
        if not index.layer.label:  # a rule of another branch is that branch's business
            flaws += _dependency_flaws(Library.around(library.session, index.store))
    return flaws + overlong


def _in_force(library: Library) -> list[Handle]:
    """A copy that is overridden is meant to differ."""
    handles = []
    for layer, index in enumerate(library.indexes):
        rows = unretired_keys(index)
        hidden = library.hidden([key for _, key in rows])
        handles += [Handle(layer, number) for number, _ in rows if Handle(layer, number) not in hidden]
    return handles


def _contradiction_flaws(library: Library, pairs: list[Pair]) -> list[Flaw]:
    ages = ages_in_dispute(pairs)
    flaws = []
    for pair in pairs:
        changed, kept = older_first(pair, ages)
        ours = _related_statement(changed, kept)
        theirs = _related_statement(kept, changed)
        fix = contradiction_fix(library, changed, kept, ours, theirs)
        message = f"it says {quoted(ours)}, but {kept.memory.id} says {quoted(theirs)}"
        flaws.append(Flaw("contradiction", changed, message, fix, kept))
    return flaws


def _duplicate_flaws(library: Library, pairs: list[Pair]) -> Iterator[Flaw]:
    """Of several copies, each but one is reported once."""
    reported = set()
    for pair in pairs:
        copy, kept = lesser_first(pair, library)
        key = (copy.store.scope, copy.number)
        if key in reported:
            continue
        reported.add(key)
        message = f"it repeats {kept.memory.id}: {quoted(_related_statement(kept, copy))}"
        yield Flaw("duplicate", copy, message, duplicate_fix(library, copy, kept), kept)


def _related_statement(entry: Entry, other: Entry) -> str:
    """The statement of a memory that repeats or disputes another; failing that, all of its text."""
    content = content_of(entry.memory)
    verdict = compare(content_of(other.memory), content, entry.memory.is_imported and other.memory.is_imported)
    if not verdict:
        return content
    _, statement = verdict
    return statement


def _wording_flaws(library: Library, entries: list[Entry]) -> Iterator[Flaw]:
    for entry in entries:
        for name in lapsed_variants(split_sections(entry.memory.body)):
            message = f"its {name.capitalize()} wording is stale: the statement has changed, and is served instead"
            yield _repairable(library, "stale", entry, message, Repair(drops_lapsed_wordings=True))


def _stale_flaws(library: Library, entries: list[Entry]) -> Iterator[Flaw]:
    stale = stale_citations(library, entries)
    for entry in entries:
        for reason in stale.get(entry.name, ()):
            yield _stale_flaw(library, entry, reason)


def _stale_flaw(library: Library, entry: Entry, reason: Staleness) -> Flaw:
    path = reason.path
    if isinstance(reason, ChangedSource):
        return Flaw("stale", entry, f"it was imported from {path}, which has changed since", "engram take-control")
    if isinstance(reason, StaleName):
        message = f"it cites {reason.name}, which is no longer in {path}; if the rest still holds, edit it instead"
        return Flaw("stale", entry, message, archive_command(library, entry, f"{reason}."))
    if reason.renamed_to:
        message = f"it cites {path}, which is now {reason.renamed_to}"
        return _repairable(library, "stale", entry, message, Repair(renames={path: reason.renamed_to}))
    message = f"it cites {path}, which is gone; if the rest still holds, edit it instead"
    return Flaw("stale", entry, message, archive_command(library, entry, f"{path} is gone."))


def _emptied_file_flaws(library: Library) -> Iterator[Flaw]:
    """Memories, and files for agents, that send the reader to a file whose text has moved into the store."""
    session = library.session
    noted = files_with_a_note(session)
    emptied = [file for file in noted if not own_text(source_text_or_nothing(f"{session.root}/{file}")).strip()]
    if not session.project or not emptied:
        return
    for file, others in files_pointing_at(session.project, emptied).items():
        for entry in entries_with_text(library.indexes[0], file):
            if points_at(entry.memory.body, file):
                message = f"it points at {file}, whose text has moved into the store; edit that line out"
                yield Flaw("stale", entry, message, shlex.join(["engram", "show", entry.memory.id]))
        for_agents = [other for other in others if other.startswith(".") or is_read_by_a_host(other)]
        for entry in library.indexes[0].with_facet("source_files", file)[:1] if for_agents else ():
            message = f"it was moved out of {file}, which these still point at: {', '.join(for_agents)}"
            yield Flaw("stale", entry, message, shlex.join(["git", "grep", "-nF", file, "--", *for_agents]))


def _ignored_check_flaws(library: Library) -> Iterator[Flaw]:
    """Checks that agents go on without, or that people waive, at least every other time that they speak."""
    rules = [rule for rule in rules_on_any_branch(library) if rule.store]
    project = library.session.project
    waivers: Counter[str] = Counter()
    if rules and project:
        lines = project.ask("grep", "-hIi", "-E", "engram: ?allow ", "--", f":!{WORKSPACE_PREFIX}") or ""
        messages = project.ask("log", *PLAIN_LOG, f"-{_WAIVING_COMMITS}", "--format=%B") or ""
        waivers.update([*waived_ids(lines), *waived_by_trailers([messages])])
    usage = {store: usage_of(store) for store in {rule.store for rule in rules} if store}
    for rule in rules:
        use = usage[rule.store].get(rule.memory.key, Usage()) if rule.store else Usage()
        passed = use.overridden + waivers[rule.memory.key]
        if passed >= _FEWEST_PASSES and 2 * passed >= use.refused:
            entry = library.require(rule.memory.path)
            message = (
                f"its check is usually overridden or waived ({use.overridden} and {waivers[rule.memory.key]} times, "
                f"against {counted(use.refused, 'refusal')} here); narrow it, or end it"
            )
            yield Flaw(
                "overridden", entry, message, archive_command(library, entry, "Its check is usually overridden.")
            )


def _dependency_flaws(library: Library) -> Iterator[Flaw]:
    """Of the library's first store."""
    index = library.indexes[0]
    names = keys_by_name(index)
    entries = sorted(index.with_facet("depends_on"), key=lambda entry: entry.memory.path)
    dependants = {entry.memory.key: entry for entry in entries}
    # For each memory, the keys that it needs, each with the name that its file uses.
    needs: dict[str, dict[str, str]] = {key: {} for key in dependants}
    for entry in dependants.values():
        for name in entry.memory.depends_on:
            needed = names.get(reference_key(name))
            if needed:
                needs[entry.memory.key][needed] = name
            elif not library.find(name):
                message = f"it depends on {name}, which does not exist"
                yield _repairable(library, "dependency", entry, message, Repair(dropped_dependencies=(name,)))
    graph = {key: list(needed_keys) for key, needed_keys in needs.items()}
    for cycle in cycles(graph):
        last, first = cycle[-2:]
        message = f"its dependencies go in a circle ({' -> '.join(cycle)})"
        repair = Repair(dropped_dependencies=(needs[last][first],))
        yield _repairable(library, "dependency", dependants[last], message, repair)


def _overlong_flaws(library: Library, entries: list[Entry]) -> Iterator[Flaw]:
    for entry in entries:
        target = library.session.settings_for(entry.store).count("memory.rule_line_target")
        if not is_overlong(entry.memory, target):
            continue
        message = f"the rule has {rule_lines(entry.memory)} lines; {target} or fewer are easier to follow"
        parts = split_rule(entry, target)
        if len(parts) > 1:
            yield _repairable(library, "overlong", entry, message, Repair(parts=parts))
        else:
            archive = archive_command(library, entry, "Moved to knowledge.")
            save = save_command(library, entry, _as_knowledge(entry))
            yield Flaw("overlong", entry, message, f"{archive} && {save}")


def _as_knowledge(entry: Entry) -> Candidate:
    return replace(as_candidate(entry.memory), type="knowledge", id="", light="", balanced="", strict="")


def _repairable(library: Library, kind: str, entry: Entry, message: str, repair: Repair) -> Flaw:
    return Flaw(kind, entry, message, repair_command(library, entry), repair=repair)


def is_intended(pair: Pair) -> bool:
    first = pair.first.memory
    second = pair.second.memory
    small, other = sorted((first, second), key=is_enforced, reverse=True)
    if is_enforced(small) and not is_enforced(other) and letters_of(content_of(small)) in letters_of(content_of(other)):
        return True  # it gives a check to a sentence that stays where it was
    if _names_either(first.items("distinct_from") + second.items("distinct_from"), pair):
        return True
    # A memory may restate what it builds on.
    if pair.kind == "duplicate" and _names_either([*first.depends_on, *second.depends_on], pair):
        return True
    return _never_apply_together(first, second)


def _names_either(names: list[str], pair: Pair) -> bool:
    keys = (pair.first.memory.key, pair.second.memory.key)
    return any(reference_key(name) in keys for name in names)


def _never_apply_together(first: Memory, second: Memory) -> bool:
    for name in ("role", "applies_to", "on_branch"):
        ours = set(first.items(name))
        theirs = set(second.items(name))
        if ours and theirs and ours.isdisjoint(theirs):
            return True
    return False


def ages_in_dispute(pairs: list[Pair]) -> Ages:
    files_by_store = defaultdict(set)
    for pair in pairs:
        for entry in (pair.first, pair.second):
            files_by_store[entry.store].add(entry.store.prefix + entry.memory.path)
    ages = {}
    for store, files in files_by_store.items():
        newest_first = last_changes(store.repo, store.head or "HEAD", store.prefix, files)
        for age, file in enumerate(newest_first):
            ages[store, file.removeprefix(store.prefix)] = age
    return ages


def older_first(pair: Pair, ages: Ages) -> list[Entry]:
    """Of two in dispute, the one to change and the one to keep. A workspace's is changed before a global one."""

    def worth(entry: Entry) -> tuple[bool, str, int]:
        age = ages.get((entry.store, entry.memory.path), 0)
        return entry.store.scope == "global", entry.memory.text("created"), -age

    return sorted((pair.first, pair.second), key=worth)


def lesser_first(pair: Pair, library: Library) -> list[Entry]:
    """Of two copies, the one to archive and the one to keep."""

    def worth(entry: Entry) -> tuple[int, ...]:
        memory = entry.memory
        is_global = entry.store.scope == "global"
        has_dependants = bool(library.dependants(entry))
        is_unlimited = not memory.items("role") and not memory.items("applies_to")
        return is_global, is_enforced(memory), has_dependants, memory.always, is_unlimited, len(content_of(memory))

    return sorted((pair.first, pair.second), key=worth)
