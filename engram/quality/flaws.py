"""What is wrong with what memories say, each finding with the command that fixes it.

No fix loses another statement or pattern.
"""

import math
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from engram.approval.change import quoted
from engram.approval.lines import candidate_line
from engram.approval.requests import Action, Candidate, Change, Request, Rewrite, as_candidate
from engram.approval.soundness import count_filled_lines, is_overlong, rule_lines
from engram.git.history import last_changes
from engram.git.repo import PLAIN_LOG
from engram.index.database import Entry
from engram.index.library import Handle, Library
from engram.index.queries import entries_with_text, keys_by_name, unretired_keys
from engram.memory.edit import custom_wordings, set_wordings
from engram.memory.fields import FIELDS, LIFTED_FIELDS, is_enforced, patterns_of
from engram.memory.guidance import is_read_by_a_host
from engram.memory.header import join_header, set_fields, split_header
from engram.memory.markdown import BULLET, announces, is_heading, split_sections, split_statements
from engram.memory.model import Memory, reference_key
from engram.memory.points import points_of
from engram.memory.wording import content_of, lapsed_variants
from engram.related.compare import Pair, compare, compare_stored, related_pairs, statements_of
from engram.rules.enforced import rules_on_any_branch
from engram.rules.lines import waived_by_trailers, waived_ids
from engram.serving.graph import cycles
from engram.serving.source_marks import own_text
from engram.serving.staleness import ChangedSource, StaleName, Staleness, source_text_or_nothing, stale_citations
from engram.sources.moved import files_pointing_at, files_with_a_note, points_at
from engram.stores.records import Usage, usage_of
from engram.stores.store import WORKSPACE_PREFIX, Store
from engram.text import counted, in_style_of, letters_of, normalised

_FEWEST_PASSES = 3
_WAIVING_COMMITS = 500
_READ_AT_ONCE = 10_000


class Repair(NamedTuple):
    """An edit that needs no judgement."""

    renames: Mapping[str, str] = {}
    dropped_dependencies: tuple[str, ...] = ()
    parts: tuple[str, ...] = ()
    """The rule's text, split."""
    drops_lapsed_wordings: bool = False

    def with_all_of(self, other: "Repair") -> "Repair":
        dropped = self.dropped_dependencies + other.dropped_dependencies
        drops_wordings = self.drops_lapsed_wordings or other.drops_lapsed_wordings
        return Repair({**self.renames, **other.renames}, dropped, self.parts or other.parts, drops_wordings)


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
    pairs = [pair for pair in related_pairs(library, live) if not _is_intended(pair)]
    flaws = list(_contradiction_flaws(library, [pair for pair in pairs if pair.kind == "contradiction"]))
    flaws += _duplicate_flaws(library, [pair for pair in pairs if pair.kind == "duplicate"])
    lapsed: list[Flaw] = []
    overlong: list[Flaw] = []
    for first in range(0, len(live), _READ_AT_ONCE):
        entries = library.fetch(live[first : first + _READ_AT_ONCE])
        stale = stale_citations(library, entries)
        for entry in entries:
            flaws += [_stale_flaw(library, entry, reason) for reason in stale.get(entry.name, ())]
            lapsed += _wording_flaws(library, entry)
            overlong += _overlong_flaws(library, entry)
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


def _is_intended(pair: Pair) -> bool:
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


def _contradiction_flaws(library: Library, pairs: list[Pair]) -> Iterator[Flaw]:
    """Of two in dispute, the older is the one to change. A workspace's is changed before a global one."""
    ages = _ages_in(pairs)

    def worth(entry: Entry) -> tuple[bool, str, int]:
        return entry.store.scope == "global", entry.memory.text("created"), -ages[entry.store, entry.memory.path]

    for pair in pairs:
        changed, kept = sorted((pair.first, pair.second), key=worth)
        ours = _related_statement(changed, kept)
        theirs = _related_statement(kept, changed)
        message = f"it says {quoted(ours)}, but {kept.memory.id} says {quoted(theirs)}"
        yield Flaw("contradiction", changed, message, _contradiction_fix(library, changed, kept, ours, theirs), kept)


