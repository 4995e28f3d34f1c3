"""Starting, updating, listing and ending subscriptions. The gate takes the revisions as one batch."""

import os
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from engram.app.save import propose
from engram.approval.decision import Decider, Decision
from engram.approval.gate import Outcome
from engram.approval.items import Overlay
from engram.approval.plan import Plan
from engram.approval.requests import Change, Request, Rewrite
from engram.errors import EngramError, UsageError
from engram.git.address import Address, parse_address
from engram.git.branches import short_name
from engram.index.library import Library
from engram.memory.model import subscription_of
from engram.memory.naming import fingerprint, id_from
from engram.memory.parse import is_edited
from engram.sources.subscription import Held, Revision, copies_of, overridden, read_origin
from engram.stores.layers import Subscription, subscriptions
from engram.stores.session import Session
from engram.stores.store import WORKSPACE_PREFIX, Store

_STORE_PARTS = Path(WORKSPACE_PREFIX).parts


class ListedSubscription(NamedTuple):
    subscription: Subscription
    scope: str
    memories: int
    overridden: list[str]
    edited: list[str]
    archived: list[str]
    held_on: str = ""
    """The other branch of this clone that has it, if the current one does not. Only its rules load here."""


def list_subscriptions(session: Session, scope: str | None) -> list[ListedSubscription]:
    listed = []
    stores = session.stores_in(scope)
    for store in stores:
        listed += [_listed(session, store, one) for one in subscriptions(store).values()]
    if any(store.scope == "workspace" for store in stores):
        listed += _on_other_branches(session)
    return listed


def _listed(session: Session, store: Store, subscription: Subscription) -> ListedSubscription:
    held = Held(store, subscription)
    hidden = [copy.id for copy in overridden(Library.of(session, [store]), held.copies)]
    edited = [copy.id for copy in held.copies if is_edited(copy)]
    return ListedSubscription(subscription, store.scope, len(held.copies), hidden, edited, sorted(held.archived))


def _on_other_branches(session: Session) -> list[ListedSubscription]:
    """The subscriptions whose rules hold here, though the current branch lacks them."""
    seen = {""}
    for store in session.workspaces:
        seen.update(subscriptions(store))
    listed = []
    for layer in session.other_branches:
        for origin in layer.origins:
            counts = Counter(map(subscription_of, origin.paths))
            for name in sorted(counts.keys() - seen):
                subscription = subscriptions(layer.store.at(origin.ref)).get(name, Subscription(name))
                branch = short_name(origin.ref)
                listed.append(ListedSubscription(subscription, layer.store.scope, counts[name], [], [], [], branch))
            seen.update(counts)
    return listed


