"""A memory as it is served."""

from engram.memory.fields import FIELDS
from engram.memory.markdown import split_sections
from engram.memory.model import Memory
from engram.memory.wording import VARIANTS_SECTION, content_and_variants, content_position, split_title, word_rule


def render_memory(memory: Memory, variant: str, for_agents: bool) -> str:
    fields = memory.fields | {"id": memory.id, "type": memory.type}
    fields.pop("checksum", None)  # bookkeeping of a subscribed copy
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
        if for_agents:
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
