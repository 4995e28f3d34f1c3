"""What an agent's tool call does to files: which it touches, and which lines it would add."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

_MOST_SHELL_WORDS = 200
_PATCH_HEADER = re.compile(r"(?m)^\*\*\* (Add|Update|Delete) File: (.+)\n(?:\*\*\* Move to: (.+)\n)?")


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


def _text(arguments: dict[str, Any], *names: str) -> str | None:
    return next((value.replace("\r\n", "\n") for name in names if isinstance(value := arguments.get(name), str)), None)


def _side(hunk: str, marks: str) -> str:
    return "".join(f"{line[1:]}\n" for line in hunk.removesuffix("\n").split("\n") if line[:1] in marks)


def _hunk(text: str) -> Replacement:
    """The leading line break keeps it from matching in the middle of a line."""
    old, new = _side(text, " -"), _side(text, " +")
    return Replacement(f"\n{old}", f"\n{new}") if old else Replacement("", new)


def _patch_edits(patch: str) -> Iterator[Edit]:
    """The patch format of Codex's `apply_patch`, which OpenCode shares."""
    pieces = _PATCH_HEADER.split(patch)[1:]
    for action, path, destination, body in zip(*(pieces[at::4] for at in range(4)), strict=True):
        if action == "Add":
            yield Edit(path.strip(), content=_side(body, "+"))
            continue
        hunks = filter(None, re.split(r"(?m)^(?:@@|\*\*\* End ).*\n?", body))
        yield Edit((destination or path).strip(), tuple(map(_hunk, hunks)), moved_from=path.strip())


def edits_of(arguments: dict[str, Any]) -> list[Edit]:
    """A read is an edit that changes nothing."""
    patch = _text(arguments, "patchText", "command") or ""
    if patch.lstrip().startswith("*** Begin Patch"):
        return list(_patch_edits(patch))
    if not (path := _text(arguments, "file_path", "filePath", "notebook_path")):
        return []
    replacements = tuple(
        Replacement(
            _text(one, "old_string", "oldString") or "",
            new,
            any(one.get(name) for name in ("replace_all", "replaceAll", "allow_multiple")),
        )
        for one in arguments.get("edits") or [arguments]
        if (new := _text(one, "new_string", "newString")) is not None
    )
    return [Edit(path, replacements, _text(arguments, "content"))]


def touched_paths(arguments: dict[str, Any], folder: str) -> list[str]:
    if edits := edits_of(arguments):
        return [edit.path for edit in edits]
    words = re.findall(r"[^\s;&|<>()'\"]+", (_text(arguments, "command") or "")[:10_000])[:_MOST_SHELL_WORDS]
    base = os.path.join(folder, _text(arguments, "workdir") or "")
    return [path for word in dict.fromkeys(words) if os.path.isfile(path := os.path.join(base, word))]


def inside(root: Path, folder: str, path: str) -> str | None:
    """The path as git would name it, or None when it lies outside the project."""
    real, top = Path(folder, path).resolve(), root.resolve()
    return real.relative_to(top).as_posix() if real.is_relative_to(top) else None


def _before_and_after(edit: Edit, folder: str) -> tuple[str, str]:
    """Both start with an empty line 0."""
    file = Path(folder, edit.moved_from or edit.path)
    before = file.read_bytes().decode("utf-8-sig", "replace").replace("\r\n", "\n") if file.is_file() else ""
    before, after = "\n" + before, "\n" + (before if edit.content is None else edit.content.removeprefix("\ufeff"))
    for old, new, everywhere in edit.replacements:
        if old and old in after:
            after = after.replace(old, new, -1 if everywhere else 1)
        else:  # hosts also accept near matches; what the two texts share is still not new
            gap = "" if after.endswith("\n") else "\n"
            before, after = f"{before}\n{old}", after + gap + new
    return before, after


def added_lines(edit: Edit, folder: str) -> Iterator[tuple[int, str]]:
    """The lines that the file would have and has not now, with their numbers. A line that only moves is not added."""
    before, after = _before_and_after(edit, folder)
    if "\0" in after[:8000]:  # git's test for a binary file
        return
    old, new = before.split("\n"), after.split("\n")
    while min(len(old), len(new)) > 1 and old[-1] == new[-1]:  # so that of two equal lines, the right one is named
        del old[-1], new[-1]
    unclaimed = Counter(old)
    for number, line in enumerate(new):
        unclaimed[line] -= 1
        if unclaimed[line] < 0:
            yield number, line
