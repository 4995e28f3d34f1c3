"""Our entries in Codex's config.toml. Each edit is checked by parsing its result."""

import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from engram.hosts.json_parts import is_managed, is_our_server, value_at
from engram.hosts.parts import Notes, Part, Unusable, in_style, with_paragraph, without_paragraph

_SERVER = ("mcp_servers", "engram")
_ENTRY = {"command": "engram-mcp", "args": []}
_TABLE = '[mcp_servers.engram]\ncommand = "engram-mcp"\nargs = []'
_WAIT_KEY = "mcp_optional_startup_grace_ms"
_WAIT_LINE = f"{_WAIT_KEY} = 10000 # engram: wait for its tools before the first request"


@dataclass(frozen=True)
class TomlPart(Part):
    def _parse(self, text: str | None) -> dict[str, Any]:
        try:
            return tomllib.loads(text or "")
        except tomllib.TOMLDecodeError as error:
            cause, _, place = str(error).partition(" (at ")
            line = int(found[1]) if (found := re.match(r"line (\d+)", place)) else (text or "").count("\n") + 1
            raise Unusable(self.path, line, f"not valid TOML ({cause}). Correct it first.") from None


def _set_server(data: Any, entry: dict[str, Any] | None) -> None:
    if entry is None:
        del data["mcp_servers"]["engram"]
    elif "engram" in data.setdefault("mcp_servers", {}):
        data["mcp_servers"]["engram"].update(entry)
    else:
        data["mcp_servers"]["engram"] = entry


@dataclass(frozen=True)
class CodexServer(TomlPart):
    def _edited(self, text: str | None, entry: dict[str, Any] | None, splice: Callable[[], str | None]) -> str | None:
        """The splice can be undone to the byte. A table written in any other way takes tomlkit."""
        wanted = self._parse(text)
        _set_server(wanted, entry)

        def is_right(result: str | None) -> bool:
            return {"mcp_servers": {}} | tomllib.loads(result or "") == wanted

        with suppress(tomllib.TOMLDecodeError):
            if is_right(result := splice()):
                return result
        import tomlkit

        with suppress(ValueError):
            document = tomlkit.parse(text or "")
            _set_server(document, entry)
            if is_right(result := re.sub(r"\r?\n", in_style("\n", text or ""), document.as_string())):
                return result
        raise Unusable(self.path, None, "mcp_servers cannot be edited safely. Write each server as a [table] first.")

    def added(self, text: str | None, notes: Notes) -> str | None:
        data = self._parse(text)
        old = value_at(data, _SERVER)
        if not isinstance(data.get("mcp_servers", {}), dict):
            raise Unusable(self.path, None, "mcp_servers must be a table. Correct it first.")
        if old is not None and not is_our_server(old):
            raise Unusable(self.path, None, "another MCP server is named engram here. Rename it first.")
        is_settled = old and (old == _ENTRY or not is_managed(old, _ENTRY))
        return text if is_settled else self._edited(text, _ENTRY, lambda: with_paragraph(text, _TABLE))

    def removed(self, text: str | None, notes: Notes) -> str | None:
        if not text or not is_managed(value_at(self._parse(text), _SERVER), _ENTRY):
            return text
        table = re.search(re.escape(_TABLE).replace("\\\n", r"\r?\n"), text)
        return self._edited(text, None, lambda: without_paragraph(text, *table.span()) if table else text)


@dataclass(frozen=True)
class CodexWait(TomlPart):
    """Codex otherwise gives a server one second. A top-level key must come before every table."""

    def added(self, text: str | None, notes: Notes) -> str | None:
        if _WAIT_KEY in self._parse(text):
            return text
        text = text or ""
        at = text.find("\n") + 1 if text.startswith("#:schema") else 0  # editors look for that on the first line
        return text[:at] + in_style(f"{_WAIT_LINE}\n\n", text) + text[at:]

    def removed(self, text: str | None, notes: Notes) -> str | None:
        return text and re.sub(rf"(?m)^{re.escape(_WAIT_LINE)}(?:\r?\n){{0,2}}", "", text)
