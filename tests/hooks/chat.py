"""A Claude Code chat, played through the hooks that `link` has installed."""

import json
import re

REPLY_CAP = 10_000


class Played:
    """`seen` is all that the model has been given so far."""

    def __init__(self, project, name="one", folder=None, **fields):
        self.project = project
        self.fields = {"session_id": name, "cwd": str(folder or project.path), **fields}
        self.seen = ""
        self.refusals = []
        self.messages = []

    def read_own_files(self):
        root = self.project.path
        files = [path for path in (root / "CLAUDE.md", root / "AGENTS.md") if path.exists()][:1]
        files += sorted(root.glob(".claude/rules/**/*.md"))
        texts = [path.read_text(encoding="utf-8") for path in files]
        self.seen += "".join(text for text in texts if not re.match(r"---\npaths:", text))

    def start(self, source="startup"):
        self.read_own_files()
        self.fire("SessionStart", source=source)
        return self

    def fire(self, event, **fields):
        """Returns what this event added."""
        groups = json.loads((self.project.path / ".claude/settings.json").read_text())["hooks"].get(event, [])
        if not any(re.fullmatch(group.get("matcher", ".*"), fields.get("tool_name", "")) for group in groups):
            return ""
        payload = json.dumps({"hook_event_name": event} | self.fields | fields)
        done = self.project.engram("agent-hook", "--host", "claude", stdin=payload)
        assert not done.stderr
        whole = json.loads(done.stdout)
        reply = whole.get("hookSpecificOutput", {})
        self.messages += filter(None, [whole.get("systemMessage")])
        self.refusals += filter(None, [reply.get("permissionDecisionReason")])
        text = reply.get("additionalContext", "") + reply.get("permissionDecisionReason", "")
        assert len(text) <= REPLY_CAP
        self.seen += f"\n{text}\n"
        return text

    def prompt(self, text):
        return self.fire("UserPromptSubmit", prompt=text)

    def call(self, tool, arguments, effect=None, error=None, output=""):
        """Whether the call ran. `effect` gives the files that it writes."""
        call = {"tool_name": tool, "tool_input": arguments}
        count = len(self.refusals)
        self.fire("PreToolUse", **call)
        if len(self.refusals) > count:
            return False
        self.project.write(effect or {})
        if error is None:
            self.fire("PostToolUse", **call, tool_response={"stdout": output})
        else:
            self.fire("PostToolUseFailure", **call, error=f"Exit code 1\n{error}")
        return True

    def read(self, path):
        return self.call("Read", {"file_path": str(self.project.path / path)})

    def write(self, path, text="x = 2\n"):
        return self.call("Write", {"file_path": str(self.project.path / path), "content": text}, {path: text})

    def write_until_it_lands(self, path):
        """Returns how often it was held."""
        for held in range(30):
            if self.write(path):
                return held
        raise AssertionError("the edit is held for ever")

    def run(self, command, effect=None, **result):
        return self.call("Bash", {"command": command}, effect, **result)

    def stop(self, **fields):
        return self.fire("SubagentStop" if "agent_id" in self.fields else "Stop", **fields)
