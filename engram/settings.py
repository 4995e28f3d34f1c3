"""Every setting, declared once, and the layers that may set it."""

from collections.abc import Mapping
from typing import Any, NamedTuple, cast

from engram.errors import UsageError

Value = bool | int | float | str | list[str]
AUTOMATIC = "auto"
"""As the default of a setting with bounds: a whole number that Engram works out, until someone gives one."""

Document = dict[str, Any]
READ_MODES = ("off", "manual", "startup", "auto", "always")
"""From the least memory injected to the most."""


class Setting(NamedTuple):
    key: str
    default: Value
    help: str
    choices: tuple[str, ...] = ()
    bounds: tuple[float, float] | None = None
    # A committed file must not choose a path, remote, model or save target for whoever clones it.
    layers: tuple[str, ...] = ("user", "profile", "shared", "clone")

    is_name: bool = False

    def describe_range(self) -> str:
        if self.is_name:
            return "a name of letters, digits, dots, dashes, underscores and slashes"
        if self.choices:
            return ", ".join(self.choices)
        if self.bounds and self.default == AUTOMATIC:
            return f"{self.bounds[0]:g} to {self.bounds[1]:g}, or {AUTOMATIC}"
        if self.bounds:
            return f"{self.bounds[0]:g} to {self.bounds[1]:g}"
        if isinstance(self.default, bool):
            return "true, false"
        return "a comma-separated list" if isinstance(self.default, list) else "text"

    def validate(self, given: object) -> Value:
        """A value of this setting from JSON or from typed text."""
        try:
            return self._convert(given)
        except (ValueError, KeyError):
            takes = self.describe_range()
            if self.bounds and not isinstance(self.default, float):
                takes = f"a whole number, {takes}"
            raise UsageError(f"{self.key} cannot be {_shown(given)}; it takes {takes}.") from None

    def _convert(self, given: object) -> Value:
        text = str(given).strip()
        if isinstance(self.default, list):
            return _as_list(given)
        if isinstance(self.default, bool):
            return _BOOLEANS[text.lower()]
        if text.lower() == self.default == AUTOMATIC:
            return AUTOMATIC
        if self.bounds:
            return self._as_number(text, *self.bounds)
        if self.choices:
            return self.choices[self.choices.index(text.lower())]
        if not isinstance(given, str) or not text.isprintable() or text.startswith("-"):
            raise ValueError
        if self.is_name and not _is_name(text):
            raise ValueError
        return text

    def _as_number(self, text: str, least: float, most: float) -> int | float:
        number = float(text) if isinstance(self.default, float) else int(text)
        if not least <= number <= most:
            raise ValueError
        return number


def _shown(given: object) -> str:
    """The message reaches agents, and an address can hold a password."""
    if "@" in str(given):
        return "that value"
    return repr(given)


def _as_list(given: object) -> list[str]:
    if not isinstance(given, list):
        given = str(given).split(",")
    items = [str(item) for item in given]
    if not "".join(items).isprintable():
        raise ValueError
    return [item.strip() for item in items if item.strip()]


def _is_name(text: str) -> bool:
    return ".." not in text and all(letter.isalnum() or letter in "._-/" for letter in text)


_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)
_PERSONAL = ("user", "profile", "clone")
_PER_PROFILE = ("profile",)

