"""From an origin's memories to the copies that this store keeps. A copy's header points at nothing outside them."""

from collections.abc import Collection

from engram.app.subscribe.reading import Offer, OfferedFile
from engram.approval.checks import by_name, dependency_faults
from engram.errors import InvalidMemory
from engram.memory.copies import with_checksum
from engram.memory.header import set_fields
from engram.memory.model import Fields, Memory, fold, reference_key
from engram.memory.parse import parse_memory
from engram.stores.subscriptions import Subscription

_REFERENCES = ("depends_on", "distinct_from")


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
