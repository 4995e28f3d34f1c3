"""A usual project, and one of ten times its size: `python -m benchmarks.usual [--scales 1,10] [--only hooks]`.

It has 1,000 files and 220 memories, of which 20 are enforced. The model is on. byor, which also refuses commands and
edits, is installed for the run and given the same rules.
"""

import argparse
import json
import os
import subprocess
import sys
import time
import venv
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.agents import HOOK, Server, hook_output, prompt_row
from benchmarks.intake import transcript_of
from benchmarks.panel import running_panel
from benchmarks.stores import commit_files, git, make_store
from benchmarks.timing import BARE, Timing, in_starts, print_table, run, sealed_home, time_command, time_once
from engram.stores.store import WORKSPACE_PREFIX

BYOR = "byor==0.4.0"
_RUNS = 15
_SOURCE = "".join(f"def step_{number}(value):\n    return value + {number}\n" for number in range(25))
_GUIDE = "".join(
    f"## Area {n}\n\n- Never import area{n} from the web layer.\n- It has {n} parts.\n\n" for n in range(40)
)
_OTHER_CHECKS = (
    "protect: ['generated{n}/**']",
    "on_branch: ['release{n}/*']\nprotect: ['**']",
    "applies_to: ['area{n}/**']\nrequire_command: ['^make test{n}']\nbefore: ['^git commit']",
    "applies_to: ['schema{n}/**']\nrequire_change: [CHANGELOG.md]",
)
Rows = Iterator[tuple[str, Timing]]


def _rules(scale: int) -> dict[str, str]:
    checks = [f"forbid_command: ['^oldtool{n} install']" for n in range(8 * scale)]
    checks += [f"applies_to: ['*.py']\nforbid: ['legacy_call{n}\\(']" for n in range(8 * scale)]
    checks += [check.format(n=n) for n in range(scale) for check in _OTHER_CHECKS]
    return {
        f"{WORKSPACE_PREFIX}rules/enforced-{number}.md": f"---\n{check}\n---\nKeep to agreement {number} of the team.\n"
        for number, check in enumerate(checks)
    }


def make_project(folder: Path, scale: int) -> Path:
    make_store(folder, 200 * scale)
    sources = {f"area{number % 50}/file{number}.py": f"# {number}\n{_SOURCE}" for number in range(1000 * scale)}
    commit_files(folder, sources | _rules(scale) | {"CLAUDE.md": _GUIDE})
    run(["engram", "init", "-a"], folder)
    run(["engram", "link", "claude"], folder)
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "-m", "Link")
    run(["engram", "rebuild-index"], folder)
    return folder


def _tool(project: Path, tool: str, **given: str) -> dict:
    return {"hook_event_name": "PreToolUse", "cwd": str(project), "tool_name": tool, "tool_input": given}


def _refused_calls(project: Path) -> dict[str, dict]:
    file = str(project / "area1/file1.py")
    return {
        "Refusing a command": _tool(project, "Bash", command="cd web && oldtool3 install left-pad"),
        "Refusing an edit": _tool(project, "Edit", file_path=file, old_string="# 1", new_string="legacy_call3(1)"),
        "Refusing a protected path": _tool(project, "Write", file_path=str(project / "generated0/a.py"), content="x"),
    }