class Subscriber:
    def __init__(self, session: Session, store: Store, timeout: float | None) -> None:
        """With no `timeout` a person is watching, whom git may ask for a password."""
        self._session = session
        self._store = store
        self._timeout = timeout
        self._overlay = Overlay(session, store)
        self._known = subscriptions(store)
        self._held = {name: Held(store, subscription) for name, subscription in self._known.items()}
        self._keys = {name: held.keys for name, held in self._held.items()}

    def subscribe(self, written: str, name: str, branch: str | None) -> Revision:
        """An origin or a name that the store has already is updated."""
        address = _typed_address(self._session, self._store, written)
        old = self._known.get(name) or self._at(address.shown)
        if old and name and name != old.name:
            raise UsageError(f"that origin is subscribed to already, as {old.name}. To rename it, remove it first.")
        if old:
            return self._follow(old._replace(branch=old.branch if branch is None else branch), address)
        name = name or _free_name(address, self._known)
        if name != (usable := id_from(name, "")):
            raise UsageError(f"a subscription's name is lower-case words joined by hyphens, such as {usable}.")
        return self._follow(Subscription(name, branch=branch or ""), address)

    def update(self, reference: str) -> list[Revision]:
        """With no reference, all of them."""
        if not reference and not self._known:
            self._refuse_on_other_branch("")
        chosen = [self._require(reference)] if reference else self._known.values()
        return [self._follow(subscription, self._address_of(subscription)) for subscription in chosen]

    def remove(self, reference: str) -> Revision:
        old = self._require(reference)
        revision = Revision(self._overlay, self._held[old.name], old, None)
        revision.end()
        return revision

    def propose(self, revisions: list[Revision], decide: Decider) -> list[Outcome]:
        requests: list[Request] = []
        for revision in revisions:
            if revision.changes:
                requests.append(Rewrite(revision.action, revision.name, revision.changes, "; ".join(revision.remarks)))
        if not requests:
            return []

        def decide_as_it_is(plans: list[Plan]) -> Decision:
            decision = decide(plans)
            if decision.note or decision.verdict == "revise":
                raise UsageError("a subscription is copied as it is, with no note or edit. Answer A or C.")
            return decision

        return propose(self._session, [self._store], requests, decide_as_it_is)

    def _at(self, address: str) -> Subscription | None:
        for subscription in self._known.values():
            if _plain(subscription.address) == _plain(address):
                return subscription
        return None

    def _require(self, reference: str) -> Subscription:
        """By name or by address."""
        shown = reference if reference in self._known else parse_address(reference).shown
        found = self._known.get(shown) or self._at(shown)
        if found:
            return found
        self._refuse_on_other_branch(shown)
        names = ", ".join(self._known) or "none"
        raise EngramError(f"the {self._store.scope} store has no subscription {shown!r}. It has: {names}.")

    def _refuse_on_other_branch(self, name: str) -> None:
        """With no name, any subscription that is there."""
        for one in _on_other_branches(self._session):
            found = one.subscription.name
            if name in ("", found) and one.scope == self._store.scope:
                raise EngramError(f"the subscription {found} is on branch {one.held_on}. Run this there, or merge it.")

    def _address_of(self, subscription: Subscription) -> Address:
        again = f"`engram subscribe <address> --name {subscription.name}` gives it a new address."
        if not subscription.address:
            raise EngramError(f"{self._store.label(subscription.record_path)} is missing or damaged. {again}")
        try:
            return _recorded_address(self._session, subscription.address)
        except EngramError as error:
            raise EngramError(f"cannot update {subscription.name}: {error} {again}") from None

    def _follow(self, subscription: Subscription, address: Address) -> Revision:
        name = subscription.name
        offer = read_origin(address, subscription.branch, self._session.settings_for(self._store), self._timeout)
        new = subscription._replace(address=address.shown, commit=offer.commit)
        held = self._held.get(name) or Held(self._store, new)
        self._keys.pop(name, None)
        others: set[str] = set().union(*self._keys.values())
        copies = copies_of(offer, new, held.keys | held.archived, others)
        self._keys[name] = {source.memory.key for source in copies.sources}
        revision = Revision(self._overlay, held, self._known.get(name), new)
        revision.follow(copies)
        # An origin's commit that changes no memory is not worth one here.
        if revision.changes or not revision.old or revision.old._replace(commit=new.commit) != new:
            revision.changes.append(Change(new.record_path, held.texts.get(new.record_path), new.record))
        return revision


def _typed_address(session: Session, store: Store, written: str) -> Address:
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


def _recorded_address(session: Session, written: str) -> Address:
    address = parse_address(written)
    if not _is_path(address):
        return address
    folder = _repository_at(_main_folder(session) / os.path.expanduser(written), written)
    return address._replace(for_git=str(folder))


def _is_path(address: Address) -> bool:
    return address.is_local and not address.shown.startswith("file://")


def _main_folder(session: Session) -> Path:
    """A relative path means the same in every worktree of a clone."""
    return session.project.main_checkout if session.project else session.root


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


def _plain(address: str) -> str:
    """The same for a repository's HTTPS and SSH addresses."""
    without_login = re.sub(r"^(?:\w+://)?(?:[^/@]*@)?", "", address)
    return without_login.replace(":", "/").rstrip("/").removesuffix(".git").rstrip("/")


def _free_name(address: Address, taken: Collection[str]) -> str:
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
