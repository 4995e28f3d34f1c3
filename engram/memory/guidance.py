"""Guidance files, the Markdown that hosts give to their agents: which paths they have, and when a host loads them."""

import re
from pathlib import PurePosixPath

from engram.memory.model import Memory

PULLED_IN = "pulled-in"
"""Among the `source_hashes` of a memory whose file a host loaded because another file named it."""

_HOSTS = (
    "agent|agents|amazonq|augment|claude|clinerules|codex|continue|cursor|devin|factory|gemini|github|junie|kilocode"
    "|kiro|opencode|qwen|roo|trae|windsurf|ruler|rulesync"
)
"""The last two are generators, whose folders hold what they write into the hosts' files."""
_HOST_FOLDER = rf"(?i)(?:^|/)\.(?:{_HOSTS})/"
_HOST_RULES = rf"(?i)(?:^|/)\.(?:(?:{_HOSTS})/(?:rules|steering|instructions)|clinerules|ruler)/|^\.opencode/"
_HOST_SKILLS = rf"(?i)(?:^|/)\.(?:{_HOSTS})/(?:skills?|commands?|workflows|agents?|prompts)/"
_ON_ONLY_IF_IT_SAYS = r"(?i)(?:^|/)\.(?:cursor/rules|github/instructions)/"
_OFFERED_IF_DESCRIBED = r"(?i)(?:^|/)\.(?:augment|continue|cursor|devin|kiro|trae|windsurf)/"
_CAPITAL_NAMES = ("AGENTS", "AGENTS.override", "AGENT", "CLAUDE", "GEMINI", "QWEN")
_OTHER_NAMES = ("copilot-instructions.md", ".cursorrules", ".clinerules", ".windsurfrules", ".goosehints")
_TEXT_ENDINGS = (".md", ".mdc", ".mdx", ".markdown", ".txt", ".rst")
TEXT_PATHSPECS = [f":(icase)*{ending}" for ending in (*_TEXT_ENDINGS, *_OTHER_NAMES, "readme")]
"""For git: they match every file for which `is_text` holds."""


def is_text(file: str) -> bool:
    name = file.rpartition("/")[2].lower()
    return name.endswith(_TEXT_ENDINGS) or name in (*_OTHER_NAMES, "readme")


def is_readme(file: str) -> bool:
    return PurePosixPath(file).stem.lower() == "readme"


def is_outside(file: str) -> bool:
    return bool(re.match(r"[/~]|\w:", file))


def is_instruction_file(file: str) -> bool:
    """Whether it is a file such as AGENTS.md. Below the top that takes capitals: docs/gemini.md is about Gemini."""
    path = PurePosixPath(file)
    if path.name.lower() in _OTHER_NAMES or file.lower() == ".junie/guidelines.md":
        return True
    if path.suffix.lower() != ".md":
        return False
    if path.stem in _CAPITAL_NAMES:
        return True
    is_at_top = "/" not in file or re.fullmatch(_HOST_FOLDER, f"{path.parent}/")
    return bool(is_at_top) and path.stem.lower() in map(str.lower, _CAPITAL_NAMES)


def _is_nested_in_github(file: str) -> bool:
    """`.github` is also a folder that agents work in, and hosts read an AGENTS.md there like any other."""
    return file.startswith(".github/") and PurePosixPath(file).stem in _CAPITAL_NAMES


def is_host_rule_file(file: str) -> bool:
    return bool(re.search(_HOST_RULES, file)) and not is_host_skill(file)


def is_host_skill(file: str) -> bool:
    """Whether it is a skill, command or sub-agent, which its host loads when it is called for."""
    return bool(re.search(_HOST_SKILLS, file)) and not _is_nested_in_github(file)


def is_read_by_a_host(file: str) -> bool:
    return (is_instruction_file(file) or is_host_rule_file(file)) and not is_host_skill(file)


def ruled_folder(file: str) -> str:
    """The sub-folder whose files a guidance file is for; empty when that is the whole project."""
    if is_outside(file) or is_host_skill(file):
        return ""
    host_folder = re.search(_HOST_FOLDER, file)
    if host_folder and not _is_nested_in_github(file):
        return file[: host_folder.start()]
    if is_instruction_file(file):
        return file.rpartition("/")[0]
    return ""


def is_left_to_request(file: str, memory: Memory) -> bool:
    """Whether the host of a rule file only offered it, for the agent to ask for. Not for one with a narrower scope."""
    if memory.always or not is_host_rule_file(file):
        return False
    if memory.text("description") and re.search(_OFFERED_IF_DESCRIBED, file):
        return True
    return not memory.items("applies_to") and bool(re.search(_ON_ONLY_IF_IT_SAYS, file))


def is_from_a_document(memory: Memory) -> bool:
    """Whether it was imported from a file that is no guidance in itself, such as one that AGENTS.md links to."""
    if not memory.is_imported or PULLED_IN in memory.items("source_hashes"):
        return False
    files = memory.items("source_files")
    return not any(is_read_by_a_host(file) or file.startswith("rules/") or file.endswith(".mdc") for file in files)
