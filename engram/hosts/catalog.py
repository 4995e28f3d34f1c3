"""The table of agent hosts. A host's file is imported only when that host is asked for."""

import os
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from engram.errors import UsageError
from engram.hosts.events import Event
from engram.hosts.host import Host
from engram.hosts.values import text_at

HOSTS = ("claude", "codex", "gemini", "opencode", "copilot", "qwen", "droid", "cursor", "windsurf", "agents-md")
"""Each has the file of its name. agents-md stays last, as the choice for any other agent."""


def find_host(name: str) -> Host:
    if name.lower() not in HOSTS:
        raise UsageError(f"there is no agent {name!r}. Choose from {', '.join(HOSTS)}; agents-md suits any other.")
    module = name.lower().replace("-", "_")
    host: Host = import_module(f"engram.hosts.{module}").HOST
    return host


def all_hosts() -> Iterator[Host]:
    return map(find_host, HOSTS)


def read_event(host_name: str, payload: dict[str, Any]) -> tuple[Host, Event]:
    """The event, as read by the host that sent it. That is the named one, unless the event shows otherwise."""
    guest = _guest_behind(payload)
    if host_name == "claude" and guest:
        host = find_host(guest)
        return host, host.event_class(payload)
    names = list(HOSTS)
    if host_name in HOSTS:
        names.insert(0, host_name)
    for host in map(find_host, names):
        event = host.event_class(payload)
        if event.name in event.kinds:
            return host, event
    return Host(), Event({})


def _guest_behind(payload: dict[str, Any]) -> str:
    """Which other host sent this through the hooks in Claude Code's settings, if any did.

    The environment alone proves nothing, as either host may have started the other.
    """
    is_named_as_by_claude = text_at(payload, "hook_event_name") in Event.kinds
    if "conversation_id" in payload and not is_named_as_by_claude:
        return "cursor"
    if "cwd" not in payload and os.environ.get("DEVIN_PROJECT_DIR"):
        return "windsurf"
    if "timestamp" in payload and is_named_as_by_claude:
        return "copilot"
    return ""
