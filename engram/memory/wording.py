"""What a memory says, a rule's Light, Balanced and Strict wordings, and the text that is served."""

import re

from engram.memory.fields import FIELDS
from engram.memory.markdown import (
    BULLET,
    DIVIDER,
    Section,
    announces,
    bare,
    is_code,
    is_hollow,
    join_sections,
    section_text,
    split_sections,
    split_statements,
    without_blank_opening,
    word_set,
)
from engram.memory.model import CHECKSUM, Memory
from engram.memory.naming import fingerprint
from engram.memory.points import Point, comparable, points_of

VARIANTS = ("light", "balanced", "strict")
VARIANTS_SECTION = "rule variants"
SIDE_SECTIONS = (VARIANTS_SECTION, "origin", "human note")
_LEADS = {"light": "Prefer this where it fits the task:", "strict": "Mandatory, unless the user overrides it:"}
# The TypeScript engram stored its derived wordings in every rule. They begin like this, and are not custom ones.
_STOCK_LEADS = ("Consider this rule when the task context", "Treat this rule as mandatory unless the human")

_MARK = re.compile(r"<!-- (\w+) (\w{6}) stands for (\w{6}) -->")
_MARK_LINE = re.compile(r"(?m)^<!-- (?:light|balanced|strict) [0-9a-f]{6} stands for [0-9a-f]{6} -->$\n?")
_RULE_CUES = (
    r"(?i)\b(?:always|never|must|should|do not|don['’]t|avoid|prefer|forbidden|required)\b"
    r"|^(?:(?:only )?use|keep|write|follow|ensure|make sure|no)\b"
    r"|반드시|항상|금지|않는다|[어여해]야 (?:한다|합니다)|마세요|必须|禁止|不要|不得|一律|优先|始终|必ず"
)
_SKILL_CUES = r"(?i)^(?:to|when|how to)\b.*\b(?:then|first|run)\b|\bsteps?\b|(?m:^ *1[.)] )"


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
    return [name for name, wording in written.items() if _has_lapsed(name, wording, content, marks)]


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


def mark_of(name: str, wording: str, content: str) -> str:
    """A comment for the file, by which a later edit of the content is noticed."""
    return f"<!-- {name} {fingerprint(wording.strip())} stands for {_fingerprint_of_source(wording, content)} -->"


def _has_lapsed(name: str, wording: str, content: str, marks: str) -> bool:
    for marked_name, marked_wording, marked_source in _MARK.findall(marks):
        if marked_name == name and marked_wording == fingerprint(wording):
            return bool(marked_source != _fingerprint_of_source(wording, content))
    # It was written by hand, so only its numbers can tell.
    said = _numbers(wording)
    stated = _numbers(content)
    return bool(said - stated) and bool(stated - said)


def sources_of(wording: str, content: str) -> list[Point]:
    """The points that a wording restates: the one that it is closest to, and any whose text or numbers it repeats."""
    points = points_of(content)
    closest = _closest(wording, points)
    repeated = _free_statements(wording)
    numbers = _numbers(wording)
    sources = []
    for point in points:
        if point == closest or comparable(point.text) in repeated or numbers & _numbers(point.text):
            sources.append(point)
    return sources


def _fingerprint_of_source(wording: str, content: str) -> str:
    return fingerprint("\n".join(comparable(point.full_text) for point in sources_of(wording, content)))


def _numbers(text: str) -> set[str]:
    words = " ".join(point.text for point in points_of(text))  # without the numbers of a list's items
    return set(re.findall(r"\d+", words))


def _closest(wording: str, points: list[Point]) -> Point | None:
    """Of equals, the first."""
    said = word_set(wording)

    def share_said(point: Point) -> float:
        words = word_set(point.text)
        return len(words & said) / max(1, len(words))

    return max(points, key=share_said, default=None)


def _free_statements(text: str) -> set[str]:
    return {comparable(point.text) for point in points_of(text) if not point.lead_ins}


