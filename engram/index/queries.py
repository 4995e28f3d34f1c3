"""Questions about many memories and passages at once, which an index answers without reading them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from unicodedata import normalize

from engram.index.database import Entry, Index
from engram.index.library import SERVABLE, Handle, Library, by_layer
from engram.index.schema import Signs
from engram.memory.model import subscription_of, today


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
    return index.query(sql, list(numbers))


def all_blobs(index: Index) -> dict[int, str]:
    return dict(index.query("SELECT number, blob FROM memories"))


def blobs_of(index: Index, numbers: Iterable[int]) -> dict[int, str]:
    sql = "SELECT number, blob FROM memories WHERE number IN (SELECT value FROM json_each(?))"
    return dict(index.query(sql, list(numbers)))


def numbers_of_blobs(index: Index, starts: Iterable[str]) -> list[tuple[int, str]]:
    """The memories whose blob ids start in these ways, each with its start."""
    sql = "SELECT number, value FROM json_each(?) JOIN memories ON blob BETWEEN value AND value || 'g'"
    return index.query(sql, list(starts))


def _servable(library: Library, where: str, *parameters: object, limit: int = -1) -> list[Entry]:
    handles: list[Handle] = []
    for layer in range(len(library.indexes)):
        handles += library.select(layer, where, *parameters, limit=limit)
    return library.fetch(handles)


def _total(indexes: Iterable[Index], sql: str, *parameters: object) -> int:
    return sum(int(number) for index in indexes for (number,) in index.query(sql, *parameters))


def always_entries(library: Library) -> list[Entry]:
    return _servable(library, "always = 1 ORDER BY type, key")


def unconditional_entries(library: Library) -> list[Entry]:
    """Those that are not marked `always` and wait for no file, command or error. Rules come first."""
    return _servable(library, "NOT always AND NOT has_condition ORDER BY type != 'rule', key")


def _not_among(index: Index) -> str:
    """A condition on memories, whose second parameter is a JSON list of names."""
    return f"'{index.layer.name}' || path NOT IN (SELECT value FROM json_each(?2))"


def optional_size(library: Library, sent: Iterable[str]) -> int:
    """About how many bytes the texts of `unconditional_entries` have, but for those with these names."""
    size = 0
    for index in library.indexes:
        sql = f"""SELECT total(size) FROM passages JOIN memories ON memories.number = memory
                  WHERE {SERVABLE} AND NOT always AND NOT has_condition AND {_not_among(index)}"""
        size += _total([index], sql, today(), list(sent))
    return size


def has_imports(index: Index) -> bool:
    return bool(index.query("SELECT 1 FROM facets WHERE kind = 'source_files' LIMIT 1"))


def guidance_size(library: Library) -> int:
    """The bytes of the imported rules that have no condition."""
    sql = f"""SELECT total(length(CAST(body AS BLOB))) FROM memories JOIN texts USING (number)
              WHERE number IN (SELECT number FROM facets WHERE kind = 'source_files')
              AND {SERVABLE} AND type = 'rule' AND NOT has_condition"""
    return _total(library.indexes, sql, today())


def unconditional_from(library: Library, files: Iterable[str]) -> list[Entry]:
    """The memories that were imported from these files, and wait for nothing."""
    imported = "SELECT number FROM facets WHERE kind = 'source_files' AND value IN (SELECT value FROM json_each(?2))"
    return _servable(library, f"NOT has_condition AND number IN ({imported})", list(files))


def worth_naming(library: Library, most: int) -> list[Entry]:
    """Skills, which no one would guess at, then the longest memories. Those with a condition arrive by themselves."""
    order = "has_condition, type != 'skill', length DESC, number"
    return _servable(library, f"NOT always ORDER BY {order}", limit=most)


def servable_count(library: Library) -> int:
    """Nothing hides a memory of the first store, so only those with roles or branches need a look."""
    sql = f"SELECT count(*) FROM memories WHERE {SERVABLE} AND roles || branches = ''"
    count = _total(library.indexes[:1], sql, today())
    for layer in range(len(library.indexes)):
        count += len(library.select(layer, "1" if layer else "roles || branches != ''"))
    return count


def commonest_tags(library: Library, most: int) -> list[str]:
    counts: Counter[str] = Counter()
    for index in library.indexes:
        sql = "SELECT value, count(*) FROM facets WHERE kind = 'tags' GROUP BY value ORDER BY 2 DESC, 1 LIMIT ?"
        counts.update(dict(index.query(sql, most)))
    return [tag for tag, _ in counts.most_common(most)]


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


def count_of_type(library: Library, kind: str) -> int:
    return _total(library.indexes, "SELECT count(*) FROM memories WHERE ? IN ('', type)", kind)


def by_title(library: Library, kind: str, most: int) -> list[Handle]:
    sql = "SELECT lower(title), number FROM memories WHERE ? IN ('', type) ORDER BY 1, 2 LIMIT ?"
    rows = []
    for layer, index in enumerate(library.indexes):
        for title, number in index.query(sql, kind, most):
            rows.append((title, Handle(layer, number)))
    return [handle for _, handle in sorted(rows)]


def with_words_in_name(library: Library, kind: str, words: list[str], most: int) -> list[Handle]:
    return _containing(library, kind, words, most, "memories", "title || ' ' || id")


def with_words_in_text(library: Library, kind: str, words: list[str], most: int) -> list[Handle]:
    return _containing(library, kind, words, most, "memories JOIN texts USING (number)", "body")


def _containing(library: Library, kind: str, words: list[str], most: int, tables: str, column: str) -> list[Handle]:
    """Ranking knows whole words. This finds one that is still being typed, and memories that are not served."""
    tests = []
    patterns = []
    for word in words:
        if word.isascii():
            tests.append(f"{column} LIKE ? ESCAPE '^'")
            patterns.append(_like_pattern(word))
        else:  # LIKE knows the two cases of ASCII letters only
            tests.append(f"({column} GLOB ? OR {column} GLOB ?)")
            patterns += [_glob_in_any_case(normalize("NFC", word)), _glob_in_any_case(normalize("NFD", word))]
    sql = f"SELECT number FROM {tables} WHERE ? IN ('', type) AND {' AND '.join(tests)} LIMIT {most}"
    handles = []
    for layer, index in enumerate(library.indexes):
        handles += [Handle(layer, number) for (number,) in index.query(sql, kind, *patterns)]
    return handles


def _like_pattern(word: str) -> str:
    escaped = word.replace("^", "^^").replace("%", "^%").replace("_", "^_")
    return f"%{escaped}%"


def _glob_in_any_case(word: str) -> str:
    pieces = []
    for letter in word:
        forms = {form for form in (letter, letter.lower(), letter.upper(), letter.casefold()) if len(form) == 1}
        if len(forms) > 1 or letter in "*?[":
            pieces.append(f"[{''.join(sorted(forms))}]")
        else:
            pieces.append(letter)
    return f"*{''.join(pieces)}*"


class Weighed(NamedTuple):
    memory: Handle
    name: str
    blob: str
    is_guidance: bool
    """Whether it is the prose of an imported rule: text that was written to be always in view."""
    is_from_a_document: bool
    position: int
    weight: float


def _passages(library: Library, layer: int, weights: Signs, where: str, *parameters: object) -> dict[Handle, Weighed]:
    index = library.indexes[layer]
    weight = " + ".join(f"{float(factor)} * {sign}" for sign, factor in weights._asdict().items())
    sql = (
        f"SELECT passages.number, memory, '{index.layer.name}' || path, blob, is_guidance, is_from_a_document,"
        f" position, {weight} AS weight FROM passages JOIN memories ON memories.number = memory"
        f" WHERE {SERVABLE} AND {where}"
    )
    found = {}
    for number, memory, *rest in index.query(sql, today(), *parameters):
        found[Handle(layer, number)] = Weighed(Handle(layer, memory), *rest)
    return found


def _only_servable(library: Library, found: dict[Handle, Weighed]) -> dict[Handle, Weighed]:
    servable = library.servable({passage.memory for passage in found.values()})
    return {handle: passage for handle, passage in found.items() if passage.memory in servable}


def weighed(
    library: Library, passages: Iterable[Handle], memories: Iterable[Handle], weights: Signs
) -> dict[Handle, Weighed]:
    """Some passages, and all those of some memories, as far as they may be served."""
    found: dict[Handle, Weighed] = {}
    for column, handles in (("passages.number", passages), ("memory", memories)):
        for layer, numbers in by_layer(handles).items():
            found |= _passages(library, layer, weights, f"{column} IN (SELECT value FROM json_each(?2))", numbers)
    return _only_servable(library, found)


def weightiest_orders(library: Library, weights: Signs, most: int, sent: Iterable[str]) -> list[Weighed]:
    """The prose of rules that have no condition and are not marked `always`: most binding first, documents last."""
    where = "type = 'rule' AND NOT always AND NOT has_condition AND NOT is_example"
    order = "ORDER BY is_from_a_document, weight DESC, passages.number LIMIT ?3"
    found: dict[Handle, Weighed] = {}
    for layer, index in enumerate(library.indexes):
        found |= _passages(library, layer, weights, f"{where} AND {_not_among(index)} {order}", list(sent), most)
    orders = _only_servable(library, found).values()
    return sorted(orders, key=lambda passage: (passage.is_from_a_document, -passage.weight))
