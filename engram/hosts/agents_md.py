"""Any other agent. With no hooks, it is told in AGENTS.md to load memory by hand."""

from pathlib import Path

from engram.hosts import texts
from engram.hosts.host import Host, LinkPlan, LiveFile

_CONTEXT_FILE = ".agents/engram-context.md"


class AgentsMd(Host):
    name = "agents-md"
    title = "Any agent that reads AGENTS.md"
    link_sign = ("AGENTS.md", "<!-- manual-engram:start")

    def link(self, plan: LinkPlan) -> None:
        path = (plan.root or plan.folder) / "AGENTS.md"
        plan.agents_bootstrap(path)
        plan.block(path, f"{texts.MANUAL}\n\nIf you cannot run commands, read `{_CONTEXT_FILE}`.", "manual-engram")
        plan.skill()

    def live_file(self, root: Path) -> LiveFile:
        return root / _CONTEXT_FILE, {}


HOST = AgentsMd()
