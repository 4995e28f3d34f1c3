"""Two machines and a remote: a bare repository on disk, and the same one behind `git daemon`."""

import http.server
import socket
import string
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from engram.app.sync import sync
from engram.git import network
from engram.stores.session import open_session
from tests.hooks.test_imports import by_engram
from tests.support import Project, made_up


class Machine(Project):
    def __init__(self, folder, url):
        folder.mkdir()
        super().__init__(folder)
        self.repository = Project(folder / "settings/global")
        self.engram("config", "set", "global_git.remote_url", url)

    def engram(self, *arguments, **options):
        return super().engram(*arguments, env={"ENGRAM_CONFIG_DIR": str(self.path / "settings")}, **options)

    def ids(self):
        return {entry["id"] for entry in self.data("list")["entries"]}


@pytest.fixture
def bare(tmp_path):
    return Project.create(tmp_path / "served/memory.git", "--bare", commit=False)


@pytest.fixture(params=["disk", "daemon"])
def url(request, bare):
    if request.param == "disk":
        yield str(bare.path)
        return
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    program = f"{bare.git('--exec-path')}/git-daemon"
    options = ["--export-all", "--enable=receive-pack", "--reuseaddr", "--listen=127.0.0.1", f"--port={port}"]
    with subprocess.Popen([program, *options, f"--base-path={bare.path.parent}"], stderr=subprocess.DEVNULL) as daemon:
        address = f"git://127.0.0.1:{port}/memory.git"
        for _ in range(1200):
            if not bare.run("git", "ls-remote", address, code=None).returncode:
                break
            time.sleep(0.05)
        yield address
        daemon.terminate()


@pytest.fixture
def machines(tmp_path, url):
    return Machine(tmp_path / "first", url), Machine(tmp_path / "second", url)


def test_a_second_machine_keeps_both_sets(machines):
    names = {machine.save(text) for machine, text in zip(machines, ("Sign tags.", "Pin images."), strict=True)}
    for machine in (*machines, machines[0]):
        machine.engram("sync")
    assert machines[0].ids() == machines[1].ids() == names
    assert "Already in step" in machines[1].engram("sync").stdout
    assert all(machine.repository.is_clean() for machine in machines)


def test_a_lost_race_is_retried(machines, bare):
    first, second = machines
    first.save("Sign tags.")
    second.save("Pin images.")
    # The first machine gets in between the second one's fetch and its push.
    hook = second.repository.path / ".git/hooks/pre-push"
    hook.parent.mkdir()
    hook.write_text(f'#!/bin/sh\nrm "$0"\ncd {first.path} && env -u GIT_DIR ENGRAM_CONFIG_DIR=settings engram sync\n')
    hook.chmod(0o755)
    second.engram("sync")
    assert not hook.exists()
    assert second.ids() == {"sign-tags", "pin-images"}
    for machine in machines:
        machine.engram("config", "set", "global_git.enabled", "true")
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda machine: [machine.save(f"{machine.path.name}{n} topic") for n in range(3)], machines))
    assert len(bare.git("ls-tree", "--name-only", "main:rules").split()) == 8


def test_offline_an_approval_is_committed_and_goes_out_next_time(tmp_path, bare):
    machine = Machine(tmp_path / "first", str(bare.path))
    machine.engram("config", "set", "global_git.enabled", "true")
    away = bare.path.rename(tmp_path / "away")
    assert "not synced" in machine.engram("save", "-a", "rule", "Sign tags.").stderr
    machine.engram("sync", code=1)
    away.rename(bare.path)
    machine.save("Pin images.")
    assert bare.git("ls-tree", "--name-only", "main:rules").split() == ["pin-images.md", "sign-tags.md"]


def test_a_password_prompt_that_nobody_sees_fails_at_once(tmp_path):
    class AsksForPassword(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), AsksForPassword) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        machine = Machine(tmp_path / "first", f"http://127.0.0.1:{server.server_port}/memory.git")
        assert "prompts disabled" in machine.engram("sync", code=1).stderr
        server.shutdown()


def test_only_approved_text_of_the_active_profile_is_pushed(machines, bare):
    machine = machines[0]
    machine.save("Sign tags.")
    machine.engram("observe", "A private zebra note")
    machine.engram("save", "rule", "A cancelled zebra", stdin="C\n")
    machine.engram("save", "rule", "A queued zebra", code=3)
    machine.engram("profile", "create", "other")
    machine.save("A zebra of another profile", "--profile", "other")
    machine.engram("sync")
    assert "Sign tags." in bare.all_objects()
    assert "zebra" not in bare.all_objects()


