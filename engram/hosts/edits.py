"""An agent's tool call: the command that it runs, the files that it touches, the lines that it adds, and its result.

Calls and results are read by the names of their fields, whichever host sent them. A host's `Tools` say how it differs.
"""

import glob
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from engram.git.changes import FileChange, is_binary
from engram.memory.model import fold
from engram.rules.checks import judge
from engram.rules.enforced import Rule, Violation
from engram.rules.shell_syntax import in_folders, simple_commands
from engram.text import decode_loosely, list_at, normalised, record_of, text_at, value_at

PATCH_START = "*** Begin Patch"
_MOST_SHELL_WORDS = 200
_MOST_MATCHED = 20
_MOST_SHELL_LETTERS = 10_000
_PATCH_HEADER = r"(?m)^\*\*\* (Add|Update|Delete) File: (.+)\n(?:\*\*\* Move to: (.+)\n)?"
_HUNK_BREAK = r"(?m)^(?:@@|\*\*\* End ).*\n?"
_OUTPUT_FIELDS = ("llmContent", "text_result_for_llm", "output", "stdout", "stderr", "error")


class ToolResult(NamedTuple):
    """How a call ended. A command may have neither failed nor succeeded, as when it goes on in the background."""

    output: str = ""
    exit_code: int | None = None
    """None unless a command ran to its end and the host tells the code."""
    is_error: bool = False
    """Whether the host reports an error. It does so for a call that was refused, too."""
    is_unfinished: bool = False
    """Whether a command goes on in the background, or was broken off."""

    @property
    def failed(self) -> bool:
        return self.is_error or bool(self.exit_code)

    @property
    def may_have_succeeded(self) -> bool:
        """Some hosts tell no exit code, and a step that an agent has taken must be able to count there."""
        return not self.failed and not self.is_unfinished


class Tools(NamedTuple):
    """A host's tools: what its hooks match, and how a call is read, in an event or in a transcript."""

    shells: tuple[str, ...] = ()
    editors: tuple[str, ...] = ()
    readers: tuple[str, ...] = ()
    delegates: tuple[str, ...] = ()
    """Those that start a sub-agent, on a host that has no event for that."""
    matcher: str = "{}"
    """The form of a hook's matcher, around the names."""
    renames: Mapping[str, str] = {}
    """The usual name of each argument that the host calls otherwise."""
    exit_sign: str = ""
    """A pattern for a command's output. The group of its last match is the exit code."""

    def arguments(self, given: Any) -> dict[str, Any]:
        """The arguments under their usual names. They may be given as an object, its JSON, or a bare patch."""
        if isinstance(given, str):
            given = {"command": given} if _is_patch(given) else record_of(given)
        if not isinstance(given, dict):
            return {}
        return {self.renames.get(name, name): value for name, value in given.items()}

    def result(self, response: Any, is_error: bool = False) -> ToolResult:
        """The result in a tool's response, which is its text or an object."""
        output = response
        if not isinstance(response, str):
            output = "\n".join(filter(None, (text_at(response, field) for field in _OUTPUT_FIELDS)))
            is_error = is_error or value_at(response, "success") is False or bool(value_at(response, "error"))
        return ToolResult(output, self.exit_code(response, output), is_error)

    def exit_code(self, response: Any, output: str) -> int | None:
        code = value_at(response, "exitCode")
        if isinstance(code, int):
            return code
        codes = re.findall(self.exit_sign, output) if self.exit_sign else []
        return int(codes[-1]) if codes else None


class Replacement(NamedTuple):
    old: str
    new: str
    everywhere: bool = False


class Edit(NamedTuple):
    path: str
    replacements: tuple[Replacement, ...] = ()
    content: str | None = None
    """The whole new text, for a tool that writes one."""
    moved_from: str = ""
    deletes: bool = False
    unplaced: str | None = None
    """New text whose lines the call does not give, such as a notebook's cell."""

    @property
    def changes_a_file(self) -> bool:
        return bool(self.replacements or self.moved_from) or self.content is not None or self.unplaced is not None

    @property
    def written(self) -> str:
        """The text that the edit writes, without the lines that a replacement only repeats."""
        lines = (self.content or self.unplaced or "").splitlines()
        for old, new, _ in self.replacements:
            repeated = set(old.splitlines())
            lines += [line for line in new.splitlines() if line not in repeated]
        return "\n".join(lines)