def _ages_in(pairs: list[Pair]) -> Counter[tuple[Store, str]]:
    """By store and path: 0 for the memory that changed last, and more for each before it."""
    files_by_store = defaultdict(set)
    for pair in pairs:
        for entry in (pair.first, pair.second):
            files_by_store[entry.store].add(entry.store.prefix + entry.memory.path)
    ages: Counter[tuple[Store, str]] = Counter()
    for store, files in files_by_store.items():
        newest_first = last_changes(store.repo, store.head or "HEAD", store.prefix, files)
        for age, file in enumerate(newest_first):
            ages[store, file.removeprefix(store.prefix)] = age
    return ages


def _contradiction_fix(library: Library, changed: Entry, kept: Entry, ours: str, theirs: str) -> str:
    content = content_of(changed.memory)
    if len(statements_of(content)) < 2 and not changed.memory.is_imported:  # a section never goes on a guess
        return _archive_command(library, changed, f"Contradicted by {_name_in(changed, kept)}.")
    correction = Candidate(changed.memory.type, theirs, update=changed.memory.id)
    # Without WAS the command asks. Under a lead-in, the other's sentence could come to mean its opposite.
    if any(point.text == ours and not point.lead_ins for point in points_of(content)):
        correction = replace(correction, was=ours)
    return _save_command(library, changed, correction)


def _duplicate_flaws(library: Library, pairs: list[Pair]) -> Iterator[Flaw]:
    """Of several copies, each but the most useful is reported once."""

    def worth(entry: Entry) -> tuple[int, ...]:
        memory = entry.memory
        is_global = entry.store.scope == "global"
        has_dependants = bool(library.dependants(entry))
        is_unlimited = not memory.items("role") and not memory.items("applies_to")
        return is_global, is_enforced(memory), has_dependants, memory.always, is_unlimited, len(content_of(memory))

    reported = set()
    for pair in pairs:
        copy, kept = sorted((pair.first, pair.second), key=worth)
        if library.handle(copy) not in reported:
            reported.add(library.handle(copy))
            message = f"it repeats {kept.memory.id}: {quoted(_related_statement(kept, copy))}"
            yield Flaw("duplicate", copy, message, _duplicate_fix(library, copy, kept), kept)


def _duplicate_fix(library: Library, copy: Entry, kept: Entry) -> str:
    """What only the copy says is first added to the memory that stays."""
    if set(patterns_of(copy.memory)) - set(patterns_of(kept.memory)):  # it refuses, or answers, what the other does not
        return _keeping_both(library, copy, kept)
    archive = _archive_command(library, copy, f"Duplicate of {_name_in(copy, kept)}.")
    points = points_of(content_of(copy.memory))
    if len(points) < 2:
        return archive
    kept_content = content_of(kept.memory)
    own = [point for point in points if not _is_repeated(point.full_text, kept_content)]
    if not own:
        return archive
    if copy.store != kept.store:  # the two have different readers, so no text may move between them
        return _keeping_both(library, copy, kept)
    text = " ".join(point.text for point in own)
    if any(point.lead_ins or "\n" in point.text for point in own):
        text = content_of(copy.memory)
    addition = _save_command(library, kept, Candidate(kept.memory.type, text, add_to=kept.memory.id))
    return f"{addition} && {archive}"


def _keeping_both(library: Library, one: Entry, other: Entry) -> str:
    """The mark goes into the memory that the project does not track."""
    if one.store.prefix:
        one, other = other, one
    memory = one.memory
    mark = Candidate(memory.type, content_of(memory), add_to=memory.id, fields={"distinct_from": [other.memory.id]})
    return _save_command(library, one, mark)


def _is_repeated(sentence: str, content: str) -> bool:
    verdict = compare(sentence, content)
    return verdict is not None and verdict[0] == "duplicate"


def _name_in(changed: Entry, other: Entry) -> str:
    """What one memory's store may be told of another. A personal id stays out of a project's history."""
    if changed.store == other.store:
        return other.memory.id
    return f"a {other.store.scope} memory"


def _related_statement(entry: Entry, other: Entry) -> str:
    """The statement of a memory that repeats or disputes another; failing that, all of its text."""
    verdict = compare_stored(other, entry)
    if not verdict:
        return content_of(entry.memory)
    _, statement = verdict
    return statement


def _wording_flaws(library: Library, entry: Entry) -> Iterator[Flaw]:
    for name in lapsed_variants(split_sections(entry.memory.body)):
        message = f"its {name.capitalize()} wording is stale: the statement has changed, and is served instead"
        yield _repairable(library, "stale", entry, message, Repair(drops_lapsed_wordings=True))


