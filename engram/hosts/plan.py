"""A name from `host` that `adopt` imports."""

from engram.hosts.host import SERVER_KEYS

__all__ = ["SERVER_KEYS"]