def served_with(wording: str, content: str) -> str:
    """The wording, and then all of the content that it does not stand in for."""
    if bare(content) == bare(wording):
        return wording
    wording = _without_copied_ending(wording, content)
    rest = _without_repeats(_without_first_sentence(wording, content), wording)
    if not rest:
        return wording
    if not BULLET.match(rest):
        return f"{wording}\n\n{rest}"
    if "\n" in wording or announces(wording):
        return f"{wording}\n\n{DIVIDER}\n\n{rest}"
    return f"{wording}\n{rest}"


def _without_copied_ending(wording: str, content: str) -> str:
    """Leaves out the closing items that repeat the content's later points, which are served after it anyway."""
    later = {comparable(point.text) for point in points_of(content)[1:] if not point.lead_ins}
    statements = split_statements(wording)
    while len(statements) > 1 and BULLET.match(statements[-1]) and comparable(statements[-1]) in later:
        statements.pop()
    own = "".join(statements).rstrip("\n")
    if announces(own):
        return wording
    return own


def _without_first_sentence(wording: str, content: str) -> str:
    """The whole content, where the wording is not clearly that sentence's, or other points hang from it."""
    points = points_of(content)
    if len(points) == 1 and not points[0].lead_ins:
        return ""
    if not points or not _can_give_way(points) or _closest(wording, points) != points[0]:
        return content
    if not word_set(wording) & word_set(points[0].text):
        return content
    line_rest, newline, later_lines = content[points[0].end :].partition("\n")
    if line_rest.strip():
        return f"- {line_rest.strip()}{newline}{later_lines}"
    return later_lines.strip("\n")


def _can_give_way(points: list[Point]) -> bool:
    first = points[0]
    if first.lead_ins or announces(first.text) or is_code(first.text) or first.text.startswith("|"):
        return False
    return not any(first.text in point.lead_ins for point in points)


def _without_repeats(content: str, wording: str) -> str:
    """Leaves out the leading items that the wording holds word for word."""
    repeated = _free_statements(wording)
    statements = split_statements(content)
    for position, statement in enumerate(statements):
        if not BULLET.match(statement) or comparable(statement) not in repeated:
            return "".join(statements[position:]).strip("\n")
    return ""


def without_marks(text: str) -> str:
    """For showing. A mark holds only hashes."""
    return _MARK_LINE.sub("", text)


def render_memory(memory: Memory, variant: str, for_agents: bool) -> str:
    fields = memory.fields | {"id": memory.id, "type": memory.type}
    fields.pop(CHECKSUM, None)  # bookkeeping of a subscribed copy
    names = list(dict.fromkeys(("id", "type", *fields)))
    if for_agents:
        names = ["id", "type", *(name for name in fields if name in FIELDS and FIELDS[name].for_agents)]
    header = "".join(_shown_field(name, fields[name]) for name in names if fields.get(name))
    return f"---\n{header}---\n\n{render_body(memory, variant, for_agents)}"


def _shown_field(name: str, value: str | list[str]) -> str:
    if isinstance(value, str):
        return f"{name}: {value}\n"
    return f"{name}: [{', '.join(value)}]\n"


def render_body(memory: Memory, variant: str, for_agents: bool) -> str:
    sections = split_sections(memory.body)
    position = content_position(sections)
    content, variants = content_and_variants(sections)
    heading = sections[position].heading.strip()
    if memory.type == "rule":
        content = word_rule(content, variants, variant)
        if for_agents and (variants or not memory.is_imported):
            heading = f"## Rule variants (1/3 based on current: {variant.capitalize()})"
    blocks = []
    if not position:  # the content stands in for the opening section, which also holds the title
        title, _ = split_title(sections[0].text)
        blocks.append(title)
    for number, section in enumerate(sections):
        if number == position:
            blocks += [heading, content]
        elif section.name != VARIANTS_SECTION or memory.type != "rule":
            blocks.append(section.heading + section.text)
    return "\n\n".join(block.strip("\n") for block in blocks if block.strip())


def guess_type(text: str) -> str:
    """The type of a candidate that gives none."""
    if re.search(_RULE_CUES, text):
        return "rule"
    if re.search(_SKILL_CUES, text[:2000]):
        return "skill"
    return "knowledge"
