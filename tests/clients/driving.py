"""The real clients: how each is pointed at the mock model, trusted, started and made to use its tools."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.clients import mock_model
from tests.clients.mock_model import ADDRESS, DONE, SUBTASK

PACKAGES = ("@anthropic-ai/claude-code", "@openai/codex", "@google/gemini-cli", "opencode-ai")
PACKAGES += ("@github/copilot", "@qwen-code/qwen-code", "droid")
ISOLATED = ("unshare", "--user", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")


def _texts(requests):
    return [json.dumps(request, ensure_ascii=False) for request in requests]


class Client:
    """It runs with its default permissions. `approve` stands for a person who says yes to edits and commands."""

    name = tool_prefix = dialect = ""
    approval = report = ()
    full_context = 99_000

    def __init__(self, programs, project, home):
        self.project, self.home, self.runs = project, home, 0
        self.program = str(programs / self.name)
        (home / "tmp").mkdir()
        path = os.pathsep.join([str(Path(shutil.which("node")).parent), os.defpath])
        self.path_without_engram = path
        self.env = {"HOME": str(home), "TMPDIR": str(home / "tmp"), "LANG": "C.UTF-8", "PWD": str(project.path)}
        self.env["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{path}"
        self.options = []
        self.configure()

    def write(self, name, text):
        file = self.home / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    def trust(self):
        """The step that `link` tells the user to take."""

    def approve(self):
        self.options = list(self.approval)

    def chat(self, prompt, *calls, resume=False, tokens=10, subagent=()):
        """The text of each request that the model was sent. `tokens` is the usage that tool calls report.

        A call of None ends a turn. A sub-agent makes the calls in `subagent`, and its requests are kept apart.
        """
        self.runs += 1
        command = [self.program, *self.arguments(prompt, resume), *self.options]
        job = {"client": self.dialect or self.name, "command": command, "env": self.env, "run": self.runs}
        job = json.dumps(
            job | {"prompt": prompt, "calls": calls, "subagent_calls": (*subagent, *self.report), "tokens": tokens}
        )
        done = json.loads(self.project.run(*ISOLATED, sys.executable, mock_model.__file__, stdin=job).stdout)
        self.output, self.requests = done["output"], done["requests"]
        self.write(f"run-{self.runs}.json", json.dumps(done, indent=1))  # for reading after a failure
        assert DONE in self.output or prompt == "/compact", self.output
        self.subagent_requests = _texts(done["subagent_requests"])
        return _texts(self.requests)

    def mcp(self, tool, **arguments):
        return f"{self.tool_prefix}{tool}", arguments

    def shell_in(self, folder, command):
        """A command with a working folder of its own, on a client that has an argument for that."""
        tool, arguments = self.shell(command)
        return tool, arguments | {self.folder_argument: self.file(folder)}

    def stay_open(self):
        """For a client that, headless, exits without waiting for what a hook does at the end of the turn."""

    def compact(self):
        """Has the chat summarised. Returns the request with which the turn goes on, if one does."""
        return self.chat("Go on", self.read("README.md"), resume=True, tokens=self.full_context)[-1]

    def file(self, name):
        return str(self.project.path / name)


class Claude(Client):
    name, tool_prefix = "claude", "mcp__engram__"
    approval = ("--allowedTools", "Edit,Bash,mcp__engram")

    def configure(self):
        self.env |= {"ANTHROPIC_BASE_URL": ADDRESS, "ANTHROPIC_API_KEY": "dummy"}
        quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY")
        self.env |= dict.fromkeys(quiet, "1")

    def trust(self):
        file = self.home / ".claude.json"
        known = json.loads(file.read_text()) if file.exists() else {}
        file.write_text(json.dumps(known | {"projects": {str(self.project.path): {"hasTrustDialogAccepted": True}}}))

    def arguments(self, prompt, resume):
        return ["-p", prompt, *["--continue"] * resume]

    def read(self, name):
        return "Read", {"file_path": self.file(name)}

    def edit(self, name, old, new):
        return "Edit", {"file_path": self.file(name), "old_string": old, "new_string": new}

    def compact(self):
        self.chat("/compact", resume=True)

    def shell(self, command):
        return "Bash", {"command": command}

    def delegate(self):
        task = {"description": "Look", "prompt": SUBTASK, "subagent_type": "general-purpose"}
        return [("Agent", task | {"run_in_background": False})]


class Codex(Client):
    """On its default model, which reaches the shell, patches and MCP tools only through a script."""

    name, tool_prefix = "codex", "mcp__engram__"
    SETTINGS = f"""\
