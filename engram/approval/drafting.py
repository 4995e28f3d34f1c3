"""The file that a candidate becomes, and the fields that it gives a stored one."""

from engram.approval.requests import Candidate
from engram.errors import UsageError
from engram.memory.edit import add_to_section, replace_content
from engram.memory.fields import HEADER_FIELDS, Field
from engram.memory.header import field_line, join_header, set_fields
from engram.memory.model import ALWAYS_TAGS, Fields, Memory, today
from engram.text import in_style_of, normalised

_SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False, "": False}


def new_file(candidate: Candidate, memory_id: str, title: str) -> str:
    # The empty tags hold that field's place in the header.
    fields: Fields = {"id": memory_id, "type": candidate.type, "tags": [], "confidence": "high", "created": today()}
    fields.update(_given_fields(candidate))
    lines = [field_line(name, value) for name, value in fields.items() if value]
    skeleton = join_header(lines, f"\n# {title}\n\n## Content\n")
    text = replace_content(skeleton, candidate.text, candidate.variants, title)
    return _with_side_sections(text, candidate)


def edited_file(candidate: Candidate, memory: Memory, original: str) -> str:
    """The file with the candidate's text for its whole content. It asks nothing: an import owns its text."""
    title = " ".join(candidate.title.split())
    text = replace_content(normalised(original), candidate.text, candidate.variants, title)
    return in_style_of(original, with_fields(text, candidate, memory))


def with_fields(text: str, candidate: Candidate, memory: Memory) -> str:
    """A stored memory's text with the candidate's fields. Lists grow, unless the candidate is a REPLACE."""
    fields = _given_fields(candidate)
    for field in HEADER_FIELDS:
        name = field.name
        if field.is_list and name in fields and not candidate.replace:
            fields[name] = list(dict.fromkeys([*memory.items(name), *fields[name]]))
        # A pattern that is lifted and also given moves to the field that gives it.
        lifted = set(candidate.lift).intersection(memory.items(name)).difference(candidate.items(name))
        if lifted and field.verb.do:
            fields[name] = [pattern for pattern in fields.get(name, memory.items(name)) if pattern not in lifted]
    if fields.get("always") == "" and memory.always:  # a tag can say it too
        fields["tags"] = [tag for tag in fields.get("tags", memory.tags) if tag.lower() not in ALWAYS_TAGS]
    return _with_side_sections(set_fields(text, fields), candidate)


def is_on(name: str, value: str) -> bool:
    if value.lower() not in _SWITCH:
        raise UsageError(f"{name.upper()} is true or false, not {value!r}.").about(name)
    return _SWITCH[value.lower()]


def _given_fields(candidate: Candidate) -> Fields:
    """As the header spells them. An empty value takes a field out."""
    given = [field for field in HEADER_FIELDS if field.name in candidate.fields]
    return {field.name: _stored_value(field, candidate.fields[field.name]) for field in given}


def _stored_value(field: Field, value: str | list[str]) -> str | list[str]:
    if isinstance(value, list):
        return value
    if field.kind == "switch":
        return "true" if is_on(field.name, value) else ""
    if field.kind == "date" and value.lower() == "always":
        return ""
    if not field.choices:
        return value
    if value.lower() not in field.choices:
        raise UsageError(f"{field.name.upper()} is {field.help}, not {value!r}.").about(field.name)
    return value.lower()


def _with_side_sections(text: str, candidate: Candidate) -> str:
    text = add_to_section(text, "Origin", candidate.context)
    return add_to_section(text, "Human Note", candidate.note)
