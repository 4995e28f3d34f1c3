"""The pieces that a link is made of: text in Markdown files, and entries in settings files of JSON or TOML.

Each is a pure edit of one file's text, with its inverse. None is no file. The start of a chat loads this module, so
its classes are plain ones: dataclasses would take longer to import than all the rest.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engram.errors import EngramError
from engram.hosts import jsonc
from engram.hosts.jsonc import Keys
from engram.lazy import OnFirstUse
from engram.text import in_style_of, list_at, newline_of, normalised, object_at, text_at, value_at

if TYPE_CHECKING:
    import tomllib

    import tomlkit
else:
    tomllib = OnFirstUse("tomllib")
    tomlkit = OnFirstUse("tomlkit")

Notes = dict[str, str]
"""What a file was like before the link, where its linked text cannot show that."""

_GENERATED = re.compile(r"(?i)generated (?:by|from|with) `?engram|engram[- ]generated")
_COMMENTS = {".js": "// {}", ".toml": "# {}"}
SERVER: dict[str, Any] = {"command": "engram-mcp", "args": []}
_TOML_SERVER = '[mcp_servers.engram]\ncommand = "engram-mcp"\nargs = []'
_END = -1
"""As a key, the place after the last item of an array."""
_BLANK_NOTE = "blank file"
_EMPTY_ROOT_NOTE = "[]"
_OUR_COMMAND = re.compile(r"""\s*["']?(?:\S*[/\\])?engram(?:\.exe|\.cmd)?["']? agent-hook\b""")
_OUR_SERVER = re.compile(r'(?<![\w-])(?:engram-mcp|engram(?:\.exe)?", \[?"mcp")')


class Unusable(EngramError):
    """A file that we leave alone."""

    def __init__(self, path: Path, line: int | None, cause: str) -> None:
        place = f"{path}:{line}" if line else path
        super().__init__(f"{place}: {cause}")


class Foreign(Unusable):
    """Someone else's file stands where ours would go."""


class LinkPart:
    shared = False
    """Several hosts may use it, so it does not show that any one of them is linked."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def added(self, text: str | None, notes: Notes) -> str | None:
        raise NotImplementedError

    def removed(self, text: str | None, notes: Notes) -> str | None:
        raise NotImplementedError


def _with_paragraph(text: str | None, paragraph: str) -> str:
    """The text and then the paragraph. How the file ended stays last, so cutting it again gives the old bytes."""
    if text is None:
        return f"{paragraph}\n"
    body = re.sub(r"\r?\n\Z", "", text)
    return body + in_style_of(text, f"\n\n{paragraph}") + text[len(body) :]


def _without_paragraph(text: str, start: int, end: int) -> str | None:
    head = text[:start]
    tail = text[end:]
    if head:
        return re.sub(r"(?:\r?\n){1,2}\Z", "", head) + tail
    if tail in ("", "\n", "\r\n"):
        return None
    return re.sub(r"\A(?:\r?\n){1,2}", "", tail)


class MarkedBlock(LinkPart):
    """Our lines between two markers, in a Markdown file that is the user's."""

    def __init__(self, path: Path, body: str, marker: str = "engram", read_limit: int | None = None) -> None:
        super().__init__(path)
        self.body = body
        self.marker = marker
        """It ends in "engram", which is how `take-control` knows to pass over the block."""
        self.read_limit = read_limit
        """How many bytes of the file the host reads. In a longer file, the block goes at the top."""

    def added(self, text: str | None, notes: Notes) -> str:
        block = f"<!-- {self.marker}:start -->\n{self.body}\n<!-- {self.marker}:end -->"
        if not text:
            return _with_paragraph(text, block)
        span = self._span(text)
        if span:
            start, end = span
            return text[:start] + in_style_of(text, block) + text[end:]
        appended = _with_paragraph(text, block)
        if self.read_limit and len(appended.encode()) > self.read_limit:
            return in_style_of(text, f"{block}\n\n") + text
        return appended

    def removed(self, text: str | None, notes: Notes) -> str | None:
        while text and (span := self._span(text)):
            text = _without_paragraph(text, *span)
        return text

    def _marker_line(self, side: str) -> re.Pattern[str]:
        return re.compile(rf"(?m)^<!-- {self.marker}:{side} -->(?=[ \t]*\r?$)")

    def _span(self, text: str) -> tuple[int, int] | None:
        start = self._marker_line("start")
        opening = start.search(text)
        if not opening:
            return None
        closing = self._marker_line("end").search(text, opening.end())
        if not closing or start.search(text, opening.end(), closing.start()):
            line = text.count("\n", 0, opening.start()) + 1
            cause = f"this block has no <!-- {self.marker}:end -->. Add it, or delete the block."
            raise Unusable(self.path, line, cause)
        return opening.start(), closing.end()


class Generated(LinkPart):
    """A file of our own. What the user writes below its last line stays."""

    def __init__(self, path: Path, body: str = "") -> None:
        super().__init__(path)
        self.body = body
        remark = "Generated by Engram down to this line. `engram upgrade` keeps what you write below it."
        self._last_line = _COMMENTS.get(path.suffix, "<!-- {} -->").format(remark)

    def _users_text(self, text: str) -> str | None:
        """What the user added; None when the whole file is theirs. The TypeScript engram marked its own at the top."""
        if self._last_line in text:
            return re.sub(r"\A\r?\n", "", text.partition(self._last_line)[2])
        is_old_plugin = self.path.suffix == ".js" and "agent-hook" in text
        if is_old_plugin or _GENERATED.search(text[:2000]) or not text.strip():
            return ""
        return None

    def added(self, text: str | None, notes: Notes) -> str:
        own = self._users_text(text or "")
        if own is None:
            raise Foreign(self.path, None, "Engram did not write this file. Move it away, or link with --force.")
        ours = f"{self.body.rstrip()}\n\n{self._last_line}\n".lstrip("\n")
        return in_style_of(text or "", ours) + own

    def removed(self, text: str | None, notes: Notes) -> str | None:
        own = self._users_text(text) if text else None
        if own is None:
            return text
        return own or None


def _is_our_server(entry: object) -> bool:
    """Whether an MCP entry starts `engram-mcp` or `engram mcp`, by any path or launcher."""
    started = json.dumps([value_at(entry, "command"), value_at(entry, "args")], default=str)
    return bool(_OUR_SERVER.search(started))


def is_npx_server(entry: object) -> bool:
    return _is_our_server(entry) and "npx" in str(entry)


def _is_managed(entry: Any, ours: dict[str, Any]) -> bool:
    """Whether link and unlink may touch the entry. One that someone has given a path or keys of their own is theirs."""
    return is_npx_server(entry) or (_is_our_server(entry) and entry.items() <= ours.items())


def _is_stale(part: LinkPart, entry: Any, ours: dict[str, Any]) -> bool:
    """Whether the MCP entry named engram must be written again."""
    if not _is_our_server(entry):
        raise Unusable(part.path, None, "another MCP server is named engram here. Rename it first.")
    return entry != ours and _is_managed(entry, ours)


class JsonPart(LinkPart):
    """A part at some keys of a JSON file."""

    def __init__(self, path: Path, keys: Keys) -> None:
        super().__init__(path)
        self.keys = keys

    def _with(self, text: str, notes: Notes) -> str:
        """The text of a JSON object, with this part in it."""
        raise NotImplementedError

    def _ours(self, data: Any, notes: Notes) -> Iterator[Keys]:
        """The places that this part takes up."""
        raise NotImplementedError

    def added(self, text: str | None, notes: Notes) -> str:
        if text and text.strip():
            return self._with(text, notes)
        if text is not None:
            notes[_BLANK_NOTE] = text
        return self._with("{}" + newline_of(text or ""), {})

    def removed(self, text: str | None, notes: Notes) -> str | None:
        if not text or not text.strip():
            return text
        left = text
        while places := self._taken(left, notes):
            left = _delete(left, places[0], notes)
        is_emptied = left != text and "".join(left.split()) == "{}"
        if is_emptied and _EMPTY_ROOT_NOTE not in notes:
            return notes.get(_BLANK_NOTE)
        return left

    def _taken(self, text: str, notes: Notes) -> list[Keys]:
        return list(self._ours(self._parse(text), notes))

    def _parse(self, text: str) -> dict[str, Any]:
        try:
            data = jsonc.parse(text)
        except json.JSONDecodeError as error:
            raise Unusable(self.path, error.lineno, f"not valid JSON ({error.msg}). Correct it first.") from None
        except (RecursionError, ValueError):
            raise Unusable(self.path, None, "nested too deeply, or a number is too long. Correct it first.") from None
        if not isinstance(data, dict):
            raise Unusable(self.path, 1, "it must hold one JSON object. Correct it first.")
        return data

    def _put(self, text: str, keys: Keys, value: object, notes: Notes) -> str:
        """Adds a value that is not there yet, along with the containers around it that are missing."""
        present, container = _deepest(self._parse(text), keys)
        name, *inner = keys[len(present) :]
        is_item = name == _END
        if not isinstance(container, list if is_item else dict):
            place = ".".join(map(str, present))
            kind = "an array" if is_item else "an object"
            raise Unusable(self.path, None, f"{place} must be {kind}. Correct it first.")
        if not container:  # one that the user left empty outlives the link, as it was written
            notes[json.dumps(present)] = jsonc.source(text, present)
        for key in reversed(inner):
            value = [value] if key == _END else {key: value}
        return jsonc.append(text, present, value, None if is_item else str(name))


def _deepest(data: Any, keys: Keys) -> tuple[Keys, Any]:
    """As many of the keys as lead somewhere, and the value there."""
    for depth, key in enumerate(keys):
        if not isinstance(data, dict) or key not in data:
            return keys[:depth], data
        data = data[key]
    return keys, data


def _delete(text: str, keys: Keys, notes: Notes) -> str:
    kept = {tuple(json.loads(place)): written for place, written in notes.items() if place.startswith("[")}
    return jsonc.delete(text, keys, kept)


class Server(JsonPart):
    """The MCP entry."""

    def __init__(self, path: Path, keys: Keys, entry: dict[str, Any]) -> None:
        super().__init__(path, keys)
        self.entry = entry

    def _with(self, text: str, notes: Notes) -> str:
        present, old = _deepest(self._parse(text), self.keys)
        if present != self.keys:
            return self._put(text, self.keys, self.entry, notes)
        if not _is_stale(self, old, self.entry):
            return text
        return jsonc.replace(text, self.keys, old | self.entry)

    def _ours(self, data: Any, notes: Notes) -> Iterator[Keys]:
        if _is_managed(value_at(data, *self.keys), self.entry):
            yield self.keys


class Items(JsonPart):
    """Strings in an array."""

    def __init__(self, path: Path, keys: Keys, items: list[str]) -> None:
        super().__init__(path, keys)
        self.items = items

    def _with(self, text: str, notes: Notes) -> str:
        present = list_at(self._parse(text), *self.keys)
        for item in self.items:
            if item in present:
                notes[f"had {item}"] = ""
            else:
                text = self._put(text, (*self.keys, _END), item, notes)
        return text

    def _ours(self, data: Any, notes: Notes) -> Iterator[Keys]:
        for number, item in enumerate(list_at(data, *self.keys)):
            if item in self.items and f"had {item}" not in notes:
                yield (*self.keys, number)


class FormatVersion(JsonPart):
    """The format number that a file needs. Other tools' entries need it too, so it goes last, or if we brought it."""

    def _with(self, text: str, notes: Notes) -> str:
        if self.keys[0] in self._parse(text):
            notes["version"] = "theirs"
            return text
        notes["version"] = "ours"
        return self._put(text, self.keys, 1, notes)

    def _ours(self, data: Any, notes: Notes) -> Iterator[Keys]:
        if self.keys[0] not in data:
            return
        owner = notes.get("version")
        if owner == "ours" or (owner is None and len(data) == 1):
            yield self.keys


def _watched(entry: Any) -> tuple[str, int]:
    """An entry's matcher, and how many handlers it has."""
    return text_at(entry, "matcher"), len(list_at(entry, "hooks"))


class Hooks(JsonPart):
    """One entry for each event. An entry keeps its place in its list, since Codex's trust goes by position."""

    def __init__(self, path: Path, keys: Keys, entries: dict[str, dict[str, Any]]) -> None:
        super().__init__(path, keys)
        self.entries = entries

    def _with(self, text: str, notes: Notes) -> str:
        while strays := self._strays(text):
            text = _delete(text, strays[-1], notes)
        places = self.places(text)
        for event, entry in self.entries.items():
            if event not in places:
                text = self._put(text, (*self.keys, event, _END), entry, notes)
            elif jsonc.parse(jsonc.source(text, places[event])) != entry:
                text = jsonc.replace(text, places[event], entry)
        return text

    def _ours(self, data: Any, notes: Notes) -> Iterator[Keys]:
        yield from _our_hooks(data, self.keys)
        if self.keys:  # the TypeScript engram wrote some hosts' events at the top level
            yield from _our_hooks(data, ())

    def places(self, text: str) -> dict[str, Keys]:
        """The place of our first whole entry in each event that we want."""
        places: dict[str, Keys] = {}
        for keys in self._taken(text, {}):
            event = str(keys[-2])
            if keys[:-2] == self.keys and event in self.entries:
                places.setdefault(event, keys)
        return places

    def is_outdated(self, text: str) -> bool:
        """Whether ours watch other events or tools than they should. A timeout or an option is the user's business."""
        places = self.places(text)
        found = {event: _watched(jsonc.parse(jsonc.source(text, keys))) for event, keys in places.items()}
        return bool(found) and found != {event: _watched(entry) for event, entry in self.entries.items()}

    def _strays(self, text: str) -> list[Keys]:
        rightful = self.places(text).values()
        return [keys for keys in self._taken(text, {}) if keys not in rightful]


def _our_hooks(data: Any, keys: Keys) -> Iterator[Keys]:
    """Each entry that is all ours, and our first handler in each entry that also has someone else's."""
    events = object_at(data, *keys)
    for event in events:
        for number, entry in enumerate(list_at(events, event)):
            ours = [_is_our_handler(handler) for handler in list_at(entry, "hooks")]
            if _is_our_handler(entry) or (ours and all(ours)):
                yield (*keys, event, number)
            elif any(ours):
                yield (*keys, event, number, "hooks", ours.index(True))


def _is_our_handler(handler: object) -> bool:
    if value_at(handler, "name") == "engram-auto-load":
        return True
    return bool(_OUR_COMMAND.match(str(value_at(handler, "command"))))


def _parse_toml(part: LinkPart, text: str | None) -> dict[str, Any]:
    text = text or ""
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        cause, _, place = str(error).partition(" (at ")
        numbered = re.match(r"line (\d+)", place)
        line = int(numbered[1]) if numbered else text.count("\n") + 1
        raise Unusable(part.path, line, f"not valid TOML ({cause}). Correct it first.") from None


class TomlServer(LinkPart):
    """The MCP entry in a TOML file. Each edit is checked by parsing its result."""

    def added(self, text: str | None, notes: Notes) -> str | None:
        servers = _parse_toml(self, text).get("mcp_servers", {})
        if not isinstance(servers, dict):
            raise Unusable(self.path, None, "mcp_servers must be a table. Correct it first.")
        if "engram" in servers and not _is_stale(self, servers["engram"], SERVER):
            return text
        return self._edited(text or "", SERVER, _with_paragraph(text, _TOML_SERVER))

    def removed(self, text: str | None, notes: Notes) -> str | None:
        if not text or not _is_managed(value_at(_parse_toml(self, text), "mcp_servers", "engram"), SERVER):
            return text
        table = re.search(re.escape(_TOML_SERVER).replace("\\\n", r"\r?\n"), text)
        if not table:
            return self._edited(text, None, text)
        return self._edited(text, None, _without_paragraph(text, *table.span()))

    def _edited(self, text: str, entry: dict[str, Any] | None, spliced: str | None) -> str | None:
        """The text with this entry: the splice, which can be undone to the byte, or else what tomlkit makes."""
        wanted = _parse_toml(self, text)
        _set_server(wanted, entry)
        if _means(spliced or "", wanted):
            return spliced
        with suppress(ValueError):
            document = tomlkit.parse(text)
            _set_server(document, entry)
            rewritten = in_style_of(text, normalised(document.as_string()))
            if _means(rewritten, wanted):
                return rewritten
        raise Unusable(self.path, None, "mcp_servers cannot be edited safely. Write each server as a [table] first.")


def _set_server(data: Any, entry: dict[str, Any] | None) -> None:
    if entry is None:
        del data["mcp_servers"]["engram"]
    elif "engram" in data.setdefault("mcp_servers", {}):
        data["mcp_servers"]["engram"].update(entry)
    else:
        data["mcp_servers"]["engram"] = entry


def _means(text: str, wanted: dict[str, Any]) -> bool:
    try:
        data = tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return False
    data.setdefault("mcp_servers", {})
    return data == wanted


class TomlSetting(LinkPart):
    """A line that sets a top-level key, unless the user has. It must come before every table."""

    def __init__(self, path: Path, key: str, value: int, reason: str) -> None:
        super().__init__(path)
        self.key = key
        self.line = f"{key} = {value} # engram: {reason}"

    def added(self, text: str | None, notes: Notes) -> str | None:
        if self.key in _parse_toml(self, text):
            return text
        text = text or ""
        at = 0
        if text.startswith("#:schema"):  # editors look for that on the first line
            at = text.find("\n") + 1
        return text[:at] + in_style_of(text, f"{self.line}\n\n") + text[at:]

    def removed(self, text: str | None, notes: Notes) -> str | None:
        if not text:
            return text
        return re.sub(rf"(?m)^{re.escape(self.line)}(?:\r?\n){{0,2}}", "", text)


class Obsolete(LinkPart):
    """A part that must not be there: one that the TypeScript engram left, or ours in a file that has lost its turn."""

    shared = True

    def __init__(self, part: LinkPart) -> None:
        super().__init__(part.path)
        self.part = part

    def removed(self, text: str | None, notes: Notes) -> str | None:
        return self.part.removed(text, notes)

    added = removed
