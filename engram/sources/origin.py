"""A subscription's origin: its address, the memories that it offers, and their copies. None of it is trusted."""

import os
import re
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from engram.approval.lines import BATCH_LIMIT
from engram.approval.soundness import by_name, dependency_faults, memory_faults, text_faults
from engram.errors import EngramError, InvalidMemory, UsageError
from engram.git.address import Address, parse_address
from engram.git.network import blob_sizes, fetched
from engram.git.objects import File, Objects
from engram.git.repo import Repo
from engram.memory.header import set_fields
from engram.memory.model import SIZE_LIMIT, TYPE_WORDS, Fields, Memory, fold, is_memory_path, reference_key
from engram.memory.naming import fingerprint, id_from
from engram.memory.parse import memory_text, parse_memory, with_checksum
from engram.progress import track
from engram.secrets.masking import mask_credentials
from engram.settings import Settings
from engram.stores.layers import Subscription
from engram.stores.session import Session
from engram.stores.store import WORKSPACE_PREFIX, Store

_STORE_PARTS = Path(WORKSPACE_PREFIX).parts

_TOTAL_LIMIT = 25 * 1024 * 1024
_MOST_FILES_LOOKED_AT = 10 * BATCH_LIMIT
_LONGEST_PATH = 160
# What Windows or macOS would refuse, or take for another name: `git~1` is `.git` there.
_UNPORTABLE = re.compile(r'[\\<>:"|?*~]|[. ]/|\.md/|/(?:con|prn|aux|nul|com\d|lpt\d)[./]')

_REFERENCES = ("depends_on", "distinct_from")


def typed_address(session: Session, store: Store, written: str) -> Address:
    """A path is recorded so that it serves teammates, and does not give away the name of the user's home."""
    address = parse_address(written)
    if not _is_path(address):
        return address
    folder = _repository_at(session.folder / os.path.expanduser(written), written)
    if folder == store.repo.work_tree.resolve():
        raise UsageError(f"{written} is this store's own repository. Give the address of another.")
    home = Path.home().resolve()
    is_relative = not os.path.isabs(os.path.expanduser(written))
    shown = folder.as_posix()
    if is_relative and store.scope == "workspace":
        shown = _relative(folder, _main_folder(session))
    elif folder.is_relative_to(home):
        shown = f"~/{folder.relative_to(home).as_posix()}"
    elif store.prefix and folder.anchor == session.root.anchor:
        shown = _relative(folder, _main_folder(session))
    return Address(str(folder), shown, folder.as_posix(), is_local=True)


def recorded_address(session: Session, written: str) -> Address:
    address = parse_address(written)
    if not _is_path(address):
        return address
    folder = _repository_at(_main_folder(session) / os.path.expanduser(written), written)
    return address._replace(for_git=str(folder))


def _is_path(address: Address) -> bool:
    return address.is_local and not address.shown.startswith("file://")


def _main_folder(session: Session) -> Path:
    """A relative path means the same in every worktree of a clone."""
    if session.project and session.project.common_dir.name == ".git":
        return session.project.common_dir.parent
    return session.root


def _relative(folder: Path, start: Path) -> str:
    path = Path(os.path.relpath(folder, start.resolve())).as_posix()
    if path.startswith("../"):
        return path
    return f"./{path}"


def _repository_at(path: Path, written: str) -> Path:
    """A project may be named by its store's folder, and a store outside git by its project's."""
    folder = path.resolve()
    if not folder.is_dir():
        raise EngramError(f"there is no folder {written}. Give the path or the URL of a git repository.")
    if (folder / WORKSPACE_PREFIX / ".git").exists():
        return folder / WORKSPACE_PREFIX
    if folder.parts[-2:] == _STORE_PARTS and not (folder / ".git").exists():
        return folder.parent.parent
    return folder


def is_same_origin(one: str, other: str) -> bool:
    return _plain(one) == _plain(other)


