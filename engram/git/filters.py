"""Git's attributes and filters, such as git-crypt and LFS, as they apply to a store's files."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from engram.errors import CannotCommit
from engram.git.repo import GitError, Repo, one_a_line, run_git
from engram.text import decode_loosely, exact_bytes, exact_text

_NO_FILTER = ("unspecified", "unset", "set")
_SYSTEM_CONFIG = Path("/etc/gitconfig")
_SYSTEM_ATTRIBUTES = Path("/etc/gitattributes")
_MOST_CONFIG_FILES = 50


class BlobAt(NamedTuple):
    blob: str
    path: str
    """From the top of the work tree."""


def filter_name(repo: Repo, path: str) -> str | None:
    _, _, name = repo.fields("check-attr", "-z", "filter", "--", path)
    return None if name in _NO_FILTER else name


def smudged(repo: Repo, blobs: Sequence[BlobAt]) -> list[bytes]:
    """What a checkout would write for each."""
    # The size that git can print is the blob's and not the text's, so a mark that no text holds parts the answers.
    mark = os.urandom(16).hex()
    questions = [f"{blob} {path}".replace("\n", " ") for blob, path in blobs]
    output = repo.run("cat-file", "--filters", f"--batch={mark}", stdin=one_a_line(questions))
    _, *texts = f"\n{output}".split(f"\n{mark}\n")
    return [exact_bytes(text) for text in texts]


def write_cleaned(repo: Repo, path: str, text: str, name: str) -> str:
    """The blob that `git add` would make with the filter of that name."""
    insisting = ("-c", f"filter.{name}.required=true")  # or git stores the bare text when the filter is missing
    try:
        return repo.run(*insisting, "hash-object", "-w", "--stdin", f"--path={path}", stdin=exact_bytes(text))
    except GitError:
        raise CannotCommit(
            f"{path} must pass through the git filter {name!r}, which fails or is missing in this clone; "
            f"set it up, as with `git-crypt unlock` or `git lfs install`"
        ) from None


def smudge_text(repo: Repo, path: str, stored: str) -> str:
    if not stored:
        return ""
    blob = repo.run("hash-object", "-w", "--stdin", "--no-filters", stdin=exact_bytes(stored))
    (data,) = smudged(repo, [BlobAt(blob, path)])
    return exact_text(data)


def clean_text(repo: Repo, path: str, text: str) -> str:
    name = filter_name(repo, path)
    if not name:
        return text
    blob = write_cleaned(repo, path, text, name)
    return exact_text(run_git(repo.work_tree, "cat-file", "blob", blob, inherit=repo.is_project))


class _Patterns:
    def __init__(self, patterns: list[str]) -> None:
        self.patterns = patterns
        self._endings = tuple(re.split(r"[*?]", pattern)[-1] for pattern in patterns)

    def match(self, path: str) -> bool:
        if not path.endswith(self._endings):  # quick, since a project may name a hundred kinds of file for LFS
            return False
        return any(fnmatchcase(path, pattern) for pattern in self.patterns)


class Attributes:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._by_folder: dict[str, _Patterns] = {}

    def may_filter(self, path: str) -> bool:
        """`path` is from the top of the work tree."""
        folder, _, _ = path.rpartition("/")
        return self._patterns(folder).match(f"/{path.lower()}")

    def _patterns(self, folder: str) -> _Patterns:
        """Those that set a filter and apply in a folder."""
        if folder not in self._by_folder:
            own = _filter_patterns(self._repo.work_tree / folder / ".gitattributes")
            self._by_folder[folder] = _Patterns(own + self._inherited_patterns(folder))
        return self._by_folder[folder]

    def _inherited_patterns(self, folder: str) -> list[str]:
        if folder:
            return self._patterns(folder.rpartition("/")[0]).patterns
        files = [self._repo.common_dir / "info/attributes", _user_folder() / "attributes", _SYSTEM_ATTRIBUTES]
        for name in _values("attributesfile", _config_text(self._repo)):
            files.append(self._repo.work_tree / os.path.expanduser(name))
        patterns = []
        for file in files:
            patterns += _filter_patterns(file)
        return patterns


def _filter_patterns(file: Path) -> list[str]:
    patterns = []
    for line in _text(file).lower().split("\n"):
        words = line.split()
        if "filter=" in line and not words[0].startswith("#"):
            patterns.append(_widened(words[0]))
    return patterns


def _widened(pattern: str) -> str:
    """For `fnmatch`: a pattern that matches at least what git's does, from any folder."""
    if pattern.startswith(('"', "[attr]")):
        return "*"
    plain = re.sub(r"\*\*/|\[.*\]|\\", "*", pattern.lstrip("/"))
    return f"*/{plain}"


def repository_at(work_tree: Path) -> Repo:
    """The repository whose top this is, found as git lays it out."""
    git_dir = work_tree / os.environ.get("GIT_DIR", ".git")
    if git_dir.is_file():
        git_dir = work_tree / _text(git_dir).removeprefix("gitdir:").strip()
    common_dir = git_dir / _text(git_dir / "commondir").strip()
    return Repo(work_tree, git_dir, common_dir, is_project=True)


def smudge_commands(repo: Repo) -> str:
    """Changes when a filter is set up or taken away, and with it what a blob reads as."""
    config = _config_text(repo)
    return "\n".join(_values("smudge", config) + _values("process", config))


def _config_text(repo: Repo) -> str:
    """All the configuration files that git may read here, with those that they include."""
    files = [repo.common_dir / "config", repo.git_dir / "config.worktree", _user_folder() / "config", _SYSTEM_CONFIG]
    files.append(Path(os.environ.get("GIT_CONFIG_GLOBAL") or os.path.expanduser("~/.gitconfig")))
    texts: list[str] = []
    while files and len(texts) < _MOST_CONFIG_FILES:  # includes can go in a circle
        file = files.pop()
        texts.append(_text(file))
        for name in _values("path", texts[-1]):
            files.append(file.parent / os.path.expanduser(name))
    return "\n".join(texts)


def _values(key: str, config: str) -> list[str]:
    found = re.findall(rf"(?im)(?:^|\])[ \t]*{key}[ \t]*=([^#;\n]*)", config)
    return [value.strip(' \t"') for value in found]


def _user_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")) / "git"


def _text(file: Path) -> str:
    try:
        return decode_loosely(file.read_bytes())
    except OSError:
        return ""
