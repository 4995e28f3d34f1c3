"""Our entries in a host's JSON settings."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from engram.hosts import jsonc
from engram.hosts.jsonc import Keys
from engram.hosts.parts import Notes, Part, Unusable

_BLANK = "blank file"
_OUR_COMMAND = re.compile(r"""\s*["']?(?:\S*[/\\])?engram(?:\.exe|\.cmd)?["']? agent-hook\b""")


def value_at(data: Any, keys: Keys) -> Any:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def is_our_server(entry: object) -> bool:
    """Whether an MCP entry starts `engram-mcp` or `engram mcp`, by any path or launcher."""
    started = json.dumps([value_at(entry, (key,)) for key in ("command", "args")], default=str)
    return bool(re.search(r'(?<![\w-])(?:engram-mcp|engram(?:\.exe)?", \[?"mcp")', started))


def is_managed(entry: Any, ours: dict[str, Any]) -> bool:
    """An entry that someone has given a path or keys of their own is theirs, and neither link nor unlink touches it."""
    return is_our_server(entry) and ("npx" in str(entry) or entry.items() <= ours.items())


@dataclass(frozen=True)
class JsonPart(Part):
    keys: Keys

    def _with(self, text: str, notes: Notes) -> str:
        raise NotImplementedError

    def _ours(self, data: Any, notes: Notes) -> Iterator[Keys]:
        raise NotImplementedError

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

    def _put(self, text: str, keys: Keys, value: object, notes: Notes, as_item: bool = False) -> str:
        """Adds a member, or an item to the array there, along with the containers that are missing."""
        container, depth = self._parse(text), 0
        while isinstance(container, dict) and depth < len(keys) and keys[depth] in container:
            container, depth = container[str(keys[depth])], depth + 1
        if not isinstance(container, list if depth == len(keys) else dict):
            kind = "an array" if depth == len(keys) else "an object"
            raise Unusable(self.path, None, f"{'.'.join(map(str, keys[:depth]))} must be {kind}. Correct it first.")
        if not container:
            notes[json.dumps(keys[:depth])] = jsonc.source(text, keys[:depth])
        if depth == len(keys):
            return jsonc.append(text, keys, value)
        value = [value] if as_item else value
        for key in reversed(keys[depth + 1 :]):
            value = {key: value}
        return jsonc.append(text, keys[:depth], value, str(keys[depth]))

    def _delete(self, text: str, keys: Keys, notes: Notes) -> str:
        kept = {tuple(json.loads(place)): written for place, written in notes.items() if place.startswith("[")}
        return jsonc.delete(text, keys, kept)

    def added(self, text: str | None, notes: Notes) -> str:
        if text and text.strip():
            return self._with(text, notes)
        if text is not None:
            notes[_BLANK] = text
        return self._with("{}" + jsonc.newline_of(text or ""), {})

    def removed(self, text: str | None, notes: Notes) -> str | None:
        if not text or not text.strip():
            return text
        left = text
        while keys := next(self._ours(self._parse(left), notes), None):
            left = self._delete(left, keys, notes)
        is_spent = left != text and "[]" not in notes and "".join(left.split()) == "{}"
        return notes.get(_BLANK) if is_spent else left


@dataclass(frozen=True)
class Server(JsonPart):
    """The MCP entry."""

    entry: dict[str, Any]

    def _with(self, text: str, notes: Notes) -> str:
        old = value_at(self._parse(text), self.keys[:-1])
        if not isinstance(old, dict) or self.keys[-1] not in old:
            return self._put(text, self.keys, self.entry, notes)
        old = old[self.keys[-1]]
        if not is_our_server(old):
            raise Unusable(self.path, None, "another MCP server is named engram here. Rename it first.")
        return (
            text
            if old == self.entry or not is_managed(old, self.entry)
            else jsonc.replace(text, self.keys, old | self.entry)
        )

    def _ours(self, data: Any, notes: Notes) -> Iterator[Keys]:
        if is_managed(value_at(data, self.keys), self.entry):
            yield self.keys


@dataclass(frozen=True)
class NpxServer(JsonPart):
    """The TypeScript engram's MCP entry."""

    def _ours(self, data: Any, notes: Notes) -> Iterator[Keys]:
        if is_our_server(entry := value_at(data, self.keys)) and "npx" in str(entry):
            yield self.keys


@dataclass(frozen=True)
class Items(JsonPart):
    """Strings in an array."""

    items: tuple[str, ...]

    def _with(self, text: str, notes: Notes) -> str:
        present = value_at(self._parse(text), self.keys)
        for item in self.items:
            if isinstance(present, list) and item in present:
                notes[f"had {item}"] = ""
            else:
                text = self._put(text, self.keys, item, notes, as_item=True)
        return text

    def _ours(self, data: Any, notes: Notes) -> Iterator[Keys]:
        present = value_at(data, self.keys)
        for number, item in enumerate(present if isinstance(present, list) else []):
            if item in self.items and f"had {item}" not in notes:
                yield (*self.keys, number)


@dataclass(frozen=True)
class Version(JsonPart):
    """The format number that a file needs. Other tools' entries need it too, so it goes last, or if we brought it."""

    def _with(self, text: str, notes: Notes) -> str:
        data = self._parse(text)
        notes["version"] = "theirs" if self.keys[0] in data else "ours"
        return text if self.keys[0] in data else self._put(text, self.keys, 1, notes)

    def _ours(self, data: Any, notes: Notes) -> Iterator[Keys]:
        if self.keys[0] in data and notes.get("version", "ours" if len(data) == 1 else "") == "ours":
            yield self.keys


def _is_our_handler(handler: object) -> bool:
    return isinstance(handler, dict) and (
        handler.get("name") == "engram-auto-load" or bool(_OUR_COMMAND.match(str(handler.get("command"))))
    )


@dataclass(frozen=True)
class Hooks(JsonPart):
    """One entry for each event. An entry keeps its place in its list, since Codex's trust goes by position."""

    entries: dict[str, dict[str, Any]]

    def _ours(self, data: Any, notes: Notes) -> Iterator[Keys]:
        # The TypeScript engram wrote some hosts' events at the top level.
        for keys in dict.fromkeys((self.keys, ())):
            events = value_at(data, keys)
            for event, entries in events.items() if isinstance(events, dict) else ():
                for number, entry in enumerate(entries if isinstance(entries, list) else ()):
                    handlers = value_at(entry, ("hooks",))
                    ours = [_is_our_handler(one) for one in handlers] if isinstance(handlers, list) else []
                    if _is_our_handler(entry) or (ours and all(ours)):
                        yield (*keys, event, number)
                    elif any(ours):
                        yield (*keys, event, number, "hooks", ours.index(True))

    def _first_of_each_event(self, found: list[Keys]) -> dict[str, Keys]:
        fitting = (keys for keys in reversed(found) if keys[:-2] == self.keys and keys[-2] in self.entries)
        return {str(keys[-2]): keys for keys in fitting}

    def positions(self, text: str) -> dict[str, str | int]:
        """Where in each event's list our entry is."""
        found = list(self._ours(self._parse(text), {}))
        return {event: keys[-1] for event, keys in self._first_of_each_event(found).items()}

    def _with(self, text: str, notes: Notes) -> str:
        while True:
            found = list(self._ours(self._parse(text), notes))
            places = self._first_of_each_event(found)
            if not (stray := [keys for keys in found if keys not in places.values()]):
                break
            text = self._delete(text, stray[-1], notes)
        for event, entry in self.entries.items():
            if event not in places:
                text = self._put(text, (*self.keys, event), entry, notes, as_item=True)
            elif jsonc.parse(jsonc.source(text, places[event])) != entry:
                text = jsonc.replace(text, places[event], entry)
        return text