def _stale_flaw(library: Library, entry: Entry, reason: Staleness) -> Flaw:
    path = reason.path
    if isinstance(reason, ChangedSource):
        return Flaw("stale", entry, f"it was imported from {path}, which has changed since", "engram take-control")
    if isinstance(reason, StaleName):
        message = f"it cites {reason.name}, which is no longer in {path}; if the rest still holds, edit it instead"
        return Flaw("stale", entry, message, _archive_command(library, entry, f"{reason}."))
    if reason.renamed_to:
        message = f"it cites {path}, which is now {reason.renamed_to}"
        return _repairable(library, "stale", entry, message, Repair(renames={path: reason.renamed_to}))
    message = f"it cites {path}, which is gone; if the rest still holds, edit it instead"
    return Flaw("stale", entry, message, _archive_command(library, entry, f"{path} is gone."))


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
    usage_in = cache(usage_of)
    for rule in rules:
        use = usage_in(rule.store).get(rule.memory.key, Usage())
        passed = use.overridden + waivers[rule.memory.key]
        if passed >= _FEWEST_PASSES and 2 * passed >= use.refused:
            entry = library.require(rule.memory.path)
            message = (
                f"its check is usually overridden or waived ({use.overridden} and {waivers[rule.memory.key]} times, "
                f"against {counted(use.refused, 'refusal')} here); narrow it, or end it"
            )
            fix = _archive_command(library, entry, "Its check is usually overridden.")
            yield Flaw("overridden", entry, message, fix)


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


def _overlong_flaws(library: Library, entry: Entry) -> Iterator[Flaw]:
    target = library.session.settings_for(entry.store).count("memory.rule_line_target")
    if not is_overlong(entry.memory, target):
        return
    message = f"the rule has {rule_lines(entry.memory)} lines; {target} or fewer are easier to follow"
    parts = _split_rule(entry, target)
    if len(parts) > 1:
        yield _repairable(library, "overlong", entry, message, Repair(parts=parts))
    else:
        knowledge = replace(as_candidate(entry.memory), type="knowledge", id="", light="", balanced="", strict="")
        archive = _archive_command(library, entry, "Moved to knowledge.")
        yield Flaw("overlong", entry, message, f"{archive} && {_save_command(library, entry, knowledge)}")


def _split_rule(entry: Entry, most_lines: int) -> tuple[str, ...]:
    """Parts of about equal length, cut between statements, and never between a lead-in and what it leads."""
    statements = _uncuttable_runs(content_of(entry.memory))
    sizes = [count_filled_lines(statement) for statement in statements]
    part_count = math.ceil(sum(sizes) / most_lines)
    share = sum(sizes) / part_count
    parts = [""]
    filled = 0
    for statement, size in zip(statements, sizes, strict=True):
        if filled and (filled >= share or filled + size > most_lines):
            parts.append("")
            filled = 0
        parts[-1] += statement
        filled += size
    return tuple(part.strip("\n") for part in parts)


def _uncuttable_runs(content: str) -> list[str]:
    runs: list[str] = []
    is_under_heading = False
    is_under_paragraph = False
    for statement in split_statements(content):
        is_item = bool(BULLET.match(statement))
        is_led = is_under_heading or (is_item and is_under_paragraph) or bool(runs and announces(runs[-1]))
        if is_led and not is_heading(statement):
            runs[-1] += statement
        else:
            runs.append(statement)
        is_under_heading = is_under_heading or is_heading(statement)
        is_under_paragraph = is_under_paragraph or not is_item
    return runs


def _repairable(library: Library, kind: str, entry: Entry, message: str, repair: Repair) -> Flaw:
    fix = _command(library, entry, "quality-check", "--fix", _reference(entry))
    return Flaw(kind, entry, message, fix, repair=repair)


def _archive_command(library: Library, entry: Entry, reason: str) -> str:
    return _command(library, entry, "archive", "--reason", reason, _reference(entry))


def _save_command(library: Library, entry: Entry, candidate: Candidate) -> str:
    # The setting would send a save elsewhere.
    if entry.store.scope != "global" and library.settings.text("scope") != "workspace":
        return _command(library, entry, "save-session", "--scope", "workspace", candidate_line(candidate))
    return _command(library, entry, "save-session", candidate_line(candidate))


