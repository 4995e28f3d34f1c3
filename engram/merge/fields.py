"""Merging frontmatter: fields one by one, and lists as sets."""

from engram.memory.fields import FIELDS
from engram.memory.header import Header, join_header, set_fields, split_header
from engram.memory.model import retires
from engram.merge.alignment import Versions, align
from engram.merge.parts import Pieces, changed_version, disputed_single, joined, merge_sets, one_sided, sides_disagree

_Value = str | list[str] | None
# Bookkeeping, where either side's value would do and no statement is at stake.
_SETTLED_BY = {"created": min, "valid_from": min, "updated": max, "last_confirmed": max, "revision": max}
_EMPTY_MEANS_ALL = ("applies_to", "role")


def merge_fields(headers: list[Header]) -> Pieces:
    """The lines of the merged frontmatter, given that of the base, ours and theirs."""
    base, ours, theirs = map(_names_by_text, headers)
    names = base | ours | theirs
    results = []
    for part in align(list(base), list(ours), list(theirs), names.__getitem__).parts:
        text = part.ours or part.theirs or ""
        result = one_sided(part)
        if text and _hides_an_edit(names[text], headers):
            result = disputed_single(part)
        if result is None:
            result = _merge_field(part, text, names[text], headers)
        results.append(result)
    return joined(results, lambda before, after: "\n")


def _hides_an_edit(name: str, headers: list[Header]) -> bool:
    """Whether one side retired the memory by this field, while the other changed what it says."""
    base, ours, theirs = headers
    was_retired, we_retired, they_retired = (retires(name, str(header.fields.get(name, ""))) for header in headers)
    if was_retired or we_retired == they_retired:
        return False
    active, retired = (theirs, ours) if we_retired else (ours, theirs)
    return active.body.split() not in (base.body.split(), retired.body.split())


def _names_by_text(header: Header) -> dict[str, str]:
    """The text of each field, and of each comment line between them, with what identifies it."""
    names: dict[str, str] = {}
    position = 0
    for name, (_, start, end) in header.spans.items():
        names |= _comments(header.lines[position:start])
        text = "".join(header.lines[start:end]).rstrip("\n")
        names[text] = name
        position = end
    return names | _comments(header.lines[position:])


def _comments(lines: list[str]) -> dict[str, str]:
    return {line.rstrip("\n"): line.strip() for line in lines if line.strip()}


def _merge_field(part: Versions, text: str, name: str, headers: list[Header]) -> Pieces:
    """A field whose text both sides changed. Its merged value is written into `text`, which keeps a comment on it."""
    is_nested = any(name in header.spans and header.spans[name].value is None for header in headers)
    if is_nested:
        return disputed_single(part)
    base, ours, theirs = (header.fields.get(name) for header in headers)
    value = _merged_value(name, base, ours, theirs)
    if value is None:
        return disputed_single(part)
    rewritten = set_fields(join_header([f"{text}\n"], ""), {name: value})
    lines = split_header(rewritten).lines
    if not lines:
        return []
    return ["".join(lines).rstrip("\n")]


def _merged_value(name: str, base: _Value, ours: _Value, theirs: _Value) -> _Value:
    """Empty when the field goes, and None when a person must decide."""
    if (name in FIELDS and FIELDS[name].is_list) or any(isinstance(value, list) for value in (base, ours, theirs)):
        items = merge_sets(_as_list(base), _as_list(ours), _as_list(theirs))
        if name in _EMPTY_MEANS_ALL and _is_scope_in_dispute(base, ours, theirs, items):
            return None
        return items
    if not sides_disagree(base, ours, theirs):
        return changed_version(base, ours, theirs) or ""
    if name in _SETTLED_BY and ours and theirs:
        return _SETTLED_BY[name](ours, theirs)
    return None


def _is_scope_in_dispute(base: _Value, ours: _Value, theirs: _Value, merged: list[str]) -> bool:
    """An empty scope is the widest, so taking items away as in a set can give what neither side asked for."""
    if ours and theirs:
        return not merged
    return bool(base and merged)


def _as_list(value: _Value) -> list[str]:
    if isinstance(value, str):
        return [value]
    return value or []
