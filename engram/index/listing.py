"""Listing memories by title, or by text that they contain. `kind` is a type, or empty for all types."""

from unicodedata import normalize

from engram.index.library import Handle, Library


def count_of_type(library: Library, kind: str) -> int:
    sql = "SELECT count(*) FROM memories WHERE ? IN ('', type)"
    return sum(count for index in library.indexes for (count,) in index.query(sql, kind))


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
