"""The passages of a long memory: the smallest parts that can be served alone, each with what gives it its sense."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from engram.memory.markdown import Block, announces, bare, blocks_of, split_sections
from engram.memory.model import Memory
from engram.memory.wording import content_of, stored_variants
from engram.text import size_of

GAP = "…"
# Sizes in bytes.
_SHORT_EXAMPLE = 160
_SMALL_GROUP = 250
_SHORT_STEPS = 500
_LARGE_ITEM = 900
_WHOLE_LIST = 6000
"""A longer list would not fit one hook reply."""
_LONG_LESSON = 1600
_BARE_LABEL = 40
_LARGEST_BLOCK = 2000
"""In characters, of up to four bytes each: a block must fit in one hook reply."""


class Passage(NamedTuple):
    own: list[int]
    """Positions of blocks."""
    leads: list[int]
    """Its headings, lead-ins and enclosing tags, outermost first."""
    is_example: bool = False
    is_first: bool = False
    """Whether it opens its list or section."""


class Outline(NamedTuple):
    blocks: list[Block]
    passages: list[Passage]

    def joined(self, positions: Iterable[int]) -> str:
        return "".join(self.blocks[position].text for position in sorted(set(positions))).strip("\n")

    def text_of(self, passages: Iterable[int]) -> str:
        """Some passages, by their numbers, as the author wrote and ordered them. A line `…` marks what is left out."""
        positions: list[int] = []
        for number in passages:
            positions += self.passages[number].leads + self.passages[number].own
        shown = set(positions)
        parts = []
        for position in sorted(shown):
            block = self.blocks[position]
            # What follows is missing, where a reader would take a list for complete or wait for an example.
            goes_on = self.blocks[position + 1 : position + 2]
            if goes_on and position + 1 not in shown and goes_on[0].kind != "heading" and block.kind != "root":
                parts.append(block.text.rstrip("\n") + f"\n{GAP}\n")
            else:
                parts.append(block.text)
        return "".join(parts).strip("\n")


def _size(blocks: list[Block]) -> int:
    return sum(size_of(block.text) for block in blocks)


def _is_long_example(block: Block) -> bool:
    is_example = block.kind == "code" or (block.kind == "tag" and "example" in block.text.lower())
    return is_example and _size(block.with_descendants()) > _SHORT_EXAMPLE


def _without_examples(block: Block) -> list[Block]:
    found = [block]
    for child in block.children:
        if not _is_long_example(child):
            found += _without_examples(child)
    return found


def _stays_together(block: Block) -> bool:
    size = _size(_without_examples(block))
    # Steps mislead when only some of them are given.
    has_steps = any(child.text.lstrip()[:1].isdigit() for child in block.children if child.kind == "item")
    if block.kind in ("item", "table", "tag") or (has_steps and size <= _SHORT_STEPS):
        return size <= _LARGE_ITEM
    return size <= _SMALL_GROUP


def _frame(block: Block) -> list[int]:
    """What must stand around anything that is under a block."""
    ends = [child.position for child in block.children if child.kind == "end"]
    return [block.position, *ends]


def _examples_under(block: Block, leads: list[int]) -> list[Passage]:
    found = []
    around = leads + _frame(block)
    for child in block.children:
        if _is_long_example(child):
            found += _as_example(child, around)
        else:
            found += _examples_under(child, around)
    return found


def _as_example(block: Block, leads: list[int]) -> list[Passage]:
    blocks = block.with_descendants()
    if block.kind == "code" or _size(blocks) <= _LARGE_ITEM:
        return [Passage([one.position for one in blocks], leads, is_example=True)]
    frame = _frame(block)
    return [Passage([one.position], leads + frame, is_example=True) for one in blocks if one.position not in frame]


def _opens_a_list(block: Block) -> bool:
    """Whether it is a sentence that its list completes, as "All is forbidden, except:" is. A bold label is none."""
    is_sentence = block.kind in ("label", "paragraph", "item") and announces(block.text)
    is_label = bare(block.text).strip().startswith(("**", "__")) and len(block.text) < _BARE_LABEL
    return is_sentence and not is_label and any(child.kind in ("item", "table") for child in block.children)


def _announces_an_example(block: Block) -> bool:
    return announces(block.text) and any(map(_is_long_example, block.children[:1]))


def _passages(block: Block, leads: list[int], is_first: bool) -> list[Passage]:
    if _is_long_example(block):
        return _as_example(block, leads)
    if _opens_a_list(block):
        return _as_whole_list(block, leads, is_first)
    own = _without_examples(block)
    examples = _examples_under(block, leads)
    blocks = block.with_descendants()
    if _announces_an_example(block) and _size(own) >= _BARE_LABEL and _size(blocks) <= _LARGE_ITEM:
        return [Passage([one.position for one in blocks], leads, is_first=is_first)]
    says_nothing_alone = block.kind == "heading" or _size(own) < _BARE_LABEL or _announces_an_example(block)
    if examples and len(own) == 1 and says_nothing_alone:
        return examples
    if len(own) == 1 or (_stays_together(block) and not any(map(_announces_an_example, own))):
        return [Passage([one.position for one in own], leads, is_first=is_first), *examples]
    return _passages_under(block, leads)


def _passages_under(block: Block, leads: list[int]) -> list[Passage]:
    found = []
    around = leads + _frame(block)
    for child in block.children:
        if child.kind != "end":
            found += _passages(child, around, is_first=child is block.children[0])
    return found


def _as_whole_list(block: Block, leads: list[int], is_first: bool) -> list[Passage]:
    """A list that is too long to be one passage counts as an example, of which a cut start takes no part."""
    own = _without_examples(block)
    examples = _examples_under(block, leads)
    if any(map(_announces_an_example, own)):
        own, examples = block.with_descendants(), []
    if _size(own) <= _WHOLE_LIST:
        return [Passage([one.position for one in own], leads, is_first=is_first), *examples]
    return [passage._replace(is_example=True) for passage in _passages_under(block, leads)]


@lru_cache(maxsize=256)
def outline_of(text: str) -> Outline:
    blocks = blocks_of(text, _LARGEST_BLOCK)
    return Outline(blocks, _passages(blocks[0], [0], is_first=True))


def unfenced(content: str) -> str:
    """Text with headings of its own is stored inside a fence, which is no part of what it says."""
    opening, _, rest = content.partition("\n")
    fence = opening.removesuffix("markdown")
    if fence != opening and fence.startswith("```") and rest.endswith(f"\n{fence}") and rest.count(fence) == 1:
        return rest.removesuffix(f"\n{fence}")
    return content


def outline(memory: Memory) -> Outline | None:
    """None for a memory that is only ever served whole: a short one, or one with wordings of its own."""
    # An imported section is many orders. What a person saved is more often one lesson.
    longest_whole = _LARGE_ITEM if memory.is_imported else _LONG_LESSON
    if size_of(memory.body) <= longest_whole or stored_variants(split_sections(memory.body))[0]:
        return None
    found = outline_of(unfenced(content_of(memory)))
    return found if len(found.passages) > 1 else None