SETTINGS = {
    setting.key: setting
    for setting in (
        Setting("load.limit", 8, "The most memories that one load returns.", bounds=(1, 32)),
        Setting(
            "start.budget",
            AUTOMATIC,
            "The most bytes that a chat starts with, apart from memories marked `always`. A number may cut guidance. "
            "`auto` sends all that a host loaded in every chat, and 19,000 to 65,000 bytes of other memory.",
            bounds=(0, 150000),
        ),
        Setting(
            "read",
            "auto",
            "When a linked agent is sent memory.",
            choices=("auto", "startup", "always", "manual", "off"),
        ),
        Setting("proof", "off", "Whether agent hooks add a line saying what they did.", choices=("off", "compact")),
        Setting("roles", [], "Your roles. Memories for other roles do not load; with none, all do."),
        Setting(
            "scope",
            "workspace",
            "Where saves go. Outside a workspace they go to the global store.",
            choices=("workspace", "global", "both"),
            layers=_PERSONAL,
        ),
        Setting("rule_variants.enabled", True, "Whether rules are served in the active wording."),
        Setting("rule_variants.active", "balanced", "The wording of rules.", choices=("light", "balanced", "strict")),
        Setting("memory.rule_line_target", 70, "A rule with more lines gets a warning.", bounds=(50, 200)),
        Setting("memory.rule_line_hard_limit", 100, "A rule with more lines is refused.", bounds=(50, 200)),
        Setting("graph.enabled", True, "Whether closely related memories lift each other's rank."),
        Setting("graph.max_related", 8, "The most related memories linked to one memory.", bounds=(1, 20)),
        Setting("graph.min_related_score", 0.3, "The least similarity that links two memories.", bounds=(0, 1)),
        Setting("vector.enabled", True, "Whether tasks are matched by meaning as well as by words."),
        Setting(
            "vector.model",
            "Xenova/all-MiniLM-L6-v2",
            "The ONNX embedding model: a Hugging Face name or a folder.",
            layers=_PERSONAL,
        ),
        Setting(
            "live_sync.enabled",
            True,
            "Whether a chat's start is kept in a generated rule file, for hosts that read one.",
        ),
        Setting("mcp.ask", False, "Whether MCP save tools ask through the client before queueing.", layers=_PERSONAL),
        Setting("commit.prefix", "docs(engram)", "What the subject of a memory commit starts with."),
        Setting(
            "commit.branch",
            "",
            "The branch that takes approvals, for `engram publish`. With none, the current branch does.",
            is_name=True,
        ),
        Setting("learn.instructions", True, 'Whether a prompt such as "Remember: …" is queued as a proposal.'),
        Setting("learn.chats", True, "Whether a linked agent's chats are read as they end, as by `engram learn`."),
        Setting("learn.corrections", True, "Whether a prompt that corrects the agent asks it to offer a memory."),
        Setting(
            "default_profile",
            "",
            "The profile that this clone is pinned to. A committed one is only a suggestion.",
            layers=("shared", "clone"),
            is_name=True,
        ),
        Setting("global_path", "", "The folder of the default global store.", layers=("user",)),
        Setting("global_git.enabled", False, "Whether each global approval is synced at once.", layers=_PER_PROFILE),
        Setting("global_git.remote", "origin", "The git remote that `sync` uses.", layers=_PER_PROFILE, is_name=True),
        Setting("global_git.remote_url", "", "The address of that remote.", layers=_PER_PROFILE),
        Setting(
            "global_git.branch",
            "main",
            "The remote branch. A branch profile has its own.",
            layers=_PER_PROFILE,
            is_name=True,
        ),
    )
}


def find_setting(key: str) -> Setting:
    setting = SETTINGS.get(key.strip().lower().replace("-", "_"))
    if not setting:
        raise UsageError(f"there is no setting {key!r}. `engram config view` lists them.")
    return setting


def lookup(document: Mapping[str, Any], key: str) -> object:
    """A dotted key, written flat or as nested objects."""
    group, _, name = key.partition(".")
    if key in document or not name:
        return document.get(key)
    return _group(document, group).get(name)


def _group(document: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    group = document.get(name)
    return group if isinstance(group, dict) else {}


def with_value(document: Mapping[str, Any], key: str, value: Value | None) -> Document:
    """A copy with a key set, or removed for None. Keys that we do not know stay."""
    result = dict(document)
    group, _, name = key.partition(".")
    new: object = value
    if name:
        result.pop(key, None)  # its flat spelling would win over the nested one
        new = with_value(_group(result, group), name, value) or None
    if new is None:
        result.pop(group, None)
    else:
        result[group] = new
    return result


class Settings:
    def __init__(self, documents: Mapping[str, Mapping[str, Any]]) -> None:
        """`documents` maps layer names to their JSON, weakest first."""
        self.values: dict[str, Value] = {key: setting.default for key, setting in SETTINGS.items()}
        self.origins = dict.fromkeys(SETTINGS, "default")
        self.problems: list[str] = []
        for layer, document in documents.items():
            allowed = {layer}
            if layer == "user" and "profile" not in documents:
                allowed.add("profile")  # the default global store has no profile entry, so this file stands in
            if document:
                self._apply(layer, document, allowed)

    def _apply(self, layer: str, document: Mapping[str, Any], allowed: set[str]) -> None:
        for key, setting in SETTINGS.items():
            given = lookup(document, key)
            if given is None or allowed.isdisjoint(setting.layers):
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
    def is_silent(self) -> bool:
        """Whether an agent gets nothing that it has not asked for."""
        return self.text("read") in ("manual", "off")

    @property
    def variant(self) -> str:
        return self.text("rule_variants.active") if self.flag("rule_variants.enabled") else "balanced"


def for_project(personal: Mapping[str, Document], shared: Document, clone: Document) -> Settings:
    """A project's committed file pins no profile, and lets agents read no more than the person has allowed."""
    shared = with_value(shared, "default_profile", None)
    if "read" in shared:
        own = Settings(personal)
        asked = Settings({"shared": shared}).text("read")
        if own.origins["read"] != "default" and READ_MODES.index(asked) > READ_MODES.index(own.text("read")):
            shared = with_value(shared, "read", None)
    return Settings({**personal, "shared": shared, "clone": clone})


def for_global_store(personal: Mapping[str, Document], shared: Document, clone: Document) -> Settings:
    """`shared` is the global store's own file. What a clone's commits start with is that project's business."""
    shared = with_value(shared, "default_profile", None)
    return Settings({**personal, "shared": shared, "clone": with_value(clone, "commit.prefix", None)})
