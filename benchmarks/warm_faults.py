"""Stalls and kills the warm server during hooks, on POSIX: `python -m benchmarks.warm_faults [--stalls 200]`.

Each chat has a twin that no server touches, and must get the same answers. The one exception is by design: a server
that stops at the wrong moment cannot note an answer as sent, so it may come again. That is counted, and must be rare.
"""

import argparse
import json
import random
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

from benchmarks.agents import HOOK, Server, hook_output
from benchmarks.stores import ROUTING, make_store, read_jsonl
from benchmarks.timing import run, sealed_home
from engram.hooks.agent import answer

_SIZE = 100
_PROMPTS_A_CHAT = 3
_MOST_REPEATS = 0.02


class WarmTrial:
    def __init__(self, scratch: Path, seed: int) -> None:
        self.store = make_store(scratch / "warm", _SIZE)
        # The queue is the project's, so of two twins only the first would be told that a prompt was queued.
        run(["engram", "config", "set", "learn.instructions", "false"], self.store)
        self.faults: list[str] = []
        self.counts: Counter[str] = Counter()
        self._chance = random.Random(seed)
        self._titles = [memory["title"] for memory in read_jsonl(ROUTING / "team/memories.jsonl")[:_SIZE]]
        self._prompts = 0
        self._hook_seconds = 0.0

    def _event(self, chat: str, prompt: str) -> dict:
        name = f"{chat}-{self._prompts // _PROMPTS_A_CHAT}"
        return {"hook_event_name": "UserPromptSubmit", "session_id": name, "cwd": str(self.store), "prompt": prompt}

    def _compare(self, prompt: str, output: str, when: str, earlier: str | None = None) -> None:
        expected = answer(HOOK[1:], json.dumps(self._event("twin", prompt)).encode()).stdout
        self.counts["warm-path answers compared"] += 1
        self.counts["warm-path answers with a memory"] += "additionalContext" in expected
        if output != expected and output == earlier and "additionalContext" in output:
            self.counts["warm-path answers that came twice"] += 1
        elif output != expected:
            self.faults.append(f"{when}, {prompt!r} got {output} in place of {expected}")

    def _ask_again(self, prompt: str, when: str, earlier: str) -> None:
        self._compare(prompt, hook_output(self.store, self._event("chat", prompt)), when, earlier)
        self._prompts += 1

    def _time_a_hook(self) -> None:
        for _ in range(2):  # the first builds the index
            started = time.perf_counter()
            hook_output(self.store, self._event(f"timed-{started}", self._titles[0]))
            self._hook_seconds = time.perf_counter() - started

    def _signal_during_hook(self, server: Server, number: int, prompt: str) -> str:
        """Returns the hook's output. The server's part is late in the hook's life, after Python has started."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(HOOK, cwd=self.store, text=True, **pipes) as hook:
            hook.stdin.write(json.dumps(self._event("chat", prompt)))
            hook.stdin.close()
            time.sleep(self._hook_seconds * self._chance.uniform(0.4, 1))
            server.process.send_signal(number)
            return hook.stdout.read()

    def stalls(self, count: int) -> None:
        with Server(self.store) as server:
            server.warmed()
            self._time_a_hook()
            for _ in range(count):
                prompt = self._chance.choice(self._titles)
                output = self._signal_during_hook(server, signal.SIGSTOP, prompt)
                server.process.send_signal(signal.SIGCONT)
                server.warmed()  # it must go on answering, and let go of the record, which the twin needs
                self._compare(prompt, output, "on a stall")
                self._ask_again(prompt, "after a stall", output)
                self.counts["warm servers stalled"] += 1

    def kills(self, count: int) -> None:
        for _ in range(count):
            with Server(self.store) as server:
                server.warmed()
                self._time_a_hook()
                prompt = self._chance.choice(self._titles)
                output = self._signal_during_hook(server, signal.SIGKILL, prompt)
            self._compare(prompt, output, "on a kill")
            self._ask_again(prompt, "after a kill", output)
            self.counts["warm servers killed"] += 1


def disturb_warm_server(scratch: Path, seed: int, stalls: int = 200, kills: int = 40) -> WarmTrial:
    trial = WarmTrial(scratch, seed)
    trial.stalls(stalls)
    trial.kills(kills)
    if trial.counts["warm-path answers that came twice"] > max(2, _MOST_REPEATS * (stalls + kills)):
        trial.faults.append("too many answers came twice")
    return trial


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stalls", type=int, default=200)
    parser.add_argument("--kills", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with sealed_home() as scratch:
        trial = disturb_warm_server(scratch, options.seed, options.stalls, options.kills)
    for name, count in sorted(trial.counts.items()):
        print(f"{name}: {count}")
    print(f"faults: {len(trial.faults)}", *trial.faults[:30], sep="\n")
    raise SystemExit(bool(trial.faults))


if __name__ == "__main__":
    main()