def _plain(address: str) -> str:
    """The same for a repository's HTTPS and SSH addresses."""
    without_login = re.sub(r"^(?:\w+://)?(?:[^/@]*@)?", "", address)
    return without_login.replace(":", "/").rstrip("/").removesuffix(".git").rstrip("/")


def checked_name(name: str) -> str:
    if name != id_from(name, ""):
        raise UsageError(f"a subscription's name is lower-case words joined by hyphens, such as {id_from(name, '')}.")
    return name


def free_name(address: Address, taken: Collection[str]) -> str:
    """`acme-rules` for github.com/acme/rules, and `rules` for a folder of that name."""
    parts = []
    for part in address.path.replace("\\", "/").split("/"):
        if part.removesuffix(".git") and part not in _STORE_PARTS:
            parts.append(part.removesuffix(".git"))
    name = id_from(" ".join(parts[-2:]), address.shown)
    last_part = id_from(" ".join(parts[-1:]), address.shown)
    if address.is_local and last_part not in taken:
        return last_part
    if name in taken:
        return f"{name}-{fingerprint(address.shown)}"
    return name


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


def copies_of(offer: Offer, subscription: Subscription, own: Collection[str], others: Collection[str]) -> Offer:
    """`own` and `others` are the ids that this subscription and the other ones have here."""
    copier = _Copier(subscription, [source.memory for source in offer.sources], own, others)
    copies = Offer(offer.commit, [], dict(offer.refused))
    for source in offer.sources:
        try:
            copies.sources.append(copier.copy(source))
        except InvalidMemory as error:
            copies.refused[source.memory.path] = error.cause
    return copies


class _Copier:
    def __init__(
        self, subscription: Subscription, memories: list[Memory], own: Collection[str], others: Collection[str]
    ) -> None:
        self._subscription = subscription
        self._own = own
        self._others = others
        self._named = by_name({memory.path: memory for memory in memories})
        self._in_circles = self._paths_in_circles(memories)

    def copy(self, source: OfferedFile) -> OfferedFile:
        memory = source.memory
        fields = self._new_fields(memory)
        path = self._subscription.folder + memory.path
        text = with_checksum(set_fields(source.text, fields))
        copy = parse_memory(path, text.encode())
        # YAML can spell a header in ways that an edit of its lines does not reach.
        for name, value in fields.items():
            if copy.fields.get(name, "") != (value or ""):
                raise InvalidMemory(1, f"its {name} is not on a line of its own")
        return OfferedFile(copy, text)

    def _new_fields(self, memory: Memory) -> Fields:
        fields: Fields = {"id": self._id_here(memory), "type": memory.type, "source": "", "source_hashes": ""}
        if memory.items("source_files"):  # it stays imported guidance, which may be long, but names no file
            fields["source_files"] = [f"subscription {self._subscription.name}"]
        for name in _REFERENCES:
            fields[name] = [self._id_here(named) for named in self._found(memory.items(name))]
        if memory.path in self._in_circles:
            fields["depends_on"] = []
        return fields

    def _id_here(self, memory: Memory) -> str:
        """No origin can displace another's memory: the later one's id gets a prefix, and keeps it."""
        prefixed = f"{self._subscription.name}-{memory.id}"
        has_prefix_already = fold(prefixed) in self._own and fold(prefixed) not in self._named
        if memory.key in self._others or has_prefix_already:
            return prefixed
        return memory.id

    def _find(self, reference: str) -> Memory | None:
        return self._named.get(reference_key(reference))

    def _found(self, references: list[str]) -> list[Memory]:
        return list(filter(None, map(self._find, references)))

    def _paths_in_circles(self, memories: list[Memory]) -> set[str]:
        resolved = {}
        for memory in memories:
            needs = [needed.id for needed in self._found(memory.depends_on)]
            resolved[memory.path] = memory._replace(fields={"depends_on": needs})
        return {path for path, _ in dependency_faults(resolved, self._find)}
