"""Names from `parts` that `adopt` imports."""

from engram.hosts.parts import JsonPart, is_npx_server

__all__ = ["JsonPart", "is_npx_server"]
