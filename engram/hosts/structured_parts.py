"""Our entries in a host's settings files, which are JSON or TOML."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from engram.hosts import jsonc
from engram.hosts.jsonc import Keys
from engram.hosts.parts import LinkPart, Notes, Unusable, with_paragraph, without_paragraph
from engram.hosts.values import list_at, object_at, text_at, value_at
from engram.lazy import OnFirstUse
from engram.text import in_style_of, newline_of, normalised

if TYPE_CHECKING:
    import tomlkit
else:
    tomlkit = OnFirstUse("tomlkit")

SERVER: dict[str, Any] = {"command": "engram-mcp", "args": []}
_TOML_SERVER = '[mcp_servers.engram]\ncommand = "engram-mcp"\nargs = []'
_END = -1
"""As a key, the place after the last item of an array."""
_BLANK_NOTE = "blank file"
_EMPTY_ROOT_NOTE = "[]"
_OUR_COMMAND = re.compile(r"""\s*["']?(?:\S*[/\\])?engram(?:\.exe|\.cmd)?["']? agent-hook\b""")
_OUR_SERVER = re.compile(r'(?<![\w-])(?:engram-mcp|engram(?:\.exe)?", \[?"mcp")')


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


@dataclass(frozen=True)
class JsonPart(LinkPart):
    """A part at some keys of a JSON file."""

    keys: Keys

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


@dataclass(frozen=True)
class Server(JsonPart):
    """The MCP entry."""

    entry: dict[str, Any]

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


@dataclass(frozen=True)
class Items(JsonPart):
    """Strings in an array."""

    items: tuple[str, ...]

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


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class Hooks(JsonPart):
    """One entry for each event. An entry keeps its place in its list, since Codex's trust goes by position."""

    entries: dict[str, dict[str, Any]]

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


@dataclass(frozen=True)
class TomlServer(LinkPart):
    """The MCP entry in a TOML file. Each edit is checked by parsing its result."""

    def added(self, text: str | None, notes: Notes) -> str | None:
        servers = _parse_toml(self, text).get("mcp_servers", {})
        if not isinstance(servers, dict):
            raise Unusable(self.path, None, "mcp_servers must be a table. Correct it first.")
        if "engram" in servers and not _is_stale(self, servers["engram"], SERVER):
            return text
        return self._edited(text or "", SERVER, with_paragraph(text, _TOML_SERVER))

    def removed(self, text: str | None, notes: Notes) -> str | None:
        if not text or not _is_managed(value_at(_parse_toml(self, text), "mcp_servers", "engram"), SERVER):
            return text
        table = re.search(re.escape(_TOML_SERVER).replace("\\\n", r"\r?\n"), text)
        if not table:
            return self._edited(text, None, text)
        return self._edited(text, None, without_paragraph(text, *table.span()))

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


@dataclass(frozen=True)
class TomlSetting(LinkPart):
    """A line that sets a top-level key, unless the user has. It must come before every table."""

    key: str
    line: str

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
