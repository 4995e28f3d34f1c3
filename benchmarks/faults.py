"""Crowds, kills, full disks and damaged caches, on POSIX: `python -m benchmarks.faults [--kills 500]`."""

import argparse
import json
import os
import random
import shutil
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from benchmarks.stores import commit_files, git, make_store
from benchmarks.timing import sealed_home
from benchmarks.warm_faults import disturb_warm_server
from engram.stores.store import WORKSPACE_PREFIX

_MEMORY_BRANCH = "engram/memory"
_IN_OWN_MOUNTS = ["unshare", "--map-root-user", "--mount", "sh", "-c"]


def can_mount() -> bool:
    return (
        bool(shutil.which("unshare"))
        and not subprocess.run(
            [*_IN_OWN_MOUNTS, "mount -t tmpfs none /mnt"], capture_output=True, check=False
        ).returncode
    )


class Trial:
    """A project with staged and unstaged work, a global store with a remote, and a ledger of acknowledged approvals."""

    def __init__(self, scratch: Path, seed: int) -> None:
        self.scratch = scratch
        self.chance = random.Random(seed)
        self.counts: Counter[str] = Counter()
        self.faults: list[str] = []
        self.acknowledged: set[str] = set()
        self._serial = iter(range(10**9))
        self.project = make_store(scratch / "project", 100)
        self.global_store = Path.home() / ".engram/global"
        commit_files(self.project, {"staged.txt": "one\n"})
        git(scratch, "init", "--quiet", "--bare", "--initial-branch=main", "remote")
        self.engram("init", "--no-model")
        self.engram("config", "set", "global_git.remote_url", str(scratch / "remote"))
        self.save("global")
        self.engram("sync")
        git(scratch, "clone", "--quiet", "remote", "elsewhere")
        (self.project / "staged.txt").write_text("two\n")
        git(self.project, "add", "staged.txt")
        (self.project / "staged.txt").write_text("three\n")
        self._work = self._users_work()

    def _users_work(self) -> tuple[str, str]:
        return git(self.project, "diff", "--cached"), git(self.project, "diff")

    def engram(
        self, *arguments: str, codes: tuple[int, ...] = (0,), folder: Path | None = None
    ) -> subprocess.CompletedProcess:
        done = subprocess.run(
            ["engram", *arguments], cwd=folder or self.project, input="", capture_output=True, text=True, check=False
        )
        self._judge(arguments, done, codes)
        return done

    def _judge(self, what: object, done: subprocess.CompletedProcess, codes: tuple[int, ...]) -> None:
        said = done.stdout + done.stderr
        if done.returncode not in codes or "Traceback" in said or "a bug in Engram" in said:
            self.faults.append(f"{what} exited {done.returncode}: {said[-400:]}")

    def _new_memory(self, scope: str) -> tuple[str, list[str]]:
        number = next(self._serial)
        return f"gadget{number}-widget{number}", [
            "save",
            "-a",
            "--scope",
            scope,
            "rule",
            f"Gadget{number} widget{number}",
        ]

    def save(self, scope: str = "workspace") -> None:
        name, arguments = self._new_memory(scope)
        if self.engram(*arguments, codes=(0, 3)).returncode == 0:
            self.acknowledged.add(name)
        else:
            self.counts["approvals queued"] += 1

    def check(self, after: str) -> None:
        self.engram("review", "-a")
        stored = {entry["id"] for entry in json.loads(self.engram("list", "--json").stdout)["data"]["entries"]}
        self.faults += [f"after {after}, {name} is lost" for name in self.acknowledged - stored]
        if self._users_work() != self._work:
            self.faults.append(f"after {after}, the user's work changed: {git(self.project, 'status', '--porcelain')}")
        if dirty := git(self.project, "status", "--porcelain", WORKSPACE_PREFIX) + git(
            self.global_store, "status", "--porcelain"
        ):
            self.faults.append(f"after {after}, a store is half written: {dirty}")

    def fsck(self) -> None:
        for folder in (self.project, self.global_store, self.scratch / "remote"):
            done = subprocess.run(
                ["git", "fsck", "--strict", "--no-dangling"], cwd=folder, capture_output=True, text=True, check=False
            )
            self._judge(f"fsck in {folder.name}", done, (0,))

    def crowd(self, writers: int, rounds: int) -> None:
        def commit(number: int) -> None:
            (self.project / f"source{number}.txt").write_text("text\n")
            for command in (["add", f"source{number}.txt"], ["commit", "-m", "Source", "--", f"source{number}.txt"]):
                # Git does not wait for a lock, so a person would try again.
                for _ in range(500):
                    done = subprocess.run(["git", *command], cwd=self.project, capture_output=True, check=False)
                    if not done.returncode:
                        break
                    time.sleep(0.05)
            self.counts["ordinary commits"] += 1

        def read(_: int) -> None:
            if "partial-refund" not in self.engram("load", "partial refund of a discounted order line").stdout:
                self.faults.append("a reader missed its memory")
            self.counts["concurrent reads"] += 1

        jobs = [lambda _: self.save()] * (writers * rounds) + [read, commit] * (writers * rounds // 4)
        self.chance.shuffle(jobs)
        with ThreadPoolExecutor(writers * 3 // 2) as pool:
            list(pool.map(lambda job, number: job(number), jobs, range(len(jobs))))
        self.counts["concurrent approvals"] += writers * rounds
        self.check("the crowd")

    def _killed(self, command: list[str], within: float, folder: Path | None = None) -> bool:
        """Kills the whole process group at a random moment. False when it had already finished."""
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        process = subprocess.Popen(command, cwd=folder or self.project, start_new_session=True, **quiet)
        with suppress(subprocess.TimeoutExpired):
            process.wait(self.chance.uniform(0.2, 1) * within)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        return process.wait() == -signal.SIGKILL

    def _kill_save(self, within: float) -> bool:
        return self._killed(
            ["engram", *self._new_memory(self.chance.choice(["workspace", "global", "both"]))[1]], within
        )

    def _kill_sync(self, within: float) -> bool:
        elsewhere, name = self.scratch / "elsewhere", self._new_memory("global")[0]
        git(elsewhere, "pull", "--quiet")
        commit_files(elsewhere, {f"rules/{name}.md": f"{name}\n"})
        git(elsewhere, "push", "--quiet")
        self.save("global")
        killed = self._killed(["engram", "sync"], 1.5 * within)
        self.engram("sync")
        self.acknowledged.add(name)
        return killed

    def _kill_merge(self, within: float) -> bool:
        folder, file = self.scratch / f"merge{next(self._serial)}", f"{WORKSPACE_PREFIX}rules/a.md"
        commit_files(folder, {file: "- Base.\n"})
        commit_files(folder, {file: "- Base.\n- Theirs.\n"})
        git(folder, "branch", "side")
        git(folder, "reset", "--quiet", "--hard", "HEAD~1")
        commit_files(folder, {file: "- Base.\n- Ours.\n"})
        subprocess.run(["git", "merge", "side"], cwd=folder, capture_output=True, check=False)
        killed = self._killed(["engram", "resolve-conflicts"], within, folder)
        self.engram("resolve-conflicts", folder=folder)
        if git(folder, "show", f":{file}") != "- Base.\n- Ours.\n- Theirs.\n" or git(folder, "diff"):
            self.faults.append(f"a killed merge left {(folder / file).read_text()!r}")
        return killed

    def _kill_indexing(self, within: float) -> bool:
        return self._killed(["engram", "rebuild-index", "--no-model"], within)

    def kills(self, count: int) -> None:
        kinds = {
            "save": self._kill_save,
            "sync": self._kill_sync,
            "merge": self._kill_merge,
            "indexing": self._kill_indexing,
        }
        self._kill_in_turn(kinds, count)

    def use_memory_branch(self) -> None:
        """From here on approvals go to a branch of their own, and are squashed into the main branch of a hub."""
        git(self.scratch, "clone", "--quiet", "--bare", "project", "hub")
        git(self.project, "remote", "add", "origin", str(self.scratch / "hub"))
        git(self.project, "fetch", "--quiet")
        self.engram("config", "set", "commit.branch", _MEMORY_BRANCH)

    def _kill_publish(self, within: float) -> bool:
        hub = self.scratch / "hub"
        self.save()
        killed = self._killed(["engram", "publish"], 1.5 * within)
        branch = json.loads(self.engram("publish", "--json").stdout)["data"]["branch"]
        tree = git(hub, "rev-parse", f"{branch}^{{tree}}").strip()
        squashed = git(hub, "commit-tree", "-p", "HEAD", "-m", "Squashed", tree).strip()
        git(hub, "update-ref", "HEAD", squashed)
        if json.loads(self.engram("publish", "--json").stdout)["data"]["pushed"]:
            self.faults.append("merged approvals were published again")
        return killed

    def memory_branch_kills(self, count: int) -> None:
        head = git(self.project, "rev-parse", "HEAD")
        self._kill_in_turn({"save": self._kill_save, "publish": self._kill_publish}, count)
        if git(self.project, "rev-parse", "HEAD") != head:
            self.faults.append("an approval for the memory branch moved HEAD")

    def _kill_in_turn(self, kinds: dict[str, Callable[[float], bool]], count: int) -> None:
        started = time.monotonic()
        self.save()
        save_seconds = time.monotonic() - started
        for kind in ([*kinds, "save"] * count)[:count]:
            within = save_seconds
            while not kinds[kind](within):
                self.counts["finished before the kill"] += 1
                within *= 0.8  # or no kill would ever be in time, if the machine was busy during that save
            self.counts[f"kills in {kind}"] += 1
            self.check(f"a kill in {kind}")

    def damage(self, rounds: int) -> None:
        for _ in range(rounds):
            caches = [file for file in (self.project / ".git/engram").iterdir() if ".sqlite" in file.name]
            file = self.chance.choice(sorted(caches))
            data = file.read_bytes()
            cut = self.chance.randrange(len(data) + 1)
            file.write_bytes(self.chance.choice([data[:cut], data[:cut] + self.chance.randbytes(len(data) - cut), b""]))
            self.counts["damaged caches"] += 1
            if "partial-refund" not in self.engram("load", "partial refund of a discounted order line").stdout:
                self.faults.append(f"a load went wrong after damage to {file.name} at {cut}")
            self.save()
        self.check("damaged caches")

    def _in_mounts(self, script: str, *arguments: str) -> subprocess.CompletedProcess:
        command = [*_IN_OWN_MOUNTS, script, "sh", *arguments]
        return subprocess.run(command, cwd=self.scratch, input="", capture_output=True, text=True, check=False)

    def full_disk(self, rounds: int) -> None:
        """The project is copied to a disk with a few blocks free, and back."""
        script = """mkdir -p disk && mount -t tmpfs -o size=$(( $(du -sk project | cut -f1) + 4096 ))k none disk &&
            cp -a project disk/ && head -c "$1" /dev/zero > disk/spare && { cat /dev/zero > disk/filler 2>/dev/null
            rm disk/spare; shift;
            (cd disk/project && engram "$@"); status=$?; rm -rf project; cp -a disk/project .; exit $status; }"""
        for _ in range(rounds):
            name, arguments = self._new_memory("workspace")
            done = self._in_mounts(script, str(self.chance.randrange(0, 120_000, 4096)), *arguments)
            self._judge("a save on a full disk", done, (0, 1, 3))
            self.acknowledged |= {name} if done.returncode == 0 else set()
            self.counts[f"full disk, exit {done.returncode}"] += 1
            self.check("a full disk")

    def read_only_home(self) -> None:
        script = 'mount --bind "$HOME" "$HOME" && mount -o remount,ro,bind "$HOME" && cd project && engram "$@"'
        name, arguments = self._new_memory("workspace")
        for command, codes in (
            (arguments, (0,)),
            (["load", name], (0,)),
            (["status"], (0,)),
            (self._new_memory("global")[1], (1,)),
        ):
            self._judge(f"{command} with a read-only home", self._in_mounts(script, *command), codes)
            self.counts["commands with a read-only home"] += 1
        self.acknowledged.add(name)
        self.check("a read-only home")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--writers", type=int, default=32)
    parser.add_argument("--kills", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with sealed_home() as scratch:
        trial = Trial(scratch, options.seed)
        trial.crowd(options.writers, rounds=4)
        trial.kills(options.kills)
        trial.damage(50)
        if can_mount():
            trial.full_disk(40)
            trial.read_only_home()
        else:
            print("Skipped the full disk and the read-only home: they need Linux user namespaces.")
        trial.use_memory_branch()
        trial.crowd(options.writers, rounds=2)
        trial.memory_branch_kills(options.kills // 2)
        trial.fsck()
        warm = disturb_warm_server(scratch, options.seed)
        trial.faults += warm.faults
        trial.counts.update(warm.counts)
    for name, count in sorted(trial.counts.items()):
        print(f"{name}: {count}")
    print(
        f"acknowledged approvals: {len(trial.acknowledged)}",
        f"faults: {len(trial.faults)}",
        *trial.faults[:30],
        sep="\n",
    )
    raise SystemExit(bool(trial.faults))


if __name__ == "__main__":
    main()
