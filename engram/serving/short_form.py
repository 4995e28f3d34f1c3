"""The short form, in which hooks serve a memory: a short id, when it applies, and its text."""

from collections.abc import Sequence

from engram.index.database import Entry
from engram.index.library import SHORTENED, Library
from engram.memory.fields import conditions_of, has_condition, has_forbidding_heading
from engram.memory.markdown import bare, section_text, split_sections
from engram.memory.model import Memory
from engram.memory.passages import outline, unfenced
from engram.memory.wording import render_body, split_title, word_rule
from engram.serving.matching import quoted_memory
from engram.serving.staleness import Staleness, learn_new_citations, stale_citations
from engram.text import cut, letters_of

_LONGEST_WHOLE_ID = 32
_SHORT_ID = 16
_LONGEST_DESCRIPTION = 300
_LONGEST_SCOPE = 400
_LONGEST_TITLE = 70


def _needs_title(memory: Memory, shown_id: str, text: str) -> bool:
    title = letters_of(memory.title)
    if title not in letters_of(f"{shown_id} {text[:2000]}"):
        return True
    # An id reads as a mere name, so it cannot carry a prohibition.
    return not letters_of(text[:2000]).startswith(title) and has_forbidding_heading(memory)


def _conditions(memory: Memory) -> list[str]:
    limits = conditions_of(memory) | {"branches": memory.items("on_branch")}
    return [f"for {kind} {cut(', '.join(values), _LONGEST_SCOPE)}" for kind, values in limits.items() if values]


def _whole_text(memory: Memory, variant: str) -> str:
    """All that a memory says, and the notes beside it."""
    body = split_title(render_body(memory, variant, for_agents=False))[1]
    blocks = []
    for section in split_sections(body):
        if section.name == "content":
            blocks.append(unfenced(section.text.strip("\n")))
        else:
            blocks.append((section.heading + section.text).strip("\n"))
    return "\n\n".join(filter(None, blocks))


class ShortForm:
    """Words the memories of one library, and remembers what it has looked up about each."""

    def __init__(self, library: Library) -> None:
        self.library = library
        learn_new_citations(library)
        self._stale: dict[str, Sequence[Staleness]] = {}
        self._quoted: dict[str, Entry | None] = {}
        self._whole: dict[str, str] = {}

    def look_up_staleness(self, entries: Sequence[Entry]) -> None:
        """Quicker for many memories at once than for each as it is served."""
        unknown = [entry for entry in entries if entry.name not in self._stale]
        if not unknown:
            return
        found = stale_citations(self.library, unknown)
        for entry in unknown:
            self._stale[entry.name] = found.get(entry.name, ())

    def staleness(self, entry: Entry) -> Sequence[Staleness]:
        self.look_up_staleness([entry])
        return self._stale[entry.name]

    def is_said_elsewhere(self, entry: Entry) -> bool:
        """Whether it only quotes a memory that reaches the agent wherever this one would."""
        if entry.name not in self._quoted:
            self._quoted[entry.name] = quoted_memory(self.library, entry)
        other = self._quoted[entry.name]
        if not other or entry.memory.always or entry.memory.items("on_command") or entry.memory.items("on_error"):
            return False
        return other.memory.type == "rule" and (not has_condition(other.memory) or has_condition(entry.memory))

    def short_id(self, memory: Memory) -> str:
        """The id, or as many of its first words as no other id starts with. `load --id` takes either."""
        if len(memory.id.encode()) <= _LONGEST_WHOLE_ID:
            return memory.id
        start = ""
        for word in memory.id.split("-")[:-1]:
            start = f"{start}-{word}".removeprefix("-")
            if len(start.encode()) >= _SHORT_ID and len(self.library.starting_with(start)) == 1:
                return start + SHORTENED
        return memory.id

    def _limits(self, entry: Entry, remarks: list[str]) -> list[str]:
        """Where a memory holds, and whether it still does."""
        limits = _conditions(entry.memory) + remarks
        if stale := self.staleness(entry):
            limits.append(f"May be stale: {cut('; '.join(map(str, stale)), _LONGEST_SCOPE)}")
        return limits

    def _heading(self, entry: Entry, text: str, remarks: list[str]) -> str:
        memory = entry.memory
        shown_id = self.short_id(memory)
        words = [f"[{shown_id}]"]
        if _needs_title(memory, shown_id, text):
            words.append(cut(memory.title, _LONGEST_DESCRIPTION))
        remarks = self._limits(entry, remarks)
        if entry.branch:
            remarks.append(f"from branch {cut(entry.branch, _LONGEST_TITLE)}")
        if memory.text("description") and not memory.always:
            remarks.insert(0, cut(memory.text("description"), _LONGEST_DESCRIPTION))
        if remarks:
            words.append(f"({'; '.join(remarks)})")
        return " ".join(words)

    def _variant_for(self, entry: Entry) -> str:
        return self.library.session.settings_for(entry.store).variant

    def whole(self, entry: Entry) -> str:
        """A start tries each memory in up to three selections, so it is worded once."""
        if entry.name not in self._whole:
            self._whole[entry.name] = self._worded_whole(entry)
        return self._whole[entry.name]

    def _worded_whole(self, entry: Entry) -> str:
        text = _whole_text(entry.memory, self._variant_for(entry))
        heading = self._heading(entry, text, [])
        if "\n" in text:
            return f"{heading}\n{text}"
        if heading.endswith(("]", ")")):
            return f"{heading} {bare(text)}"
        return f"{heading}: {bare(text)}"

    def _text_of_part(self, entry: Entry, passages: Sequence[int]) -> str:
        """A person's note may limit all of a memory, so it goes with any part."""
        parts = outline(entry.memory)
        assert parts
        text = parts.text_of(passages)
        if entry.memory.type == "rule":
            text = word_rule(text, {}, self._variant_for(entry))
        if note := section_text(split_sections(entry.memory.body), "human note"):
            text += f"\n\nNote: {note.strip()}"
        return text

    def part(self, entry: Entry, passages: Sequence[int]) -> str:
        text = self._text_of_part(entry, passages)
        return f"{self._heading(entry, text, ['in part'])}\n{text}"

    def further_part(self, entry: Entry, passages: Sequence[int]) -> str:
        """Without the title and description, which the chat has."""
        limits = "; ".join(self._limits(entry, ["in part"]))
        return f"[{self.short_id(entry.memory)}] ({limits})\n{self._text_of_part(entry, passages)}"

    def pointer(self, entry: Entry) -> str:
        memory = entry.memory
        about = cut(memory.text("description"), _LONGEST_DESCRIPTION // 2) or cut(memory.title, _LONGEST_TITLE)
        line = f"- {self.short_id(memory)}: {about}"
        if when := _conditions(memory):
            line += f" ({cut('; '.join(when), _LONGEST_SCOPE // 4)})"
        return line
