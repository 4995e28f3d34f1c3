"""What a memory says, and the Light, Balanced and Strict wordings of a rule."""

from engram.memory.markdown import (
    Section,
    bare,
    is_hollow,
    join_sections,
    section_text,
    split_sections,
    without_blank_opening,
    word_set,
)
from engram.memory.model import Memory
from engram.memory.stand_ins import has_lapsed, served_with

VARIANTS = ("light", "balanced", "strict")
VARIANTS_SECTION = "rule variants"
SIDE_SECTIONS = (VARIANTS_SECTION, "origin", "human note")
_LEADS = {"light": "Prefer this where it fits the task:", "strict": "Mandatory, unless the user overrides it:"}
# The TypeScript engram stored its derived wordings in every rule. They begin like this, and are not custom ones.
_STOCK_LEADS = ("Consider this rule when the task context", "Treat this rule as mandatory unless the human")


def content_position(sections: list[Section]) -> int:
    """Plain Markdown has no Content section; its opening text plays that part."""
    for position, section in enumerate(sections):
        if section.name == "content":
            return position
    return 0


def split_title(text: str) -> tuple[str, str]:
    """The title line with the blank lines around it, and the rest."""
    opening = without_blank_opening(text)
    if not opening.startswith("# "):
        return "", text
    rest = opening.partition("\n")[2].lstrip("\n")
    return text[: len(text) - len(rest)], rest


def stored_variants(sections: list[Section]) -> tuple[dict[str, str], bool]:
    """The custom wordings that still hold, and whether the file also has stock ones."""
    written, has_stock = _written_variants(sections)
    lapsed = lapsed_variants(sections)
    return {name: wording for name, wording in written.items() if name not in lapsed}, has_stock


def lapsed_variants(sections: list[Section]) -> list[str]:
    """The names of the custom wordings whose statement has changed since. They are not served."""
    written, has_stock = _written_variants(sections)
    if not written:
        return []
    content = written_content(sections)
    if has_stock and word_set(content) <= word_set(written.get("balanced", "")):
        return []  # the TypeScript engram cut this Content from the Balanced text
    marks = section_text(sections, VARIANTS_SECTION) or ""
    return [name for name, wording in written.items() if has_lapsed(name, wording, content, marks)]


def written_content(sections: list[Section]) -> str:
    position = content_position(sections)
    if position:
        return sections[position].text
    _, opening = split_title(sections[0].text)
    return opening


def _written_variants(sections: list[Section]) -> tuple[dict[str, str], bool]:
    text = section_text(sections, VARIANTS_SECTION)
    if not text:
        return {}, False
    stored = {}
    for part in split_sections(text, level=3):
        if part.name in VARIANTS and bare(part.text):
            stored[part.name] = part.text.strip()
    custom = {name: wording for name, wording in stored.items() if not bare(wording).startswith(_STOCK_LEADS)}
    return custom, custom != stored


def content_and_variants(sections: list[Section]) -> tuple[str, dict[str, str]]:
    """What the memory says, with what the TypeScript engram cut from Content taken from its title or Balanced text."""
    title, _ = split_title(sections[0].text)
    position = content_position(sections)
    content = written_content(sections)
    variants, has_stock = stored_variants(sections)
    if has_stock:
        balanced = variants.pop("balanced", "")
        if balanced and word_set(content) <= word_set(balanced):
            content = balanced
    if position and is_hollow(content):
        content = "- " + title.strip()[len("# ") :]
    return content.strip("\n"), variants


def content_of(memory: Memory) -> str:
    """The statements of a memory. In plain Markdown, which has no Content section, every section counts."""
    sections = split_sections(memory.body)
    if content_position(sections):
        content, _ = content_and_variants(sections)
        return content
    _, opening = split_title(sections[0].text)
    own = [section for section in sections[1:] if section.name not in SIDE_SECTIONS]
    return (opening + join_sections(own)).strip()


def word_rule(content: str, variants: dict[str, str], variant: str) -> str:
    text = content
    custom = variants.get(variant) or variants.get("balanced")
    if custom:
        text = served_with(custom, content)
    if variant in _LEADS and variant not in variants:
        return f"{_LEADS[variant]}\n\n{text}"
    return text


def wordings(memory: Memory) -> dict[str, str]:
    content, variants = content_and_variants(split_sections(memory.body))
    return {variant: word_rule(content, variants, variant) for variant in VARIANTS}


def searchable_text(memory: Memory) -> tuple[str, str]:
    """The labels that someone chose for a memory, and everything that it says."""
    return _labels(memory), _everything_said(memory)


def _labels(memory: Memory) -> str:
    labels = [memory.title, memory.text("description")]
    labels += [tag for tag in memory.tags if not tag.startswith("task_type:")]
    labels += memory.items("triggers")
    labels += memory.items("task_types")
    return " ".join(labels)


def _everything_said(memory: Memory) -> str:
    sections = split_sections(memory.body)
    content, variants = content_and_variants(sections)
    opening = ""
    if content_position(sections):
        _, opening = split_title(sections[0].text)
    texts = [opening, content, *variants.values()]
    for section in sections[1:]:
        name = section.name
        if name in ("content", VARIANTS_SECTION):
            continue
        if name in SIDE_SECTIONS:  # their headings are in most files, and would match any query
            texts.append(section.text)
        else:
            texts.append(section.heading + section.text)
    return "\n".join(texts)
