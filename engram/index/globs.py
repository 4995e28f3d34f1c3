"""Path patterns, as in .gitignore, and the paths that a text names.

They are compiled to plain regular expressions, which the index keeps, so that a hook can match without pathspec.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from engram.stores.store import WORKSPACE_PREFIX

_MOST_ALTERNATIVES = 256
# Web frameworks name files and folders so: `[id]/`, `[...slug]`, `[[lang]]`. Nobody means a set of letters by them.
_ROUTE_NAME = r"(?<![^/!])(?:\[[A-Za-z_]\w+\](?=/|$)|\[\.\.\.\w+\]|\[\[[.\w]+\]\])"
Compiled = Sequence[tuple[str, str, bool]]
"""For each pattern: text that a matching path must hold, its expression, and whether it includes or excludes."""

_DELIMITERS = str.maketrans(dict.fromkeys("`'\"<>,;", " "))


def _without_braces(pattern: str) -> list[str]:
    done: list[str] = []
    waiting = [pattern]
    while waiting and len(done) + len(waiting) < _MOST_ALTERNATIVES:
        one = waiting.pop()
        if braces := re.search(r"\{([^{}]*,[^{}]*)\}", one):
            waiting += [one[: braces.start()] + choice + one[braces.end() :] for choice in braces[1].split(",")]
        else:
            done.append(one)
    return done + waiting


def _with_plain_brackets(text: str) -> str:
    return re.sub(r"(?<!\\)[\[\]]", r"\\\g<0>", text)


def _readings(pattern: str) -> list[str]:
    """The globs that a pattern stands for. Where it could be meant in two ways, it is both."""
    readings = []
    for spelling in (pattern, pattern.replace("\\", "/")):
        glob = re.sub(r"^(!?)\./", r"\1/", spelling)
        glob = re.sub(_ROUTE_NAME, lambda found: _with_plain_brackets(found[0]), glob)
        readings += [glob, _with_plain_brackets(glob)]
    for glob in list(readings):
        if glob.rstrip().endswith("/*") and not glob.startswith("!"):
            readings.append(f"{glob.rstrip()}/")  # git takes the folders that it matches whole, and pathspec does not
    return list(dict.fromkeys(readings))


def compile_globs(patterns: Iterable[str]) -> Compiled:
    """As in git, a malformed pattern matches nothing."""
    from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

    globs = []
    for pattern in patterns:
        for alternative in _without_braces(unicodedata.normalize("NFC", pattern)):
            globs += _readings(alternative)
    compiled = []
    for glob in globs:
        with suppress(ValueError, re.error):
            parsed = GitIgnoreBasicPattern(glob)
            if parsed.regex and parsed.include is not None:
                literal = max(re.split(r"[*?/!\\\s]|\[.*", glob), key=len)
                compiled.append((literal, str(parsed.regex.pattern), parsed.include))
    return compiled


def top_folder(pattern: str) -> str:
    """The folder at the top of the project that a pattern is tied to by a slash inside it. Empty when in doubt."""
    tied = re.match(r"(?:\.?/)?(\.?\w[\w.-]*)/[\w*]", pattern, re.ASCII)
    return tied[1] if tied else ""


def matches(compiled: Compiled, path: str) -> bool:
    """The last pattern that matches decides."""
    path = unicodedata.normalize("NFC", path)
    for literal, regex, includes in reversed(compiled):
        if literal in path and re.search(regex, path):
            return includes
    return False


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    compiled = compile_globs(patterns)
    return lambda path: matches(compiled, path)


def ignore_matcher(text: str) -> Callable[[str], bool]:
    """Whether an ignore file names a memory: by its path in the store, or by that in the project."""
    is_named = matcher(text.split("\n"))
    return lambda path: is_named(path) or is_named(WORKSPACE_PREFIX + path)


def _path_in(word: str) -> str | None:
    written = word.lstrip("@*").removeprefix("./").removeprefix(".\\")
    start = re.match(r"[\w./\\@+\[\]()-]+", written)
    if not start:
        return None
    path = start[0].replace("\\", "/").rstrip(".")
    is_pattern = written[len(path) :].startswith(("*", "{", "?"))
    is_vague = ".." in path.split("/") or "..." in path.replace("[...", "")
    if is_pattern or is_vague or not re.search(r"\w/|\.[A-Za-z]\w{0,11}$", path):
        return None
    return path.rstrip("/")


def _words(text: str) -> list[str]:
    """Parentheses part words, but for those that name a folder, as in `app/(auth)/page.tsx`."""
    spaced = text.translate(_DELIMITERS)
    if "/(" not in spaced:
        return spaced.replace("(", " ").replace(")", " ").split()
    return re.findall(r"(?:/\([\w.-]+\)(?=/)|[^\s()])+", spaced)


def named_paths(text: str) -> list[str]:
    """Words that could be paths: they hold a slash or end in an extension."""
    found: dict[str, None] = {}
    for word in _words(text):
        may_be_path = ("/" in word or "." in word[:-1]) and "://" not in word and len(word) < 300
        if may_be_path and (path := _path_in(word)):
            found[path] = None
    return list(found)
