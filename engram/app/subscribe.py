"""Starting, updating, listing and ending subscriptions. The gate takes the revisions as one batch."""

from collections import Counter
from typing import NamedTuple

from engram.app.save import propose
from engram.approval.decision import Decider, Decision
from engram.approval.gate import Outcome
from engram.approval.overlay import Overlay
from engram.approval.plan import Plan
from engram.approval.requests import Change, Request, Rewrite
from engram.errors import EngramError, UsageError
from engram.git.address import Address, parse_address
from engram.git.branches import short_name
from engram.index.library import Library
from engram.memory.model import ARCHIVE, subscription_of
from engram.memory.parse import is_edited
from engram.sources.origin import (
    checked_name,
    copies_of,
    free_name,
    is_same_origin,
    read_origin,
    recorded_address,
    typed_address,
)
from engram.sources.subscription import Reviser, Revision, archived_copies, files_under, held_of, overridden
from engram.stores.layers import Subscription, subscriptions
from engram.stores.session import Session
from engram.stores.store import Store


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
    held = held_of(store, subscription)
    copies = list(held.copies.values())
    hidden = [copy.id for copy in overridden(Library.of(session, [store]), copies)]
    edited = [copy.id for copy in copies if is_edited(copy)]
    return ListedSubscription(subscription, store.scope, len(copies), hidden, edited, sorted(held.archived))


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
                listed.append(
                    ListedSubscription(
                        subscription, layer.store.scope, counts[name], [], [], [], short_name(origin.ref)
                    )
                )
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
        self._held = {name: held_of(store, subscription) for name, subscription in self._known.items()}
        self._keys = {name: held.keys for name, held in self._held.items()}

    def subscribe(self, written: str, name: str, branch: str | None) -> Revision:
        """An origin or a name that the store has already is updated."""
        address = typed_address(self._session, self._store, written)
        old = self._known.get(name) or self._at(address.shown)
        if old and name and name != old.name:
            raise UsageError(f"that origin is subscribed to already, as {old.name}. To rename it, remove it first.")
        if old:
            return self._follow(old._replace(branch=old.branch if branch is None else branch), address)
        name = checked_name(name or free_name(address, self._known))
        return self._follow(Subscription(name, branch=branch or ""), address)

    def update(self, reference: str) -> list[Revision]:
        """With no reference, all of them."""
        if not reference and not self._known:
            self._refuse_on_other_branch("")
        chosen = [self._require(reference)] if reference else self._known.values()
        return [self._follow(subscription, self._address_of(subscription)) for subscription in chosen]

    def remove(self, reference: str) -> Revision:
        old = self._require(reference)
        revision = Revision(old.name, old, None)
        Reviser(self._overlay, self._held[old.name], revision).end()
        archived = files_under(self._store, ARCHIVE + old.folder) | archived_copies(self._store, old)
        revision.changes += [Change(path, text, None) for path, text in archived.items()]
        return revision

    def propose(self, revisions: list[Revision], decide: Decider) -> list[Outcome]:
        requests = [_request_for(revision) for revision in revisions if revision.changes]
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
            if is_same_origin(subscription.address, address):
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
            return recorded_address(self._session, subscription.address)
        except EngramError as error:
            raise EngramError(f"cannot update {subscription.name}: {error} {again}") from None

    def _follow(self, subscription: Subscription, address: Address) -> Revision:
        name = subscription.name
        offer = read_origin(address, subscription.branch, self._session.settings_for(self._store), self._timeout)
        new = subscription._replace(address=address.shown, commit=offer.commit)
        held = self._held.get(name) or held_of(self._store, new)
        self._keys.pop(name, None)
        others: set[str] = set().union(*self._keys.values())
        copies = copies_of(offer, new, held.keys | held.archived, others)
        self._keys[name] = {source.memory.key for source in copies.sources}
        revision = Revision(name, self._known.get(name), new)
        Reviser(self._overlay, held, revision).follow(copies)
        # An origin's commit that changes no memory is not worth one here.
        if revision.changes or not revision.old or revision.old._replace(commit=new.commit) != new:
            revision.changes.append(Change(new.record_path, held.texts.get(new.record_path), new.record))
        return revision


def _request_for(revision: Revision) -> Request:
    action = "update"
    if not revision.old:
        action = "subscribe"
    if not revision.new:
        action = "unsubscribe"
    return Rewrite(action, revision.name, revision.changes, "; ".join(revision.remarks))