model_provider = "mock"
check_for_update_on_startup = false
model_auto_compact_token_limit = 90000
analytics.enabled = false
features = {{ plugins = false, apps = false, daemon_auto_start = false }}
model_providers.mock = {{ name = "mock", base_url = "{ADDRESS}/v1", wire_api = "responses", env_key = "MOCK_KEY" }}
"""

    def configure(self):
        self.env["MOCK_KEY"] = "dummy"
        self.write(".codex/config.toml", self.SETTINGS)

    def _set(self, table, key, value):
        with (self.home / ".codex/config.toml").open("a") as config:
            config.write(f"\n[{table}]\n{key} = {json.dumps(value)}\n")

    def trust(self):
        """What the trust prompt and /hooks store."""
        self._set(f"projects.{json.dumps(str(self.project.path))}", "trust_level", "trusted")
        messages = [
            {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
            {"method": "initialized"},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.project.path)]}},
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        command = [*ISOLATED, "timeout", "60", self.program, "app-server"]
        env = self.env | {"PATH": f"{self.env['PATH']}{os.pathsep}{Path(shutil.which('ip')).parent}"}
        with subprocess.Popen(command, env=env, cwd=self.project.path, text=True, **pipes) as server:
            print(*map(json.dumps, messages), sep="\n", file=server.stdin, flush=True)
            listed = next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == 2)
        for hook in listed["result"]["data"][0]["hooks"]:
            self._set(f"hooks.state.{json.dumps(hook['key'])}", "trusted_hash", hook["currentHash"])

    def arguments(self, prompt, resume):
        return ["exec", *["resume", "--last"] * resume, prompt]

    def _call(self, tool, argument):
        return "exec", f"text(await tools.{tool}({json.dumps(argument)}))"

    def mcp(self, tool, **arguments):
        return self._call(*super().mcp(tool, **arguments))

    def read(self, name):
        return self.shell(f"sed -n '1,20p' {name}")

    def edit(self, name, old, new):
        patch = f"*** Begin Patch\n*** Update File: {name}\n@@\n-{old}\n+{new}\n*** End Patch\n"
        return self._call("apply_patch", patch)

    def shell(self, command):
        return self._call("exec_command", {"cmd": command})

    def shell_in(self, folder, command):
        return self._call("exec_command", {"cmd": command, "workdir": self.file(folder)})

    def delegate(self):
        task = {"task_name": "look", "message": SUBTASK, "fork_turns": "none"}
        return [("collaboration.spawn_agent", task), self.shell("sleep 6")]


class Gemini(Client):
    name, tool_prefix = "gemini", "mcp_engram_"
    folder_argument = "dir_path"
    approval = ("--allowed-tools", "replace,run_shell_command,invoke_agent")
    report = (("complete_task", {"result": {"response": DONE}}),)  # how a sub-agent ends
    full_context = 900_000

    def configure(self):
        self.env |= {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": ADDRESS, "GEMINI_FORCE_FILE_STORAGE": "true"}
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        self.write(".gemini/settings.json", json.dumps(settings))

    def trust(self):
        self.write(".gemini/trustedFolders.json", json.dumps({str(self.project.path): "TRUST_FOLDER"}))

    def arguments(self, prompt, resume):
        options = ["-m", "gemini-2.5-flash", "--allowed-mcp-server-names", "engram"]
        return [*options, *["--resume", "latest"] * resume, "-p", prompt]

    def read(self, name):
        return "read_file", {"file_path": name}

    def edit(self, name, old, new):
        return "replace", {"file_path": name, "instruction": "Change it.", "old_string": old, "new_string": new}

    def shell(self, command):
        return "run_shell_command", {"command": command}

    def delegate(self):
        return [("invoke_agent", {"agent_name": "generalist", "prompt": SUBTASK})]


class OpenCode(Client):
    name, tool_prefix = "opencode", "engram_"
    folder_argument = "workdir"

    def configure(self):
        quiet = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        self.env |= {f"OPENCODE_DISABLE_{name}": "1" for name in quiet} | {"npm_config_registry": f"{ADDRESS}/npm/"}
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{ADDRESS}/v1", "apiKey": "dummy"},
            "models": {"m": {"limit": {"context": 100_000, "output": 4000}}},
        }
        settings = {"model": "mock/m", "share": "disabled", "enabled_providers": ["mock"]}
        self.write(".config/opencode/opencode.json", json.dumps(settings | {"provider": {"mock": provider}}))

    def stay_open(self):
        """Its terminal screen talks to the same server."""
        lines = [
            "#!/bin/sh",
            f"{self.program} serve --port 18081 &",
            "until grep -q ':46A1 .* 0A ' /proc/net/tcp; do sleep 1; done",  # it listens
            f'{self.program} "$@" --attach http://127.0.0.1:18081',
            "sleep 10",
            "kill $!",
        ]
        self.write("opencode-open", "\n".join(lines))
        self.program = str(self.home / "opencode-open")
        os.chmod(self.program, 0o755)

    def arguments(self, prompt, resume):
        words = ["--command", *prompt[1:].split()] if prompt.startswith("/") else [prompt]
        return ["run", *(["-c"] if resume else ["--title", "t"]), *words]

    def read(self, name):
        return "read", {"filePath": self.file(name)}

    def edit(self, name, old, new):
        return "edit", {"filePath": self.file(name), "oldString": old, "newString": new}

    def shell(self, command):
        return "bash", {"command": command, "description": "Run it"}

    def delegate(self):
        return [("task", {"description": "Look", "prompt": SUBTASK, "subagent_type": "general"})]


CLIENTS = {client.name: client for client in (Claude, Codex, Gemini, OpenCode)}
