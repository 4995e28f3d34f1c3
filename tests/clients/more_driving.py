"""Copilot CLI, Qwen Code and Droid. All three take the mock model's OpenAI replies."""

import json
import sys
from pathlib import Path

from tests.clients import droid_chat
from tests.clients.driving import ISOLATED, Client
from tests.clients.mock_model import ADDRESS, SUBTASK


class OpenAiClient(Client):
    dialect = "opencode"

    def chat_past_a_summary(self, prompt):
        """The first request of a chat, and the last of a later turn. Between them the context fills up."""
        first = self.chat(prompt)[0]
        self.chat("Go on", self.read("README.md"), resume=True, tokens=self.full_context)
        return first, self.chat("Go on", resume=True)[-1]


class Copilot(OpenAiClient):
    name, tool_prefix = "copilot", "engram-"
    approval = ("--allow-tool", "write", "--allow-tool", "shell", "--allow-tool", "engram")
    full_context = 195_000

    def configure(self):
        self.env |= {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false", "COPILOT_MODEL": "m"}
        self.env |= {"COPILOT_PROVIDER_BASE_URL": f"{ADDRESS}/v1", "COPILOT_PROVIDER_MAX_PROMPT_TOKENS": "200000"}
        self.env["XDG_CACHE_HOME"] = str(Path(self.program).parents[2] / "unpacked")  # or each test unpacks it again

    def trust(self):
        self.write(".copilot/config.json", json.dumps({"trustedFolders": [str(self.project.path)]}))

    def arguments(self, prompt, resume):
        return ["-p", prompt, *["--continue"] * resume]

    def read(self, name):
        return "view", {"path": self.file(name)}

    def edit(self, name, old, new):
        return "edit", {"path": self.file(name), "old_str": old, "new_str": new}

    def create(self, name, text):
        return "create", {"path": self.file(name), "file_text": text}

    def shell(self, command):
        return "bash", {"command": command, "description": "Run it"}

    def delegate(self):
        task = {"description": "Look", "prompt": SUBTASK, "agent_type": "general-purpose"}
        return [("task", task | {"name": "look", "mode": "sync"})]


class Qwen(OpenAiClient):
    name, tool_prefix = "qwen", "mcp__engram__"
    folder_argument = "directory"
    # In the mode that it starts in, a second model would be asked in the person's place.
    approval = ("--approval-mode", "default", "--allowed-tools", "edit,write_file,run_shell_command,agent,mcp__engram")
    full_context = 170_000

    def configure(self):
        self.env |= {"OPENAI_API_KEY": "dummy", "OPENAI_BASE_URL": f"{ADDRESS}/v1", "OPENAI_MODEL": "m"}
        settings = {
            "security": {"auth": {"selectedType": "openai"}, "folderTrust": {"enabled": True}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            "memory": {"enableManagedAutoMemory": False},  # its requests would take the scripted calls
        }
        self.write(".qwen/settings.json", json.dumps(settings))

    def trust(self):
        """Hooks are approved only in a dialog. Qwen's manual lets a trusted folder stand in for that."""
        self.write(".qwen/trustedFolders.json", json.dumps({str(self.project.path): "TRUST_FOLDER"}))
        if (self.project.path / ".qwen").exists():
            environment = [f"{name}={value}" for name, value in self.env.items()]
            self.project.run(*ISOLATED, "env", "-i", *environment, self.program, "mcp", "approve", "engram")

    def arguments(self, prompt, resume):
        return ["-p", prompt, *["--continue"] * resume]

    def read(self, name):
        return "read_file", {"file_path": self.file(name)}

    def edit(self, name, old, new):
        return "edit", {"file_path": self.file(name), "old_string": old, "new_string": new}

    def create(self, name, text):
        return "write_file", {"file_path": self.file(name), "content": text}

    def shell(self, command):
        return "run_shell_command", {"command": command}

    def delegate(self):
        task = {"description": "Look", "prompt": SUBTASK, "subagent_type": "general-purpose"}
        return [("agent", task | {"run_in_background": False})]


class Droid(OpenAiClient):
    """Offline it can neither resume a chat nor start a sub-agent."""

    name, tool_prefix = "droid", "engram___"
    full_context = 900_000

    def configure(self):
        self.env["FACTORY_DROID_AUTO_UPDATE_ENABLED"] = "false"
        self.droid, self.program = self.program, sys.executable
        self.autonomy = "off"
        model = {"model": "m", "displayName": "m", "baseUrl": f"{ADDRESS}/v1", "apiKey": "dummy"}
        model["provider"] = "generic-chat-completion-api"
        settings = {"cloudSessionSync": False, "blockOnMcpLoad": True, "customModels": [model]}
        self.write(".factory/settings.json", json.dumps(settings))

    def approve(self):
        self.autonomy = "high"

    def arguments(self, prompt, resume):
        return [droid_chat.__file__, self.droid, self.autonomy, prompt]

    def chat_past_a_summary(self, prompt):
        self.options = ["Go on"]  # a second prompt
        return self.chat(prompt, self.read("README.md"), tokens=self.full_context)

    def read(self, name):
        return "Read", {"file_path": self.file(name)}

    def edit(self, name, old, new):
        return "Edit", {"file_path": self.file(name), "old_str": old, "new_str": new}

    def create(self, name, text):
        return "Create", {"file_path": self.file(name), "content": text}

    def shell(self, command):
        return "Execute", {"command": command, "summary": "Run it", "riskLevel": "low", "riskLevelReason": "A test."}


class DroidExec(Droid):
    """`droid exec "<prompt>"`, which fires no prompt hook."""

    def configure(self):
        super().configure()
        self.program = self.droid

    def arguments(self, prompt, resume):
        return ["exec", "-m", "custom:m-0", "--auto", "high", prompt]


CLIENTS = {"copilot": Copilot, "qwen": Qwen, "droid": Droid}
