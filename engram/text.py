"""Text in and out: bytes, line endings, JSON, whole-file writes, and counts and lists in words."""

import json
import os
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from engram.errors import EngramError

Item = TypeVar("Item")

BOM = "\ufeff"
SOURCE_LIMIT = 5 * 1024 * 1024
_REPLACE_RETRIES = 100 if os.name == "nt" else 0


def normalised(text: str) -> str:
    """The text as a clean file would hold it: no byte order mark, and LF line endings."""
    clean = text.removeprefix(BOM).replace("\r\n", "\n")
    if "\r" in clean and clean.count("\r") >= clean.count("\n"):  # lines that end in CR alone, and not a stray one
        return clean.replace("\r", "\n")
    return clean


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def in_style_of(original: str, text: str) -> str:
    """A normalised text with a file's byte order mark and line endings, so that an edit touches only its own lines."""
    styled = text.replace("\n", newline_of(original))
    if original.startswith(BOM):
        return BOM + styled
    return styled


def exact_text(data: bytes) -> str:
    """Keeps every byte, UTF-8 or not. `exact_bytes` gives them back."""
    return data.decode("utf-8", "surrogateescape")


def exact_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def decode(data: bytes) -> str:
    return normalised(data.decode())


def decode_loosely(data: bytes) -> str:
    """For text that is only searched or shown: bytes that are not UTF-8 become U+FFFD."""
    return normalised(data.decode(errors="replace"))


def utf8_text(data: bytes, name: str) -> str:
    try:
        return decode(data)
    except UnicodeDecodeError:
        raise EngramError(f"{name} is not UTF-8 (UTF-16 or a legacy encoding?). Save it as UTF-8.") from None


def source_text(data: bytes, name: str) -> str:
    if len(data) > SOURCE_LIMIT:
        raise EngramError(f"{name} is over the limit of 5 MiB. Split it and try again.")
    return utf8_text(data, name)


def read_source(path: Path) -> str:
    with path.open("rb") as file:
        return source_text(file.read(SOURCE_LIMIT + 1), str(path))


def read_loosely(path: Path) -> str:
    """A file that is only searched, or that Engram keeps for itself. Empty when there is none."""
    return decode_loosely(path.read_bytes()) if path.is_file() else ""


def parse_json_object(text: str, name: str) -> dict[str, Any]:
    try:
        value = json.loads(text) if text.strip() else {}
    except json.JSONDecodeError as error:
        raise EngramError(f"{name}:{error.lineno}: not valid JSON ({error.msg}). Correct or delete it.") from None
    if not isinstance(value, dict):
        raise EngramError(f"{name} must hold one JSON object. Correct or delete it.")
    return value


def read_json(path: Path) -> dict[str, Any]:
    """The object in a file; empty when there is no such file."""
    if not path.is_file():
        return {}
    return parse_json_object(utf8_text(path.read_bytes(), str(path)), str(path))


def json_text(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def value_at(data: Any, *keys: str | int) -> Any:
    """What some keys lead to in another program's JSON, where anything may be missing or of another type."""
    for key in keys:
        if not isinstance(data, dict):
            return None
        data = data.get(key)
    return data


def list_at(data: Any, *keys: str | int) -> list[Any]:
    value = value_at(data, *keys)
    return value if isinstance(value, list) else []


def object_at(data: Any, *keys: str | int) -> dict[str, Any]:
    value = value_at(data, *keys)
    return value if isinstance(value, dict) else {}


def text_at(data: Any, *keys: str | int) -> str:
    value = value_at(data, *keys)
    return value if isinstance(value, str) else ""


def record_of(data: Any) -> dict[str, Any]:
    """The JSON object in a text; empty when there is none."""
    try:
        return object_at(json.loads(data))
    except (ValueError, TypeError, RecursionError):
        return {}


def write_whole(path: Path, text: str) -> None:
    write_pieces(path, [text])


def write_pieces(path: Path, pieces: Iterable[str]) -> None:
    """Readers and crashes see the old file or the new one, never a part."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        if path.exists():  # before any text goes in, since the file may be one that only its owner may read
            draft.touch(0o600)
        with draft.open("wb") as file:
            file.writelines(map(exact_bytes, pieces))
        if path.exists():
            draft.chmod(path.stat().st_mode)
        _replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _replace(draft: Path, path: Path) -> None:
    """Windows refuses while another program has the file open, as a hook or a virus scanner may for a moment."""
    for _ in range(_REPLACE_RETRIES):
        try:
            draft.replace(path)
            return
        except PermissionError:
            time.sleep(0.02)
    draft.replace(path)


def read_exactly(path: Path) -> str | None:
    """A UTF-8 file's text with its byte order mark and line endings; None when there is no such file."""
    if not path.exists():
        return None
    data = path.read_bytes()
    utf8_text(data, str(path))
    return data.decode()


def cut(text: str, most: int) -> str:
    one_line = " ".join(text.split())
    if len(one_line) <= most:
        return one_line
    return one_line[:most].rstrip() + "…"


def size_of(text: str) -> int:
    return len(text.encode("utf-8", "replace"))


def counted(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    if noun.endswith("y"):
        return f"{count:,} {noun[:-1]}ies"
    return f"{count:,} {noun}s"


def first_few(names: Sequence[str], most: int = 8) -> str:
    """Some names on one line, and how many more there are."""
    named = ", ".join(names[:most])
    if len(names) > most:
        named += f" and {len(names) - most:,} more"
    return named


def first_lines(lines: Sequence[str], most: int, advice: str = "") -> list[str]:
    """Some lines, and one that says how many more there are and how to see them."""
    if len(lines) <= most:
        return list(lines)
    return [*lines[:most], "; ".join(filter(None, [f"… and {len(lines) - most:,} more", advice]))]


def in_pages(items: Iterable[Item], size: Callable[[Item], int], most: int) -> list[list[Item]]:
    """There is always one page, and an item that is larger than any page gets its own."""
    pages: list[list[Item]] = [[]]
    used = 0
    for item in items:
        if pages[-1] and used + size(item) > most:
            pages.append([])
            used = 0
        pages[-1].append(item)
        used += size(item)
    return pages


def did(past: str, verb: str, dry_run: bool) -> str:
    """`did("Removed", "remove", dry_run)` is "Removed", or "Would remove" in a dry run."""
    if dry_run:
        return f"Would {verb}"
    return past


def letters_of(text: str) -> str:
    """Its letters and digits in small case, by which a sentence is found however it is wrapped or marked up."""
    return "".join(filter(str.isalnum, text.casefold()))