def _is_patch(value: object) -> bool:
    return isinstance(value, str) and value.lstrip().startswith(PATCH_START)


def command_of(arguments: dict[str, Any]) -> str:
    """The shell command that the call runs, if any."""
    command = text_at(arguments, "command")
    return "" if _is_patch(command) else command


def edits_of(arguments: dict[str, Any]) -> list[Edit]:
    """An edit for each file that the call names. A read is an edit that changes nothing."""
    if "replacements" in arguments:
        return _edits_by_file(list_at(arguments, "replacements"))
    path = _text(arguments, "file_path", "filePath", "notebook_path")
    # Each host has a name of its own for a patch. Beside a path, though, it may be the text that is written there.
    values = [arguments.get("command")] if path else arguments.values()
    patch = next(filter(_is_patch, values), None)
    if patch:
        return list(_patch_edits(normalised(patch)))
    if not path:
        return []
    unplaced = _text(arguments, "new_source", "code")
    return [Edit(path, tuple(_replacements(arguments)), _text(arguments, "content"), unplaced=unplaced)]


def changing_edits(arguments: dict[str, Any], folder: str) -> list[Edit]:
    """Those of a call's edits that change a file, with whole paths. `folder` is where relative ones start."""
    edits = []
    for edit in edits_of(arguments):
        if edit.changes_a_file:
            moved_from = edit.moved_from and os.path.join(folder, edit.moved_from)
            edits.append(edit._replace(path=os.path.join(folder, edit.path), moved_from=moved_from))
    return edits


def _edits_by_file(changes: list[Any]) -> list[Edit]:
    """The edits of changes that each name their own file. Those to one file build on each other."""
    by_file: dict[str, list[Replacement]] = {}
    for change in changes:
        path = _text(change, "filePath")
        if path:
            by_file.setdefault(path, []).extend(_replacements(change))
    return [Edit(path, tuple(replacements)) for path, replacements in by_file.items()]


def _text(arguments: dict[str, Any], *names: str) -> str | None:
    for name in names:
        value = value_at(arguments, name)
        if isinstance(value, str):
            return normalised(value)
    return None


def _replacements(arguments: dict[str, Any]) -> Iterator[Replacement]:
    for change in list_at(arguments, "edits") or [arguments]:
        new = _text(change, "new_string", "newString")
        if new is None:
            continue
        old = _text(change, "old_string", "oldString") or ""
        everywhere = change.get("replace_all") or change.get("replaceAll") or change.get("allow_multiple")
        yield Replacement(old, new, bool(everywhere))


def _patch_edits(patch: str) -> Iterator[Edit]:
    """The edits of a patch in the format of `apply_patch`, which several hosts share."""
    pieces = re.split(_PATCH_HEADER, patch)
    for at in range(1, len(pieces), 4):
        action, path, destination, body = pieces[at : at + 4]
        if action == "Add":
            yield Edit(path.strip(), content=_side(body, "+"))
        elif action == "Delete":
            yield Edit(path.strip(), content="", deletes=True)
        else:
            hunks = [_hunk(text) for text in re.split(_HUNK_BREAK, body) if text]
            yield Edit((destination or path).strip(), tuple(hunks), moved_from=path.strip())


def _hunk(text: str) -> Replacement:
    old = _side(text, " -")
    new = _side(text, " +")
    if not old:
        return Replacement("", new)
    # The leading line break keeps it from matching in the middle of a line.
    return Replacement(f"\n{old}", f"\n{new}")


def _side(hunk: str, marks: str) -> str:
    lines = hunk.removesuffix("\n").split("\n")
    return "".join(f"{line[1:]}\n" for line in lines if line[:1] in marks)


def touched_paths(arguments: dict[str, Any], folder: str) -> list[str]:
    edits = edits_of(arguments)
    if edits:
        return [edit.path for edit in edits]
    command = _text(arguments, "command") or ""
    return _files_named(command, os.path.join(folder, _text(arguments, "workdir") or ""))


