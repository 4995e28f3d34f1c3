"""Where a subscription comes from: its address as the record holds it, and the name of its folder."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from engram.errors import EngramError, UsageError
from engram.git.address import Address, parse_address
from engram.memory.naming import fingerprint, id_from
from engram.stores.session import Session
from engram.stores.store import WORKSPACE_PREFIX, Store

_STORE_PARTS = Path(WORKSPACE_PREFIX).parts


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
