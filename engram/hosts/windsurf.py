"""Windsurf has two agents: Cascade, whose hooks can only refuse, and Devin Local, in Claude Code's protocol."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from engram.hosts import texts
from engram.hosts.edits import Tools
from engram.hosts.events import AFTER_TOOL, BEFORE_TOOL, COMPACTED, Event, HookReply, json_answer
from engram.hosts.host import Host, LinkPlan, LiveFile
from engram.text import value_at

_CASCADE_KINDS = {
    "pre_write_code": BEFORE_TOOL,
    "pre_run_command": BEFORE_TOOL,
    "post_write_code": AFTER_TOOL,
    "post_run_command": AFTER_TOOL,
}
_CASCADE_REFUSAL = 2
_RULE_HEADER = {"trigger": "always_on"}


class WindsurfTools(Tools):
    def exit_code(self, response: Any, output: str) -> int | None:
        """0 where Devin Local reports a success. Neither agent gives a code."""
        return 0 if value_at(response, "success") is True else None


class WindsurfEvent(Event):
    kinds: Mapping[str, str] = {**Event.kinds, "PostCompaction": COMPACTED, **_CASCADE_KINDS}
    renames: Mapping[str, str] = {
        "agent_action_name": "hook_event_name",
        "trajectory_id": "session_id",
        "execution_id": "prompt_id",
        "tool_info": "tool_input",
    }
    hooks = ("SessionStart", "UserPromptSubmit", "PostCompaction", "PreToolUse", "PostToolUse", "Stop")
    tools = WindsurfTools(
        shells=("exec",),
        editors=("edit", "write", "apply_patch", "notebook_edit"),
        readers=("read",),
        matcher="^({})$",
        renames={"command_line": "command", "cwd": "workdir"},
    )
    """Devin Local's tools, and the arguments of Cascade's."""
    prompt_brings_start = True
    project_variable = "DEVIN_PROJECT_DIR"

    def __init__(self, payload: dict[str, Any]) -> None:
        super().__init__(payload)
        if self.name in _CASCADE_KINDS:  # no text reaches its model, so none may be noted as sent
            self.room = 0

    def refused(self, reason: str) -> HookReply:
        if self.name in _CASCADE_KINDS:
            return HookReply("", f"{reason}\n", _CASCADE_REFUSAL)
        verdict = self.specific(permissionDecision="deny", permissionDecisionReason=reason)
        return json_answer({"decision": "block", "reason": reason, **verdict})


class Windsurf(Host):
    name = "windsurf"
    title = "Windsurf"
    folder = ".windsurf"
    event_class = WindsurfEvent
    project_steps = ("Cascade reads MCP servers from your home only: `engram link windsurf --global` adds it there.",)
    other_programs = ("devin",)
    home_signs = (".windsurf/extensions",)
    link_sign = (".windsurf/hooks.json", "agent-hook")
    instructions = ("AGENTS.md",)
    rule_folders = (".windsurf/rules/", ".devin/rules/")

    def hook_files(self, root: Path) -> list[Path]:
        return [root / ".devin/hooks.v1.json", Path.home() / ".config/devin/config.json"]

    def user_folder(self) -> Path:
        return Path.home() / ".codeium/windsurf"

    def link(self, plan: LinkPlan) -> None:
        cascade = plan.folder
        devin = plan.root / ".devin" if plan.root else Path.home() / ".config/devin"
        # The bare command is enough, as no failure blocks but exit 2.
        plan.exact_hooks(cascade / "hooks.json", {event: {"command": plan.hook_command} for event in _CASCADE_KINDS})
        plan.server(devin / "mcp_config.json")
        plan.skill()
        if plan.root:
            plan.hooks(devin / "hooks.v1.json", keys=())
            used, unused = _rule_folders(plan.root)
            plan.own_file(used / "engram.md", texts.with_header(texts.BY_HAND, **_RULE_HEADER))
            plan.own_file(unused / "engram.md")
            plan.withdraw(unused / "engram.md")
            plan.own_file(cascade / "workflows/engram.md", texts.with_header(texts.GUIDE, description=texts.SUMMARY))
        else:
            plan.hooks(devin / "config.json")
            plan.server(cascade / "mcp_config.json")
            plan.block(cascade / "memories/global_rules.md", texts.BY_HAND)

    def live_file(self, root: Path) -> LiveFile:
        used, _ = _rule_folders(root)
        return used / "engram-context.md", _RULE_HEADER


HOST = Windsurf()


def _rule_folders(root: Path) -> tuple[Path, Path]:
    """The folder that is read, then the other."""
    devin = root / ".devin/rules"
    cascade = root / ".windsurf/rules"
    if devin.is_dir():
        return devin, cascade
    return cascade, devin