def _saying(expected: str, command: list[str], project: Path, event: dict) -> float:
    started = time.perf_counter()
    done = subprocess.run(command, cwd=project, input=json.dumps(event), capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - started
    if expected not in done.stdout + done.stderr:
        raise RuntimeError(f"{command} did not say {expected!r}: {done.stdout}{done.stderr}")
    return seconds


def _after_work(project: Path, name: str, file: str, event: dict, expected: str) -> float:
    """A chat in which the shell has changed a file, and then the event."""
    chat = {"session_id": f"{name}-{time.time()}", "cwd": str(project)}
    shell = _tool(project, "Bash", command="./generate") | chat
    hook_output(project, chat | {"hook_event_name": "UserPromptSubmit", "prompt": "go on"})
    hook_output(project, shell)
    (project / file).write_text("legacy_call3(1)\n")
    hook_output(project, shell | {"hook_event_name": "PostToolUse", "tool_response": {}})
    try:
        return _saying(expected, HOOK, project, event | chat)
    finally:
        (project / file).unlink()


def _first_tool(project: Path) -> float:
    """It notes the state of the work tree, so that the prompt need not."""
    chat = {"session_id": f"first-{time.time()}", "cwd": str(project)}
    hook_output(project, chat | {"hook_event_name": "UserPromptSubmit", "prompt": "go on"})
    return run(HOOK, project, json.dumps(_tool(project, "Bash", command="./generate") | chat))


def _hook_rows(project: Path, warmth: str) -> Rows:
    for name, event in _refused_calls(project).items():
        refusal = event | {"session_id": "refusals"}
        yield f"{name}, {warmth}", in_starts(lambda _, event=refusal: _saying("deny", HOOK, project, event), _RUNS)
    yield f"Prompt, {warmth}", prompt_row(project)
    yield f"The first tool of a turn, {warmth}", in_starts(lambda _: _first_tool(project))
    commit = _tool(project, "Bash", command="git commit -m x")
    required = in_starts(lambda _: _after_work(project, "step", "area0/new.py", commit, "make test0"))
    yield f"Asking for a required step, {warmth}", required
    stop = {"hook_event_name": "Stop"}
    ending = in_starts(lambda _: _after_work(project, "turn", "area1/new.py", stop, "area1/new.py"))
    yield f"End of a turn with a broken rule, {warmth}", ending


def hook_rows(project: Path, scale: int) -> Rows:
    with Server(project) as server:
        server.warmed()
        yield from _hook_rows(project, "warm")
    yield from _hook_rows(project, "cold")
    (project / "area2/file2.py").write_text(f"# changed\n{_SOURCE}")
    git(project, "add", "area2")
    yield "pre-commit", time_command([".git/hooks/pre-commit"], project, runs=_RUNS)
    git(project, "reset", "--quiet", "--hard")


def _write_chats(project: Path, count: int) -> None:
    """Each has a command that fails and is mended, among 100 that work."""
    for chat in range(count):
        calls = [("npm run build", "npm: command not found"), ("pnpm run build", "")]
        calls += [(f"pytest -q area{number % 50}", "") for number in range(100)]
        records = [{"role": "user", "content": "Fix the build."}]
        for number, (command, error) in enumerate(calls):
            call = {"type": "tool_use", "id": f"{chat}-{number}", "name": "Bash", "input": {"command": command}}
            result = {"type": "tool_result", "tool_use_id": call["id"], "content": error or _SOURCE}
            records.append({"role": "assistant", "content": [call]})
            records.append({"role": "user", "content": [result | {"is_error": bool(error)}]})
        lines = [json.dumps({"type": one["role"], "cwd": str(project), "message": one}) + "\n" for one in records]
        transcript_of(project).with_name(f"chat-{chat}.jsonl").write_text("".join(lines))


def command_rows(project: Path, scale: int) -> Rows:
    for line in ("--help", "status", "check", "enforce"):
        yield f"`{line}`", time_command(["engram", *line.split()], project)
    save = ["engram", "save", "-a", "rule"]
    yield "Save and commit", in_starts(lambda number: run([*save, f"Gadget{number} needs widget{number}."], project))
    _write_chats(project, 30 * scale)
    yield "`learn`, 30 chats for each 1,000 files", time_once(["engram", "learn", "--dry-run"], project)
    yield "`learn` again", time_command(["engram", "learn", "--dry-run"], project, runs=5)
    check = ["engram", "save", "--dry-run", "rule", r"Use the logger. | FORBID: print\( | FORBID_COMMAND: ^npm"]
    yield "Previewing a check, with its proof", time_command(check, project, runs=5)


def _calling(call: Callable[[], object]) -> Timing:
    def seconds(_: int) -> float:
        started = time.perf_counter()
        call()
        return time.perf_counter() - started

    call()
    return in_starts(seconds)


def server_rows(project: Path, scale: int) -> Rows:
    with Server(project) as server:
        for name, given in {"engram_load": {"task": "refund one line of an order"}, "engram_status": {}}.items():
            yield f"MCP `{name}`", _calling(lambda n=name, g=given: server.ask("tools/call", name=n, arguments=g))
    views = {
        "Review": ("review", {}),
        "the start of a chat": ("start", {}),
        "Rules": ("memories", {"pane": "rules"}),
        "trying a command": ("memories", {"as": "command", "prompt": "oldtool3 install x"}),
        "trying a prompt": ("memories", {"prompt": "refund one line of an order"}),
    }
    with running_panel(project) as panel:
        for name, (view, fields) in views.items():
            yield f"Panel: {name}", _calling(lambda view=view, fields=fields: panel.view(view, **fields))


def _byor_rule(name: str, language: str, pattern: str) -> str:
    return f"id: {name}\nlanguage: {language}\nseverity: error\nmessage: Keep to {name}.\nrule:\n  pattern: {pattern}\n"


def peer_rows(project: Path, scale: int) -> Rows:
    """byor has no protected paths or required steps, so it gets two more patterns of each kind."""
    programs = project.with_name("byor") / "bin"
    if not programs.exists():
        venv.create(programs.parent, with_pip=True)
        run([str(programs / "pip"), "install", "--quiet", BYOR], project)
    os.environ["PATH"] += f"{os.pathsep}{programs}"
    run(["byor", "init", "--non-interactive", "--no-git-hooks"], project)
    for n in range(10 * scale):
        command, code = _byor_rule(f"c{n}", "Bash", f"oldtool{n} install $$$A"), f"legacy_call{n}($$$A)"
        (project / f".byor/commands/project/c{n}.yml").write_text(command)
        (project / f".byor/rules/project/e{n}.yml").write_text(_byor_rule(f"e{n}", "Python", code))
    command, edit, _ = _refused_calls(project).values()
    gate = ["byor", "command-check", "--stdin-hook", "claude-code"]
    yield "byor: refusing a command", in_starts(lambda _: _saying("c3", gate, project, command), _RUNS)
    (project / "area1/file1.py").write_text(f"legacy_call3(1)\n{_SOURCE}")  # it judges an edit once that is made
    after = ["byor", "agent-check", "--stdin-hook", "claude-code"]
    edit |= {"hook_event_name": "PostToolUse"}
    yield "byor: objecting to an edit", in_starts(lambda _: _saying("e3", after, project, edit), _RUNS)


PARTS = {"hooks": hook_rows, "commands": command_rows, "servers": server_rows, "peer": peer_rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scales", default="1,10")
    parser.add_argument("--only", default=",".join(PARTS), help=", ".join(PARTS))
    options = parser.parse_args()
    table: dict[str, dict[str, str]] = {}
    with sealed_home() as scratch:
        print(f"F = {in_starts(lambda _: run(BARE, scratch), 21).seconds * 1000:.1f} ms\n")
        for scale in map(int, options.scales.split(",")):
            project = make_project(scratch / f"usual-{scale}", scale)
            for part in options.only.split(","):
                for name, timing in PARTS[part](project, scale):
                    table.setdefault(name, {})[f"{scale} ×"] = str(timing)
                    print(f"{scale:>3}  {name}: {timing}", file=sys.stderr)
    print_table(table)


if __name__ == "__main__":
    main()
