"""Settings layer like git's: defaults, user, profile, the store's committed file, then this clone's own."""

from collections.abc import Mapping
from typing import Any, cast

from engram.errors import UsageError
from engram.settings.schema import SETTINGS, Value

Document = dict[str, Any]


def lookup(document: Mapping[str, Any], key: str) -> object:
    """A dotted key, written flat or as nested objects."""
    group, _, name = key.partition(".")
    if key in document or not name:
        return document.get(key)
    return document[group].get(name) if isinstance(document.get(group), dict) else None


def with_value(document: Mapping[str, Any], key: str, value: Value | None) -> Document:
    """A copy with a key set, or removed for None. Keys that we do not know stay."""
    result = {name: old for name, old in document.items() if name != key or "." not in key}
    group, _, name = key.partition(".")
    new: object = value
    if name:
        new = with_value(result[group] if isinstance(result.get(group), dict) else {}, name, value) or None
    result[group] = new
    return {name: kept for name, kept in result.items() if name != group or new is not None}


class Settings:
    def __init__(self, documents: Mapping[str, Mapping[str, Any]]) -> None:
        """`documents` maps layer names to their JSON, weakest first."""
        self.values: dict[str, Value] = {key: setting.default for key, setting in SETTINGS.items()}
        self.origins = dict.fromkeys(SETTINGS, "default")
        self.problems: list[str] = []
        for layer, document in documents.items():
            for key, setting in SETTINGS.items() if document else ():
                given = lookup(document, key)
                # The default global store has no profile entry, so the user's file stands in for one.
                stands_in = layer == "user" and "profile" not in documents and "profile" in setting.layers
                if given is None or not (layer in setting.layers or stands_in):
                    continue
                try:
                    self.values[key] = setting.validate(given)
                    self.origins[key] = layer
                except UsageError as error:
                    self.problems.append(f"ignored a {layer} setting: {error}")

    def flag(self, key: str) -> bool:
        return cast(bool, self.values[key])

    def count(self, key: str) -> int:
        return cast(int, self.values[key])

    def number(self, key: str) -> float:
        return cast(float, self.values[key])

    def text(self, key: str) -> str:
        return cast(str, self.values[key])

    def items(self, key: str) -> list[str]:
        return cast(list[str], self.values[key])

    def commit_subject(self, words: str) -> str:
        prefix = self.text("commit.prefix").rstrip(": ")
        return f"{prefix}: {words}" if prefix else words

    @property
    def variant(self) -> str:
        return self.text("rule_variants.active") if self.flag("rule_variants.enabled") else "balanced"
