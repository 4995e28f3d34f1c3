"""From a guidance file or a note to candidates, by its structure alone."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from engram.approval.requests import Candidate
from engram.errors import InvalidMemory
from engram.intake.outline import Heading, outline
from engram.intake.pieces import PROCEDURE, Piece, is_demand, names_a_subject, pieces_of
from engram.memory.body import bare_statements
from engram.memory.header import split_header, split_list
from engram.memory.naming import title_from

INSTRUCTION_FILES = (
    *("agents.md", "claude.md", "gemini.md", "copilot-instructions.md"),
    *(".cursorrules", ".clinerules", ".windsurfrules"),
)
_RULE_FOLDERS = {"rules", ".clinerules", "instructions"}
_SKILL_FOLDERS = {"skills", "skill", "commands", "command", "workflows"}
_LONGEST_RULE = 50
"""In lines: the least that `memory.rule_line_hard_limit` can be, so the gate refuses no import for its length."""
_HOST_PREAMBLE = r"(?im)^This file provides guidance to [^\n]{1,80} when working with code in this repository\.$"


def _frontmatter(text: str) -> tuple[dict[str, str | list[str]], str]:
    try:
        header = split_header(text)
        return header.fields, header.body
    except InvalidMemory:
        # Hosts read frontmatter more loosely than YAML does; and a document may just open with a rule.
        block = re.match(r"\n*---[ \t]*\n((?:[\w-]+:.*\n|[ \t-].*\n|\n){1,100}?)---[ \t]*(?:\n|\Z)", text)
        fields = re.findall(r"(?m)^([\w-]+):(.*(?:\n[ \t]*- .*)*)", block[1]) if block else []
        loose = {name.lower(): re.sub(r"\n[ \t]*- ", ",", value).strip(", ") for name, value in fields}
        return {**loose}, text[block.end() :] if block and fields else text


def _scope(fields: dict[str, str | list[str]], path: PurePosixPath) -> tuple[list[str], str]:
    """Cursor and Windsurf say `globs`, Copilot `applyTo`, Claude `paths`. A nested AGENTS.md rules its folder."""
    given = next((fields[name] for name in ("globs", "applyto", "paths", "applies_to") if fields.get(name)), [])
    globs = [glob for glob in (split_list(given) if isinstance(given, str) else given) if glob not in ("null", "~")]
    switch = str(fields.get("alwaysapply") or fields.get("always") or fields.get("trigger")).lower()
    always = "true" if switch in ("true", "always_on") else ""
    if not globs and (folder := _ruled_folder(path)):
        return [re.sub(r"[][*?!#]", r"\\\g<0>", folder) + "/**"], ""
    return globs, always


def _ruled_folder(path: PurePosixPath) -> str:
    if path.is_absolute() or re.match(r"~|\w:", str(path)):
        return ""
    hosts_own = next((at for at, name in enumerate(path.parts) if name in (".cursor", ".claude", ".github")), None)
    if hosts_own is not None:
        return "/".join(path.parts[:hosts_own]) if not _SKILL_FOLDERS.intersection(path.parts) else ""
    is_nested = path.name.lower() in INSTRUCTION_FILES and not path.parts[0].startswith(".")
    return "/".join(path.parts[:-1]) if is_nested else ""


def _type_of(text: str, in_guidance: bool, in_rules: bool) -> str:
    statements = [one for one in bare_statements(text) if not one.startswith(("```", "~~~", "|", "#"))]
    demands = sum(map(is_demand, statements))
    if len(re.findall(r"(?im)^(?:#+ (?:step |phase )?)?[12][.):] ", text)) > 1 and 2 * demands <= len(statements):
        return "skill"
    is_rule = in_rules or (demands and demands * (4 if in_guidance else 2) >= len(statements))
    return "rule" if is_rule and sum(bool(line.strip()) for line in text.split("\n")) <= _LONGEST_RULE else "knowledge"


def _without_title(root: Heading) -> tuple[str, Heading]:
    """A document whose one top heading comes first has that as its title."""
    if len(root.children) != 1 or root.children[0].level != 1:
        return "", root
    (top,) = root.children
    return top.title, replace(top, blocks=root.blocks + top.blocks)


def _name_of(path: PurePosixPath) -> str:
    stem = path.parent.name if path.stem.lower() in ("skill", "readme", "index") else path.name.partition(".")[0]
    words = re.sub(r"^\d+ ", "", re.sub(r"[-_]+", " ", stem)).strip()
    return words[:1].upper() + words[1:]


def extract(file: str, text: str) -> list[Candidate]:
    """`file` tells what kind of document it is; it is empty for a note."""
    path = PurePosixPath(file)
    fields, body = _frontmatter(text)
    folders = {name.lower() for name in path.parts[:-1]}
    is_instructions = path.name.lower() in INSTRUCTION_FILES
    is_skill = path.name.lower() == "skill.md" or (not is_instructions and bool(folders & _SKILL_FOLDERS))
    in_rules = not is_instructions and (path.suffix == ".mdc" or bool(folders & _RULE_FOLDERS))
    title, root = _without_title(outline(re.sub(_HOST_PREAMBLE, "", body)))
    # The title of an AGENTS.md names the project, which is no subject inside that project.
    names = () if is_instructions else (title, fields.get("title"), fields.get("name"), _name_of(path))
    subject = next((name for name in names if isinstance(name, str) and names_a_subject(name)), "")
    place = f"{folder}: " if (folder := _ruled_folder(path)) else ""
    # A skill's steps refer to each other, and hosts load it whole too.
    whole = root.text() if is_skill else ""
    pieces = [Piece(subject, whole)] if 0 < len(whole) <= PROCEDURE else list(pieces_of(root, [subject]))
    globs, always = _scope(fields, path)
    description = fields.get("description", "")
    return [
        Candidate(
            "skill" if is_skill else _type_of(piece.text, is_instructions or not file, in_rules or bool(always)),
            piece.text,
            place + (piece.title or title_from(piece.text)),
            context=description if isinstance(description, str) and not number else "",
            always=always,
            applies_to=globs,
        )
        for number, piece in enumerate(pieces)
    ]
