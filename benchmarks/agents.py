"""The agent hook as a whole process, with and without a warm server, and the MCP server over its pipes."""

import itertools
import json
import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.stores import ROUTING, read_jsonl
from benchmarks.timing import Timing, in_starts, peak_megabytes, run

HOOK = ["engram", "agent-hook", "--host", "claude"]
_WHOLE_START = ("--room", "100000")  # all of it in one reply
_TURNS_A_CHAT = 4
_MOST_PROMPTS = 40
_VAGUE_PROMPT = {"hook_event_name": "UserPromptSubmit", "prompt": "the basket sum is a penny off"}
"""Words do not decide it, so it wakes the model where there is one."""
_TOOL_CALLS = (
    ("PostToolUse", "Read", {"file_path": "src/billing/refunds.py"}),
    ("PreToolUse", "Edit", {"file_path": "src/billing/refunds.py", "old_string": "x = 1", "new_string": "x = 2"}),
    ("PostToolUse", "Edit", {"file_path": "src/billing/refunds.py", "old_string": "x = 1", "new_string": "x = 2"}),
    ("PreToolUse", "Bash", {"command": "pytest -q tests/test_refunds.py"}),
    ("PostToolUse", "Read", {"file_path": "migrations/0042_orders.sql"}),
    ("PreToolUse", "Write", {"file_path": "web/checkout/Basket.tsx", "content": "export const total = 0;\n"}),
    ("PreToolUse", "Bash", {"command": "git commit -m 'Round the basket total'"}),
)
_numbers = itertools.count()


class Server:
    """`engram-mcp`, past its handshake."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(["engram-mcp"], cwd=folder, encoding="utf-8", **pipes)
        client = {"name": "bench", "version": "1"}
        self.ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        self._say({"method": "notifications/initialized"})

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *failure: object) -> None:
        self.process.__exit__(*failure)

    def _say(self, message: dict) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def ask(self, method: str, **params: object) -> dict:
        self._say({"id": next(_numbers), "method": method, "params": params})
        reply = json.loads(self.process.stdout.readline())
        if "result" not in reply or reply["result"].get("isError"):
            raise RuntimeError(f"{method} failed: {reply}")
        return reply["result"]

    def hooks_answered(self) -> int:
        status = self.ask("tools/call", name="engram_status", arguments={})["content"][0]["text"]
        return int(re.search(r"Hooks answered by this server: (\d+)", status)[1])

    def warmed(self) -> "Server":
        """Waits until it answers one more hook, and so has finished with all before that."""
        before = self.hooks_answered()
        for _ in range(300):
            hook_output(self._folder, {})
            if self.hooks_answered() > before:
                return self
            time.sleep(0.2)
        raise RuntimeError("the server answers no hook")

    def megabytes(self) -> float:
        kilobytes = subprocess.check_output(["ps", "-o", "rss=", "-p", str(self.process.pid)])
        return int(kilobytes) / 1024


def hook_output(folder: Path, event: dict, *options: str) -> str:
    command = [*HOOK, *options]
    done = subprocess.run(command, cwd=folder, input=json.dumps(event), capture_output=True, text=True, check=True)
    if done.stderr:  # the hook exits 0 whatever happens
        raise RuntimeError(f"the hook failed on {event}: {done.stderr}")
    return done.stdout


def _seconds(folder: Path, event: dict) -> float:
    started = time.perf_counter()
    hook_output(folder, event)
    return time.perf_counter() - started


def _new_chat(store: Path) -> dict:
    return {"session_id": f"bench-{time.time()}-{next(_numbers)}", "cwd": str(store)}


def _start(store: Path) -> dict:
    return _new_chat(store) | {"hook_event_name": "SessionStart", "source": "startup"}


def _mean_in_chats(store: Path, events: list[dict]) -> Timing:
    """The events, a few to each chat that has had its start."""
    calls = []
    for number, event in enumerate(events):
        if number % _TURNS_A_CHAT == 0:
            start = _start(store)
            said = hook_output(store, start, *_WHOLE_START)
            if "additionalContext" not in said and not (store / ".claude/rules/engram-context.md").exists():
                raise RuntimeError("a chat started with nothing")
        calls.append({"session_id": start["session_id"], "cwd": str(store)} | event)
    return in_starts(lambda number: _seconds(store, calls[number]), len(calls), statistics.fmean)


def _prompts() -> list[dict]:
    cases = read_jsonl(ROUTING / "team/queries.jsonl")
    spread = cases[:: max(1, len(cases) // _MOST_PROMPTS)]
    return [{"hook_event_name": "UserPromptSubmit", "prompt": case["query"]} for case in spread]


def _tool_calls() -> list[dict]:
    calls = [{"hook_event_name": event, "tool_name": tool, "tool_input": given} for event, tool, given in _TOOL_CALLS]
    return calls * 3


def hook_rows(store: Path, routing: str) -> Iterator[tuple[str, Timing]]:
    """`routing` says how the store is set up, for the rows' names."""
    prompts, tool_calls = _prompts(), _tool_calls()
    megabytes = peak_megabytes(HOOK, store, json.dumps(_new_chat(store) | _VAGUE_PROMPT))
    yield f"Prompt hook, cold, {routing}: mean", _mean_in_chats(store, prompts)._replace(megabytes=megabytes)
    yield f"Tool hook, cold, {routing}: mean", _mean_in_chats(store, tool_calls)
    with Server(store) as server:
        server.warmed()
        for_prompts = _mean_in_chats(store, prompts)
        for_tools = _mean_in_chats(store, tool_calls)
        if server.hooks_answered() <= len(prompts) + len(tool_calls):
            raise RuntimeError("hooks did not use the warm server")
        megabytes = server.megabytes()
    yield f"Prompt hook, warm, {routing}: mean, and the server's memory", for_prompts._replace(megabytes=megabytes)
    yield f"Tool hook, warm, {routing}: mean", for_tools


def prompt_row(store: Path) -> Timing:
    return _mean_in_chats(store, _prompts())


def warm_prompts(store: Path) -> Timing:
    with Server(store) as server:
        server.warmed()
        return prompt_row(store)


def _handshake(store: Path) -> float:
    started = time.perf_counter()
    with Server(store):
        return time.perf_counter() - started


def rows(store: Path, size: int) -> Iterator[tuple[str, Timing]]:
    run(["engram", "load"], store)  # builds the index
    yield "Session-start hook, cold", in_starts(lambda _: _seconds(store, _start(store)))
    yield from hook_rows(store, "words only")
    yield "MCP server start, to the handshake", in_starts(lambda _: _handshake(store), runs=3)
    titles = [memory["title"] for memory in read_jsonl(ROUTING / "team/memories.jsonl")[:21]]
    with Server(store) as server:

        def load(number: int) -> float:
            started = time.perf_counter()
            server.ask("tools/call", name="engram_load", arguments={"task": titles[number]})
            return time.perf_counter() - started

        load(-1)
        yield "Warm MCP `engram_load`, when words decide", in_starts(load, runs=len(titles) - 1)
