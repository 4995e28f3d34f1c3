"""The table of hosts, from `host`."""

from engram.hosts.host import HOSTS, all_hosts, find_host, read_event

__all__ = ["HOSTS", "all_hosts", "find_host", "read_event"]
