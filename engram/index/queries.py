"""Questions about many memories at once, which an index answers without reading their texts."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence

from engram.index.database import Entry, Index
from engram.index.library import SERVABLE, Handle, Library
from engram.memory.model import subscription_of, today


def _listed(values: Iterable[object]) -> str:
    return json.dumps(list(values))


def counts_by_type(index: Index) -> dict[str, int]:
    return dict(index.query("SELECT type, count(*) FROM memories GROUP BY type"))


def active_entries(index: Index) -> list[Entry]:
    """Those that are neither superseded nor ignored."""
    return index.entries("NOT retired AND NOT ignored ORDER BY path")


def ids_and_keys(index: Index) -> list[tuple[str, str]]:
    return index.query("SELECT id, key FROM memories")


def unretired_keys(index: Index) -> list[tuple[int, str]]:
    """Each after its memory's number, in order of path."""
    return index.query("SELECT number, key FROM memories WHERE NOT retired ORDER BY path")


def keys_by_name(index: Index) -> dict[str, str]:
    """Under each name that `depends_on` may call a memory by. An id wins over a file name."""
    keys = dict(index.query("SELECT stem, key FROM memories ORDER BY path"))
    for (key,) in index.query("SELECT key FROM memories"):
        keys[key] = key
    return keys


def entries_with_text(index: Index, text: str) -> list[Entry]:
    """Those whose body has the text, in upper or lower case ASCII."""
    return index.entries("body LIKE '%' || ? || '%'", text)


def paths_by_shared_id(index: Index) -> list[list[str]]:
    """For each id that several local memories have, or several subscribed ones, their paths."""
    shared = "SELECT key FROM memories GROUP BY key HAVING count(*) > 1"
    holders: dict[tuple[str, bool], list[str]] = {}
    for key, path in index.query(f"SELECT key, path FROM memories WHERE key IN ({shared})"):
        holders.setdefault((key, bool(subscription_of(path))), []).append(path)
    return [paths for paths in holders.values() if len(paths) > 1]


def globs_that_may_match(index: Index, paths: Sequence[str]) -> list[tuple[int, str, int]]:
    """Each memory's number, its compiled globs as JSON, and the length of the longest literal that a path holds."""
    return index.query(
        "SELECT globs.number, globs.value, max(length(hints.value)) FROM facets AS hints JOIN facets AS globs"
        " INDEXED BY facets_by_number ON globs.number = hints.number AND globs.kind = 'globs'"
        " WHERE hints.kind = 'glob_literal' AND instr(?, hints.value) GROUP BY globs.number",
        "\n".join(paths),
    )


def cited_paths(index: Index, numbers: Iterable[int]) -> list[tuple[int, str]]:
    sql = "SELECT number, value FROM facets WHERE number IN (SELECT value FROM json_each(?)) AND +kind = 'cites'"
    return index.query(sql, _listed(numbers))


def all_blobs(index: Index) -> dict[int, str]:
    return dict(index.query("SELECT number, blob FROM memories"))


def blobs_of(index: Index, numbers: Iterable[int]) -> dict[int, str]:
    sql = "SELECT number, blob FROM memories WHERE number IN (SELECT value FROM json_each(?))"
    return dict(index.query(sql, _listed(numbers)))


def numbers_of_blobs(index: Index, starts: Iterable[str]) -> list[tuple[int, str]]:
    """The memories whose blob ids start in these ways, each with its start."""
    sql = "SELECT number, value FROM json_each(?) JOIN memories ON blob BETWEEN value AND value || 'g'"
    return index.query(sql, _listed(starts))


def _servable_in_order(library: Library, condition: str, limit: int) -> list[Entry]:
    handles: list[Handle] = []
    for layer in range(len(library.indexes)):
        handles += library.select(layer, condition, limit=limit)
    return library.fetch(handles)


def always_entries(library: Library) -> list[Entry]:
    return _servable_in_order(library, "always = 1 ORDER BY type, key", -1)


def unconditional_entries(library: Library) -> list[Entry]:
    """Those that are not marked `always` and wait for no file, command or error. Rules come first."""
    return _servable_in_order(library, "NOT always AND NOT has_condition ORDER BY type != 'rule', key", -1)


def optional_size(library: Library) -> int:
    """About how many bytes the texts of `unconditional_entries` have."""
    sql = f"""SELECT total(size) FROM passages JOIN memories ON memories.number = memory
              WHERE {SERVABLE} AND NOT always AND NOT has_condition"""
    return sum(int(index.query(sql, today())[0][0]) for index in library.indexes if index.layer.tree)


def has_imports(index: Index) -> bool:
    return bool(index.query("SELECT 1 FROM facets WHERE kind = 'source_files' LIMIT 1"))


def guidance_sizes(library: Library) -> tuple[int, int]:
    """The bytes of the imported rules that have no condition, and of those among them that are marked `always`."""
    size = "length(CAST(body AS BLOB))"
    sql = f"""SELECT total({size}), total(always * {size}) FROM memories JOIN texts USING (number)
              WHERE number IN (SELECT number FROM facets WHERE kind = 'source_files')
              AND {SERVABLE} AND type = 'rule' AND NOT has_condition"""
    rows = [index.query(sql, today())[0] for index in library.indexes if index.layer.tree]
    return int(sum(row[0] for row in rows)), int(sum(row[1] for row in rows))


def worth_naming(library: Library, most: int) -> list[Entry]:
    """Skills, which no one would guess at, then the longest memories. Those with a condition arrive by themselves."""
    order = "has_condition, type != 'skill', length DESC, number"
    return _servable_in_order(library, f"NOT always ORDER BY {order}", most)


def servable_count(library: Library) -> int:
    """Nothing hides a memory of the first store, so only those with roles need a look. Each start hook asks this."""
    if not library.indexes:
        return 0
    count = len(library.select(0, "roles != ''"))
    for (for_all,) in library.indexes[0].query(
        f"SELECT count(*) FROM memories WHERE {SERVABLE} AND roles = ''", today()
    ):
        count += for_all
    for layer in range(1, len(library.indexes)):
        count += len(library.select(layer, "1"))
    return count


def commonest_tags(library: Library, most: int) -> list[str]:
    counts: Counter[str] = Counter()
    for index in library.indexes:
        sql = "SELECT value, count(*) FROM facets WHERE kind = 'tags' GROUP BY value ORDER BY 2 DESC, 1 LIMIT ?"
        counts.update(dict(index.query(sql, most)))
    return [tag for tag, _ in counts.most_common(most)]


def most_binding(library: Library, most: int) -> list[Entry]:
    """`always` memories, then rules, then the others. `most` counts for each store."""
    entries = _servable_in_order(library, "1 ORDER BY always DESC, type != 'rule', key", most)
    return sorted(entries, key=lambda entry: not entry.memory.always)


def users_by_prerequisite(library: Library) -> dict[str, list[Handle]]:
    users: dict[str, list[Handle]] = {}
    for layer, index in enumerate(library.indexes):
        for need, number in index.query("SELECT value, number FROM facets WHERE kind = 'depends_on'"):
            users.setdefault(need, []).append(Handle(layer, number))
    return users


def source_files(index: Index) -> list[str]:
    """The files that memories were imported from."""
    return [file for (file,) in index.query("SELECT DISTINCT value FROM facets WHERE kind = 'source_files'")]


def patterns_in(index: Index, field: str) -> list[tuple[str, int]]:
    """Each pattern of that field, with its memory's number."""
    return index.query("SELECT value, number FROM facets WHERE kind = ?", field)
