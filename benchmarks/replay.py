"""The real sets, played through the hook's own code in this process: quick enough to fit parameters by.

It scores as the sets' own `replay.py` does, which runs the installed hooks and gives the published figures.
"""

import json
import re
import subprocess
from pathlib import Path
from statistics import fmean

from benchmarks.stores import commit_files
from engram.app.inject import Injector, ToolUse, whole_start
from engram.app.reindex import wait_for_vectors
from engram.hosts.texts import BOOTSTRAP
from engram.index.library import Library
from engram.memory.model import FOLDERS
from engram.stores.records import Chat
from engram.stores.session import open_session
from engram.stores.store import WORKSPACE_PREFIX

REAL = Path(__file__).parent.parent.parent / "shared" / "real"


def read_set(name: str) -> dict:
    return json.loads((REAL / f"{name}.json").read_text(encoding="utf-8"))


def squeezed(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))


def set_budget(folder: Path, budget: int) -> None:
    command = ["engram", "config", "set", "start.budget", str(budget)]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


class Player:
    def __init__(self, folder: Path) -> None:
        self.session = open_session(folder)
        wait_for_vectors(self.session)
        self.library = Library(self.session)

    def injector(self, chat: Chat) -> Injector:
        injector = Injector(self.session, chat)
        injector.library = self.library
        return injector

    def start(self) -> tuple[Chat, str]:
        chat = Chat.unrecorded()
        injector = self.injector(chat)
        return chat, BOOTSTRAP + whole_start(injector)

    def play(self, chat: Chat, event: dict) -> str:
        if event["kind"] == "prompt":
            return self.injector(chat).for_prompt(event["text"])
        if event["kind"] != "command":
            use = ToolUse([event["path"]], changes_files=event["kind"] == "edit", written=event.get("new", ""))
            text = ""
            while use.changes_files and (held := self.injector(chat).before_edit(use)):
                text += held
            return text + self.injector(chat).for_action(use) + self.injector(chat).for_action(use)
        text = self.injector(chat).for_action(ToolUse(command=event["text"]))
        if event.get("output"):
            text += self.injector(chat).for_action(ToolUse(command=event["text"], error=event["output"]))
        return text


class Chats(Player):
    """A project's guidance, imported, and its chats."""

    def __init__(self, folder: Path, data: dict, lean: bool = False) -> None:
        """`lean` sets `start.budget` to half of the guidance."""
        self.data = data
        commit_files(folder, data["guidance"])
        files = [word for name in data["guidance"] for word in ("--file", name)]
        subprocess.run(["engram", "take-control", "-a", *files], cwd=folder, check=True, capture_output=True)
        if lean:
            set_budget(folder, sum(len(text.encode()) for text in data["guidance"].values()) // 2)
        super().__init__(folder)

    def _needed(self, need: dict) -> str:
        line = self.data["guidance"][need["file"]].split("\n")[need["line"] - 1]
        return squeezed(re.sub(r"^\s*\d+\.", "", line))

    def score(self) -> dict[str, float]:
        met, sizes, idle = [], [], []
        started, start = self.start()
        for recorded in self.data["chats"]:
            chat, seen, size = started.copy(), squeezed(start), len(start.encode())
            for at, event in enumerate(recorded["events"]):
                added = self.play(chat, event)
                seen += squeezed(added)
                size += len(added.encode())
                if at in recorded["idle"]:
                    idle.append(len(added.encode()))
                met += [self._needed(need) in seen for need in recorded["needs"] if need["at"] == at]
            sizes.append(size)
        whole = sum(len(text.encode()) for text in self.data["guidance"].values())
        return {"in_time": fmean(met), "cost": fmean(sizes) / whole, "idle": fmean(idle)}


class Lessons(Player):
    """A project's lessons, and later tasks that needed some."""

    def __init__(self, folder: Path, data: dict) -> None:
        self.data = data
        files = {}
        for memory in data["memories"]:
            title = memory["title"] or " ".join(memory["text"].split()[:12])
            text = memory["text"].replace("\n", "\n  ")
            path = f"{WORKSPACE_PREFIX}{FOLDERS[memory['type']]}/{memory['id']}.md"
            files[path] = f"# {title}\n\n## Content\n\n- {text}\n"
        commit_files(folder, files)
        super().__init__(folder)

    def score(self) -> dict[str, float]:
        endings = {memory["id"]: squeezed(memory["text"])[-80:] for memory in self.data["memories"]}
        in_full, offered, sizes = [], [], []
        started, start = self.start()
        for task in self.data["tasks"]:
            added = self.play(started.copy(), {"kind": "prompt", "text": task["query"]})
            sizes.append(len(added.encode()))
            seen = squeezed(start + added)
            if task["must"]:
                in_full.append(fmean(any(endings[name] in seen for name in group) for group in task["must"]))
                offered.append(fmean(any(name in start + added for name in group) for group in task["must"]))
        return {
            "in_full": fmean(in_full),
            "offered": fmean(offered),
            "start": len(start.encode()),
            "added": fmean(sizes),
        }


class Edits(Player):
    """A project's review rules, and the added lines that drew each comment."""

    def __init__(self, folder: Path, project: dict) -> None:
        self.data = project
        files = {}
        for number, memory in enumerate(project["memories"]):
            files[f"{WORKSPACE_PREFIX}rules/r{number}.md"] = f"# {memory['title']}\n\n## Content\n\n{memory['text']}\n"
        commit_files(folder, files)
        set_budget(folder, 0)
        super().__init__(folder)

    def score(self) -> dict[str, float]:
        lines = {}
        for memory in self.data["memories"]:
            lines[memory["id"]] = [line for line in map(squeezed, memory["text"].split("\n")) if len(line) >= 40]
        met, sizes = [], []
        started, _ = self.start()
        for edit in self.data["edits"]:
            added = self.play(started.copy(), {"kind": "edit"} | edit)
            sizes.append(len(added.encode()))
            met.append(any(line in squeezed(added) for name in edit["must"] for line in lines[name]))
        return {"in_time": fmean(met), "added": fmean(sizes)}
