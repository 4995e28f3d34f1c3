"""Guidance that a linked agent does not get, which is the only reason to offer an import."""

from pathlib import PurePosixPath
from typing import NamedTuple

from engram.app.link import linked_hosts
from engram.hosts.host import Host
from engram.index.library import Library
from engram.memory.guidance import is_read_by_a_host
from engram.serving.references import with_imports
from engram.serving.source_marks import line_keys
from engram.serving.staleness import is_copy
from engram.sources.finding import SourceChoice, find_sources
from engram.sources.sections import extract
from engram.sources.source import Source
from engram.stores.session import Session


class Unread(NamedTuple):
    """Guidance that a linked agent's host does not give it, and that an import would."""

    host: Host
    files: list[str]


def unread_guidance(session: Session) -> list[Unread]:
    hosts = [host for host in linked_hosts(session) if host.instruction_files(session.root)]
    if not hosts or _follows_a_source(session):
        return []  # whoever has imported before may have left files out on purpose
    found = [one for one in find_sources(session, SourceChoice()) if not one.skipped and is_read_by_a_host(one.file)]
    unread = [Unread(host, _unread_by(session, host, found)) for host in hosts]
    return [one for one in unread if one.files]


def _follows_a_source(session: Session) -> bool:
    for index in Library.of(session, session.workspaces).indexes:
        if any(is_copy(entry.memory) for entry in index.with_facet("source_files") if not entry.memory.retired):
            return True
    return False


def _unread_by(session: Session, host: Host, sources: list[Source]) -> list[str]:
    own = host.instruction_files(session.root)
    names = {PurePosixPath(file).name for file in own}
    read = [one for one in sources if PurePosixPath(one.file).name in names or f"{host.folder}/" in one.file]
    if host.follows_imports:
        imported = with_imports(session, [one.file for one in read])
        read = [one for one in sources if one.file in imported]
    known = set().union(*(line_keys(one.text) for one in read))
    unread = []
    for source in sources:
        sections = extract(source).sections if source not in read and not source.reach.is_manual else []
        if any(not line_keys(section.candidate.text) <= known for section in sections):
            unread.append(source.file)
    return unread
