"""Windsurf has two agents: Cascade, whose hooks can only refuse, and Devin Local, in Claude Code's protocol."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engram.hosts import texts
from engram.hosts.events import BEFORE_TOOL, COMPACTED, Answer, Event
from engram.hosts.host import Host, LiveFile
from engram.hosts.values import object_at, text_at
from engram.memory.model import Memory

if TYPE_CHECKING:
    from engram.hosts.plan import LinkPlan

_DEVIN_HOOKS = {
    "SessionStart": "",
    "UserPromptSubmit": "",
    "PostCompaction": "",
    "PreToolUse": "^(edit|write|exec)$",
    "PostToolUse": "^(read|edit|write|exec)$",
    "Stop": "",
}
_CASCADE_KINDS = {"pre_write_code": BEFORE_TOOL, "pre_run_command": BEFORE_TOOL}
_CASCADE_REFUSAL = 2
_RULE_HEADER = {"trigger": "always_on"}


class WindsurfEvent(Event):
    kinds: Mapping[str, str] = {**Event.kinds, "PostCompaction": COMPACTED, **_CASCADE_KINDS}
    prompt_brings_start = True
    project_variable = "DEVIN_PROJECT_DIR"

    @property
    def name(self) -> str:
        return super().name or self.text("agent_action_name")

    @property
    def chat(self) -> str:
        return super().chat or self.text("trajectory_id")

    @property
    def tool_input(self) -> dict[str, Any]:
        return super().tool_input or object_at(self.payload, "tool_info")

    @property
    def command(self) -> str:
        return super().command or text_at(self.tool_input, "command_line")

    @property
    def error(self) -> str:
        response = object_at(self.payload, "tool_response")
        if self.command and response.get("success") is False:
            return f"{text_at(response, 'output')}\n{text_at(response, 'error')}"
        return super().error

    def refused(self, reason: str) -> Answer:
        if self.name in _CASCADE_KINDS:
            return Answer("", f"{reason}\n", _CASCADE_REFUSAL)
        return super().refused(reason)

    def denial(self, reason: str) -> dict[str, object]:
        return {"decision": "block", "reason": reason, **super().denial(reason)}


class Windsurf(Host):
    name = "windsurf"
    title = "Windsurf"
    event_class = WindsurfEvent
    project_steps = ("Cascade reads MCP servers from your home only: `engram link windsurf --global` adds it there.",)
    other_programs = ("devin",)
    home_signs = (".windsurf/extensions",)
    live_signs = (".windsurf", ".devin")

    def instruction_files(self, root: Path) -> list[str]:
        return ["AGENTS.md"]

    def attaches(self, file: str, memory: Memory) -> bool:
        is_rule_file = file.startswith((".windsurf/rules/", ".devin/rules/"))
        return is_rule_file and (memory.always or bool(memory.items("applies_to")))

    def hook_files(self, root: Path) -> list[Path]:
        return [root / ".devin/hooks.v1.json", Path.home() / ".config/devin/config.json"]

    def link_project(self, plan: "LinkPlan", root: Path) -> None:
        cascade = root / ".windsurf"
        devin = root / ".devin"
        _link_either_level(plan, cascade, devin)
        plan.grouped_hooks(devin / "hooks.v1.json", _DEVIN_HOOKS, keys=(), at_start=plan.paged_handlers())
        used, unused = _rule_folders(root)
        plan.own_file(used / "engram.md", texts.with_header(texts.BY_HAND, **_RULE_HEADER))
        plan.own_file(unused / "engram.md")
        plan.withdraw(unused / "engram.md")
        plan.own_file(cascade / "workflows/engram.md", texts.with_header(texts.GUIDE, description=texts.SUMMARY))

    def link_user(self, plan: "LinkPlan") -> None:
        cascade = Path.home() / ".codeium/windsurf"
        devin = Path.home() / ".config/devin"
        _link_either_level(plan, cascade, devin)
        plan.grouped_hooks(devin / "config.json", _DEVIN_HOOKS, at_start=plan.paged_handlers())
        plan.server(cascade / "mcp_config.json")
        plan.block(cascade / "memories/global_rules.md", texts.BY_HAND)

    def live_file(self, root: Path) -> LiveFile:
        used, _ = _rule_folders(root)
        return used / "engram-context.md", _RULE_HEADER


HOST = Windsurf()


def _link_either_level(plan: "LinkPlan", cascade: Path, devin: Path) -> None:
    # The bare command is enough, as no failure blocks but exit 2.
    plan.hooks(cascade / "hooks.json", {event: {"command": plan.hook_command} for event in _CASCADE_KINDS})
    plan.server(devin / "mcp_config.json")
    plan.common_skill()


def _rule_folders(root: Path) -> tuple[Path, Path]:
    """The folder that is read, then the other."""
    devin = root / ".devin/rules"
    cascade = root / ".windsurf/rules"
    if devin.is_dir():
        return devin, cascade
    return cascade, devin
