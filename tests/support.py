"""Driving real git and `engram` from tests."""

import io
import json
import os
import random
import select
import shutil
import string
import subprocess
import sys
import threading
from contextlib import chdir
from pathlib import Path
from unittest import mock

import pytest

from engram.cli import root

ROOT = Path(__file__).parent.parent
STORE = ".agents/.engram"
OWN_PROCESS = ("agent-hook", "git-hook", "mcp")


def shared(path):
    """Material that is not part of the repository. Tests that need it skip without it."""
    found = ROOT.parent / "shared" / path
    if not found.exists():
        pytest.skip(f"../shared/{path} is absent")
    return found


def made_up(length, alphabet=string.ascii_letters + string.digits):
    """Credentials are built at run time, so that the repository trips no scanner."""
    return "".join(random.Random(length).choices(alphabet, k=length))


def memory_file(memory_id, text, kind="rule", fields=""):
    return f"---\nid: {memory_id}\ntype: {kind}\n{fields}---\n\n# {memory_id}\n\n## Content\n\n- {text}\n"


def run_here(arguments, stdin, env, cwd):
    """Runs a command in the test's own process, which spares it most of its time: the imports."""
    streams = {name: io.TextIOWrapper(io.BytesIO(), "utf-8", "replace") for name in ("stdout", "stderr")}
    typed = io.TextIOWrapper(io.BytesIO(stdin.encode()), "utf-8", "surrogateescape")
    with chdir(cwd), mock.patch.dict(os.environ, env), mock.patch.multiple(sys, stdin=typed, **streams):
        exit_code = root.run(arguments)
    for stream in streams.values():
        stream.seek(0)
    return subprocess.CompletedProcess(["engram", *arguments], exit_code, *(one.read() for one in streams.values()))


def checked(done, code):
    """`code` is the exit code to insist on; None takes any."""
    assert "Traceback" not in done.stderr, done.stderr
    assert code in (None, done.returncode), f"{done.args} exited {done.returncode}\n{done.stdout}{done.stderr}"
    return done


class Project:
    def __init__(self, path):
        self.path = Path(path)
        self.store = self.path / STORE

    @classmethod
    def create(cls, path, *options, commit=True):
        path.mkdir(parents=True)
        project = cls(path)
        project.git("init", "--quiet", *options)
        if commit:
            project.commit({"README.md": "A project.\n"}, "Start")
        return project

    def copy(self, path):
        shutil.copytree(self.path, path)
        copied = Project(path)
        # The index holds each file's inode, so git's plumbing would take every copied file for a changed one.
        copied.git("update-index", "--refresh")
        return copied

    def clone(self, path, *options):
        self.git("clone", "--quiet", *options, self.path.as_uri(), str(path))
        return Project(path)

    def run(self, *command, stdin="", code=0, env=None, cwd=None):
        done = subprocess.run(
            [str(word) for word in command],
            cwd=cwd or self.path,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            env=os.environ | (env or {}),
            timeout=180,
        )
        return checked(done, code)

    def git(self, *arguments, **options):
        return self.run("git", "-c", "core.quotePath=false", *arguments, **options).stdout.strip()

    def engram(self, *arguments, stdin="", code=0, env=None, cwd=None, apart=False):
        """Hooks, servers and racing threads get the installed program, and so does a test that asks for it `apart`."""
        words = [str(word) for word in arguments]
        is_racing = threading.current_thread() is not threading.main_thread()
        if apart or is_racing or set(words[:1]) & set(OWN_PROCESS):
            done = self.run("engram", *words, stdin=stdin, code=code, env=env, cwd=cwd)
        else:
            done = checked(run_here(words, stdin, env or {}, cwd or self.path), code)
        assert "This is a bug in Engram" not in done.stdout + done.stderr, done.stdout + done.stderr
        return done

    def data(self, *arguments, **options):
        return json.loads(self.engram("--json", *arguments, **options).stdout)["data"]

    def save(self, text, *options, kind="rule"):
        """Approves one memory, even beside a related one, and returns its id."""
        return self.data("save", kind, text, *options, stdin="A\n")["results"][0]["items"][0]["id"]

    def loaded(self, *arguments, **options):
        return [entry["id"] for entry in self.data("load", *arguments, **options)["entries"]]

    def write(self, files):
        for name, content in files.items():
            file = self.path / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files, message="Change files"):
        self.write(files)
        self.git("add", "--force", "--", *files)
        self.git("commit", "--quiet", "--no-verify", "-m", message)

    def commit_memories(self, files):
        self.commit({f"{STORE}/{name}": content for name, content in files.items()}, "Add memories")

    def head(self):
        return self.git("rev-parse", "HEAD")

    def is_clean(self):
        return not self.git("status", "--porcelain")

    def all_objects(self):
        dump = subprocess.run(["git", "cat-file", "--batch-all-objects", "--batch"], cwd=self.path, capture_output=True)
        return dump.stdout.decode(errors="replace")

    def at_terminal(self, *arguments, typed, env=None):
        return self.run_at_terminal("engram", *arguments, typed=typed, env=env)

    def run_at_terminal(self, *command, typed, env=None):
        """Runs it on a pseudo-terminal, and returns its exit code and screen."""
        pty = pytest.importorskip("pty")
        leader, follower = pty.openpty()
        os.write(leader, typed.encode())  # first, so that its echo never lands in the middle of the output
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), follower)
        process = subprocess.Popen(command, cwd=self.path, env=os.environ | (env or {}), **streams)
        os.close(follower)
        screen = b""
        try:
            while select.select([leader], [], [], 60)[0]:
                chunk = os.read(leader, 4096)
                if not chunk:
                    break
                screen += chunk
        except OSError:  # how Linux reports that the terminal has closed
            pass
        os.close(leader)
        return process.wait(60), screen.decode()