def _command(library: Library, entry: Entry, name: str, *arguments: str) -> str:
    """One that acts on the store of a memory."""
    words = ["engram", name]
    if library.session.explicit_profile:
        words += ["--profile", library.session.explicit_profile]
    if entry.store.scope == "global":
        words += ["--scope", "global"]
    return shlex.join([*words, *arguments])


def _reference(entry: Entry) -> str:
    if entry.memory.id.startswith("-"):  # it would be read as an option
        return entry.memory.path
    return entry.memory.id


def repairs(flaws: Sequence[Flaw]) -> dict[Store, list[Request]]:
    """One edit for each memory, however many flaws it has."""
    merged: dict[tuple[Store, str], tuple[Entry, Repair]] = {}
    for flaw in flaws:
        if flaw.repair:
            key = (flaw.entry.store, flaw.entry.name)
            _, earlier = merged.get(key, (flaw.entry, Repair()))
            merged[key] = flaw.entry, earlier.with_all_of(flaw.repair)
    by_store: dict[Store, list[Request]] = {}
    for entry, repair in merged.values():
        by_store.setdefault(entry.store, []).extend(_requests_for(entry, repair))
    return by_store


def _requests_for(entry: Entry, repair: Repair) -> Iterator[Request]:
    memory = entry.memory
    if repair.renames or repair.dropped_dependencies or repair.drops_lapsed_wordings:
        yield _edit(entry, repair)
    parts = [_renamed(part, repair.renames) for part in repair.parts]
    if parts:
        yield _first_part(entry, parts[0], repair)
    for number, part in enumerate(parts[1:], 2):
        yield _later_part(memory, part, f"{memory.title} ({number} of {len(parts)})")


def _renamed(text: str, renames: Mapping[str, str]) -> str:
    if not renames:
        return text
    longest_first = sorted(renames, key=len, reverse=True)
    old = "|".join(map(re.escape, longest_first))
    cited = rf"(?a)(?<![\w./-])(?P<root>\./|/|)(?P<path>{old})(?![\w-]|\.\w)"
    return re.sub(cited, lambda found: found["root"] + renames[found["path"]], text)


def _edit(entry: Entry, repair: Repair) -> Rewrite:
    memory = entry.memory
    before = entry.store.objects().text(entry.blob, entry.memory.path)
    header = split_header(normalised(before))
    fields: dict[str, str | list[str]] = {}
    if repair.dropped_dependencies:
        fields["depends_on"] = [name for name in memory.depends_on if name not in repair.dropped_dependencies]
    if memory.items("applies_to"):
        fields["applies_to"] = [_renamed(glob, repair.renames) for glob in memory.items("applies_to")]
    body = _renamed(header.body, repair.renames)
    after = set_fields(join_header(header.lines, body), fields)
    # A renamed path changes a statement and its wordings alike, so those that held still do.
    wordings = custom_wordings(normalised(before))
    if wordings or repair.drops_lapsed_wordings:
        after = set_wordings(after, {name: _renamed(text, repair.renames) for name, text in wordings.items()}, {})
    return Rewrite(Action.REPAIR, memory.id, [Change(memory.path, before, in_style_of(before, after))])


def _first_part(entry: Entry, text: str, repair: Repair) -> Candidate:
    """It keeps all that the rule had besides its text."""
    whole = as_candidate(entry.memory)
    kept = {field.name: whole.value(field.name) for field in (*LIFTED_FIELDS, FIELDS["title"], FIELDS["description"])}
    wordings = {name: _renamed(wording, repair.renames) for name, wording in whole.variants.items()}
    part = Candidate("rule", text, replace=entry.memory.id).with_values(kept | wordings)
    return part.with_values({"valid_until": entry.memory.last_day})


def _later_part(memory: Memory, text: str, title: str) -> Candidate:
    """It is loaded when and for whom the memory is. The checks stay with the first part."""
    whole = as_candidate(memory)
    reach = {
        name: value for name, value in whole.fields.items() if FIELDS[name].brings or FIELDS[name] not in LIFTED_FIELDS
    }
    return Candidate("rule", text, title).with_values(reach | {"depends_on": [memory.id], "distinct_from": []})