def test_a_conflict_leaves_the_store_loadable_and_says_how_to_finish(machines):
    first, second = machines
    first.save("Invoices get 3 attempts. | TITLE: Retries")
    for machine in machines:
        machine.engram("sync")
    for machine, count in zip(machines, (5, 7), strict=True):
        machine.engram("ss", "-a", f"rule: Invoices get {count} attempts. | UPDATE: retries")
    first.engram("sync")
    assert "engram resolve-conflicts" in second.engram("sync", code=4).stderr
    assert "7 attempts" in second.engram("load", "invoices").stdout
    second.save("Approvals still work.")
    second.engram("resolve-conflicts", stdin="theirs\n")
    first.engram("sync")
    assert first.repository.head() == second.repository.head()
    assert "5 attempts" in second.engram("load", "invoices").stdout


def test_a_credential_committed_by_hand_is_not_pushed(tmp_path, bare):
    machine = Machine(tmp_path / "first", str(bare.path))
    machine.save("Sign tags.")
    machine.repository.commit({"rules/key.md": f"AKIA{made_up(16, string.ascii_uppercase)}\n"})
    assert "credential" in machine.engram("sync", code=4).stderr
    assert not bare.all_objects()


@pytest.mark.parametrize(
    ("archiver", "answer", "active"), [(0, "ours", True), (1, "theirs", True), (0, "theirs", False)]
)
def test_an_edit_against_an_archive_loses_neither_sides_statements(tmp_path, bare, archiver, answer, active):
    machines = [Machine(tmp_path / name, str(bare.path)) for name in ("first", "second")]
    machines[0].save("Retry invoices. | TITLE: Retries")
    for machine in machines:
        machine.engram("sync")
    for machine, statement in zip(machines, ("Log each failure.", "Page the owner."), strict=True):
        machine.engram("ss", "-a", f"rule: {statement} | UPDATE: retries")
    machines[archiver].engram("archive", "-a", "--reason", "Old.", "retries")
    machines[0].engram("sync")
    machines[1].engram("sync", code=4)
    machines[1].engram("resolve-conflicts", stdin=f"{answer}\n")
    (file,) = machines[1].repository.path.rglob("retries.md")
    assert "Log each" in file.read_text()
    assert "Page the" in file.read_text()
    assert ("archive" not in file.parts) == active


def test_an_approval_made_during_the_fetch_is_pushed(tmp_path, bare, monkeypatch):
    machine = Machine(tmp_path / "first", str(bare.path))
    machine.save("Sign tags.")
    machine.engram("sync")
    fetch = network.fetch

    def slow_fetch(repo, remote):
        machine.save("Pin images.")
        return fetch(repo, remote)

    monkeypatch.setattr(network, "fetch", slow_fetch)
    monkeypatch.setenv("ENGRAM_CONFIG_DIR", str(machine.path / "settings"))
    sync(open_session(machine.path), 60)
    assert bare.git("rev-parse", "main") == machine.repository.head()


def test_a_lock_that_a_crash_left_is_named_and_not_taken_for_being_in_step(tmp_path, bare):
    first, second = Machine(tmp_path / "first", str(bare.path)), Machine(tmp_path / "second", str(bare.path))
    first.engram("save", "-a", "rule", "Sign each tag.")
    first.engram("sync")
    second.engram("sync")
    first.engram("save", "-a", "rule", "Answer in French.")
    first.engram("sync")
    lock = second.repository.path / ".git/refs/remotes/origin/main.lock"
    lock.touch()
    assert "main.lock" in second.engram("sync", code=None).stderr
    lock.unlink()
    second.engram("sync")
    assert second.ids() == first.ids()


def test_a_kill_of_engrams_process_group_cannot_stop_git_while_it_notes_a_push(tmp_path, bare, monkeypatch):
    machine = Machine(tmp_path / "first", str(bare.path))
    machine.engram("save", "-a", "rule", "Sign each tag.")
    monkeypatch.setenv("ENGRAM_CONFIG_DIR", str(machine.path / "settings"))
    in_own_session = []
    start = subprocess.Popen

    def watched(words, **options):
        if "update-ref" in words:
            in_own_session.append(options.get("start_new_session"))
        return start(words, **options)

    monkeypatch.setattr(subprocess, "Popen", watched)
    sync(open_session(machine.path), timeout=60)
    assert in_own_session == [True]


def test_with_nothing_to_do_it_loads_nothing_that_merges_or_verifies(project, bare):
    project.engram("config", "set", "global_git.remote_url", bare.path)
    project.save("Sign tags.", "--scope", "global")
    project.engram("sync")
    found = by_engram(project, "sync")
    assert "engram.git.network" in found
    assert found & {"engram.approval", "engram.index.library", "engram.merge", "engram.quality", "pygit2"} == set()