def _files_named(line: str, start: str) -> list[str]:
    """The files that a shell line names or creates. A pattern stands for the first few that it matches."""
    paths = []
    for command, folder in in_folders(simple_commands(line[:_MOST_SHELL_LETTERS]), start):
        targets = [word for _, word in command.redirects]
        for word in " ".join([*command.words, *targets]).split()[:_MOST_SHELL_WORDS]:
            if os.path.isfile(os.path.join(folder, word)):
                paths.append(os.path.join(folder, word))
            elif "*" in word and "\0" not in word:
                matched = islice(glob.iglob(os.path.join(glob.escape(folder), word)), _MOST_MATCHED)
                paths += filter(os.path.isfile, matched)
        created = [word for sign, word in command.redirects if sign.endswith(">") and not word.startswith("/dev/")]
        if command.words[0] in ("touch", "tee"):
            created += [word for word in command.words[1:] if not word.startswith("-")]
        paths += [os.path.join(folder, word) for word in created if word.isprintable()]
    return list(dict.fromkeys(paths))[:_MOST_SHELL_WORDS]


def _as_stored(path: Path) -> Path:
    """The path as the disk spells it. macOS ignores case, and whether accents are composed."""
    stored = Path(path.anchor)
    for name in path.parts[1:]:
        stored /= _stored_name(stored, name)
    return stored


def _stored_name(folder: Path, name: str) -> str:
    may_be_another_spelling = os.path.lexists(folder / name.swapcase()) and os.path.lexists(folder / name)
    if not may_be_another_spelling or not os.access(folder, os.R_OK):
        return name
    names = os.listdir(folder)
    if name in names:
        return name
    for other in names:
        if fold(other) == fold(name):
            return other
    return name


def inside(root: Path, folder: str, path: str) -> str | None:
    """The path as git would name it, or None when it lies outside the project."""
    real = _as_stored(Path(folder, path).resolve())
    top = _as_stored(root.resolve())
    if not real.is_relative_to(top):
        return None
    return real.relative_to(top).as_posix()


def _change_made_by(edit: Edit, root: Path, is_past: bool) -> FileChange | None:
    """What git would show of the edit. None for a binary file, or one outside the project.

    An edit that `is_past` is judged by its own text, since the file has moved on.
    """
    path = inside(root, str(root), edit.path)
    if not path:
        return None
    file = root / (edit.moved_from or edit.path)
    before, after = _before_and_after(edit, None if is_past else file)
    if is_binary(after):
        return None
    old = before.split("\n")
    new = after.split("\n")
    old_path = inside(root, str(root), edit.moved_from or edit.path)
    if edit.deletes:
        return FileChange(path, None, old[1:], [], lambda: "")
    if old_path == path:
        same, removed, added = _differing_lines(old, new)
        return FileChange(path, path, removed, added, lambda: after[1:], removed_at=range(same, same + len(removed)))
    if not old_path:
        old = []
    return FileChange(old_path or path, path, old[1:], list(enumerate(new))[1:], lambda: after[1:])


def _differing_lines(old: list[str], new: list[str]) -> tuple[int, list[str], list[tuple[int, str]]]:
    """Where the common beginning ends, and up to the common ending the old lines, and the new with their numbers."""
    same = 0
    while same < min(len(old), len(new)) and old[same] == new[same]:
        same += 1
    removed = old[same:]
    added = list(enumerate(new))[same:]
    while removed and added and removed[-1] == added[-1][1]:
        removed.pop()
        added.pop()
    return same, removed, added


def _before_and_after(edit: Edit, file: Path | None) -> tuple[str, str]:
    """The file's text before and after the edit. Both start with an empty line 0."""
    before = "\n"
    if file and file.is_file():
        before += decode_loosely(file.read_bytes())
    after = before
    if edit.content is not None:
        after = "\n" + edit.content
    for old, new, everywhere in edit.replacements:
        if not old or old not in after:  # hosts also accept near matches; what the two texts share is still not new
            before += "\n" + old
            after = after.removesuffix("\n") + "\n" + new
        elif everywhere:
            after = after.replace(old, new)
        else:
            after = after.replace(old, new, 1)
    return before, after


def edited_paths(edits: Sequence[Edit], root: Path) -> list[str]:
    """Those in the project, from its top. A move writes to both of its paths."""
    named = [path for edit in edits for path in (edit.moved_from, edit.path) if path]
    return list(dict.fromkeys(filter(None, (inside(root, str(root), path) for path in named))))


def edit_violations(rules: Sequence[Rule], edits: Sequence[Edit], root: Path, is_past: bool = False) -> list[Violation]:
    def changes() -> list[FileChange]:
        return list(filter(None, (_change_made_by(edit, root, is_past) for edit in edits)))

    return judge(rules, "edited paths", lambda: edited_paths(edits, root)) or judge(rules, "changes", changes)
