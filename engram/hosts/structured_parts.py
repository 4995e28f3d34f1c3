"""Names from `parts` that `adopt` and the start of a chat import."""

from engram.hosts.parts import Hooks, JsonPart, is_npx_server

__all__ = ["Hooks", "JsonPart", "is_npx_server"]
