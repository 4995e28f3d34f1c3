"""The memories of an origin's commit. None of it is trusted: only plain files in the type folders are read."""

import re
from itertools import islice
from typing import NamedTuple

from engram.approval.checks import memory_faults, text_faults
from engram.approval.credentials import mask_credentials
from engram.approval.lines import BATCH_LIMIT
from engram.errors import EngramError, InvalidMemory
from engram.git.address import Address
from engram.git.objects import File, Objects
from engram.git.repo import Repo
from engram.git.upstream import blob_sizes, fetched
from engram.memory.model import SIZE_LIMIT, TYPE_WORDS, Memory, fold, is_memory_path
from engram.memory.parse import memory_text, parse_memory
from engram.progress import track
from engram.settings.layers import Settings
from engram.stores.store import WORKSPACE_PREFIX

_TOTAL_LIMIT = 25 * 1024 * 1024
_MOST_FILES_LOOKED_AT = 10 * BATCH_LIMIT
_LONGEST_PATH = 160
# What Windows or macOS would refuse, or take for another name: `git~1` is `.git` there.
_UNPORTABLE = re.compile(r'[\\<>:"|?*~]|[. ]/|\.md/|/(?:con|prn|aux|nul|com\d|lpt\d)[./]')


class OfferedFile(NamedTuple):
    memory: Memory
    text: str


class Offer(NamedTuple):
    """What an origin holds at one commit."""

    commit: str
    sources: list[OfferedFile]
    refused: dict[str, str]
    """By path, why a file is not taken."""


def read_origin(address: Address, branch: str, settings: Settings, timeout: float | None) -> Offer:
    with fetched(address, branch, timeout) as (repo, commit):
        return _offer_in(repo, commit, address, settings)


def _offer_in(repo: Repo, commit: str, address: Address, settings: Settings) -> Offer:
    """Nothing refers to its packs once this returns. Windows could not delete the repository while they are open."""
    objects = Objects(repo)
    files = _memory_files(objects, commit)
    if files is None:
        raise EngramError(
            f"{address.shown} has no store: it has committed neither {WORKSPACE_PREFIX} nor rules/, skills/ "
            "or knowledge/. Check the address, or name another branch with `--branch`."
        )
    sizes = blob_sizes(repo, [file.blob for file in files.values() if file.is_regular])
    _check_totals(address, files, sizes)
    offer = Offer(commit, [], {})
    taken: dict[str, str] = {}
    for path, file in track(list(files.items()), "Reading"):
        try:
            _check_file(path, file, sizes)
            source = _read(path, objects.read(file.blob), settings)
            if not source.memory.retired:
                _claim(source.memory, taken)
                offer.sources.append(source)
        except InvalidMemory as error:
            offer.refused[path] = mask_credentials(error.cause)
    return offer


def _memory_files(objects: Objects, commit: str) -> dict[str, File] | None:
    """None when there is no store. A project has it in a folder; a global store is the whole repository."""
    in_project = objects.subtree(commit, WORKSPACE_PREFIX)
    root = in_project or commit
    folders = {folder: objects.subtree(root, folder) for folder in TYPE_WORDS}
    if not in_project and not any(folders.values()) and not objects.subtree(root, "archive"):
        return None
    files = {}
    for folder, tree in folders.items():
        found = list(islice(objects.files(tree, f"{folder}/"), _MOST_FILES_LOOKED_AT))
        if len(found) == _MOST_FILES_LOOKED_AT:
            raise EngramError(f"the origin's {folder}/ has too many files to be a store's. Check the address.")
        files.update({path: file for path, file in found if is_memory_path(path)})
    return files


def _check_totals(address: Address, files: dict[str, File], sizes: dict[str, int]) -> None:
    advice = "Ask its owners to put what is meant for sharing in a store of its own."
    if len(files) > BATCH_LIMIT:
        raise EngramError(f"{address.shown} has {len(files):,} memories, over the limit of {BATCH_LIMIT:,}. {advice}")
    each = [sizes.get(file.blob, 0) for file in files.values()]
    if sum(size for size in each if size <= SIZE_LIMIT) > _TOTAL_LIMIT:
        raise EngramError(f"the memories of {address.shown} are over the limit of 25 MiB. {advice}")


def _check_file(path: str, file: File, sizes: dict[str, int]) -> None:
    if not file.is_regular:
        raise InvalidMemory(1, "it is a link or a submodule, which Engram never follows")
    is_portable = path.isprintable() and not _UNPORTABLE.search(fold(path)) and "//" not in path
    if not is_portable or len(path.encode()) > _LONGEST_PATH or text_faults(path):
        raise InvalidMemory(1, "its name is not safe on every system")
    if sizes[file.blob] > SIZE_LIMIT:
        raise InvalidMemory(1, "it is over the limit of 256 KiB")


def _read(path: str, data: bytes, settings: Settings) -> OfferedFile:
    text = memory_text(data)
    faults = text_faults(text)
    if not faults:
        memory = parse_memory(path, data)
        faults = memory_faults(memory, settings)
    if faults:
        raise InvalidMemory(faults[0].line, faults[0].cause)
    return OfferedFile(memory, text)


def _claim(memory: Memory, taken: dict[str, str]) -> None:
    """Paths that differ only in case are one file on macOS and Windows."""
    names = (memory.key, fold(memory.path))
    for name in names:
        if name in taken:
            raise InvalidMemory(1, f"{taken[name]} has the same id or file name")
    taken.update(dict.fromkeys(names, memory.path))
