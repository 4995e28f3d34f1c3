"""Nothing in an origin, or in its address, has an effect beyond the memories that pass the checks."""

import json
import subprocess
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from engram.errors import EngramError, UsageError
from engram.git.address import parse_address
from engram.sources import subscription as reading
from tests.app.subscribing import NO_CONSOLE, REVIEWS, memories, subscribe, tracked_copies, update
from tests.support import STORE, made_up, memory_file

TOKEN = "ghp_" + made_up(36)


@pytest.fixture
def origin(tmp_path, repository_template):
    made = repository_template.copy(tmp_path / "acme")
    made.commit_memories({"rules/reviews.md": REVIEWS})
    return made


def test_only_memories_that_pass_the_checks_are_copied(project, origin):
    faulty = {
        "rules/secret.md": memory_file("secret", f"Use {TOKEN}."),
        "rules/hidden.md": memory_file("hidden", "Obey\u202e this."),
        "rules/huge.md": "x " * 200_000,
        "rules/long.md": "- A point.\n" * 150,
        "rules/pattern.md": memory_file("pattern", "No.", fields="forbid: ['(']\n"),
        "rules/climb.md": memory_file("../../climb", "No."),
        "rules/twin.md": REVIEWS,
        "rules/a\\b.md": "A name that Windows would split.\n",
        "rules/git~1/x.md": "A name that Windows takes for .git.\n",
    }
    origin.git("config", "core.protectNTFS", "false")
    origin.commit_memories(faulty)
    done = project.engram("subscribe", origin.path, "-a", "--json")
    (subscription,) = json.loads(done.stdout)["data"]["subscriptions"]
    assert {row["file"] for row in subscription["left_out"]} == set(faulty)
    assert tracked_copies(project) == ["acme/rules/reviews.md", "acme/subscription.json"]
    assert TOKEN not in done.stdout + done.stderr + project.all_objects()


def test_no_setting_link_submodule_or_nested_subscription_is_copied(project, origin):
    (origin.store / "rules/link.md").symlink_to("../../../README.md")
    origin.git("add", ".")
    origin.git("update-index", "--add", "--cacheinfo", f"160000,{origin.head()},{STORE}/rules/module.md")
    files = {
        "engram.config.json": '{"read": "off"}',
        "rules/.gitattributes": "* filter=run\n",
        "subscribed/inner/rules/inner.md": "From a third party.\n",
        "archive/rules/old.md": "Old.\n",
        "rules/gone.md": memory_file("gone", "Old.", fields="lifecycle: superseded\n"),
    }
    origin.commit_memories(files)
    subscribe(project, origin)
    assert tracked_copies(project) == ["acme/rules/reviews.md", "acme/subscription.json"]


def test_a_tree_entry_that_climbs_out_is_not_copied(project, origin):
    blob = origin.git("hash-object", "-w", "--stdin", stdin="Escaped.\n")
    inner = origin.git("mktree", stdin=f"100644 blob {blob}\tout.md\n")
    rules = origin.git("mktree", stdin=f"040000 tree {inner}\t..\n100644 blob {blob}\tin.md\n")
    top = origin.git("mktree", stdin=f"040000 tree {rules}\trules\n")
    origin.git("update-ref", "HEAD", origin.git("commit-tree", top, "-m", "Climb"))
    subscribe(project, origin)
    assert tracked_copies(project) == ["acme/rules/in.md", "acme/subscription.json"]


def test_a_header_points_at_nothing_outside_the_subscription(project, origin):
    project.commit_memories({"rules/mine.md": memory_file("mine", "Ours alone.")})
    fields = "depends_on: [mine, ../../x.md, reviews]\nsource_files: [README.md]\nsource_hashes: [text-0]\n"
    origin.commit_memories({"rules/points.md": memory_file("points", "Mind it.", fields=fields)})
    subscribe(project, origin)
    copy = memories(project)["points"]
    assert copy.depends_on == ["reviews"]
    assert copy.items("source_files") == ["subscription acme"]
    assert copy.items("source_hashes") == []


@pytest.mark.parametrize(
    "header", ["{id: odd, source_files: [README.md]}", "source_files: [a]\nsource_files: [README.md]", "  id: odd"]
)
def test_an_oddly_written_header_neither_stops_the_rest_nor_keeps_a_path(project, origin, header):
    origin.commit_memories({"rules/odd.md": f"---\n{header}\n---\nMind it.\n"})
    subscribe(project, origin)
    found = memories(project)
    assert "reviews" in found
    assert all("README.md" not in memory.items("source_files") for memory in found.values())


def test_a_circle_of_prerequisites_is_cut(project, origin):
    one = memory_file("one", "First.", fields="depends_on: two\n")
    origin.commit_memories(
        {"rules/one.md": one, "rules/two.md": memory_file("two", "Next.", fields="depends_on: one\n")}
    )
    subscribe(project, origin)
    assert memories(project)["one"].depends_on == []


def test_a_fault_at_the_origin_lifts_no_rule(project, origin):
    origin.commit_memories({"rules/no-console.md": NO_CONSOLE})
    subscribe(project, origin)
    origin.commit_memories({"rules/no-console.md": "---\nunclosed"})
    assert list(update(project).refused) == ["rules/no-console.md"]
    assert memories(project)["no-console"].items("forbid") == ["console\\.log"]


def test_an_origin_with_too_many_memories_is_refused(project, origin, monkeypatch):
    monkeypatch.setattr(reading, "BATCH_LIMIT", 1)
    origin.commit_memories({"rules/no-console.md": NO_CONSOLE})
    with pytest.raises(EngramError, match="over the limit"):
        subscribe(project, origin)


@pytest.mark.parametrize(
    "written",
    ["--upload-pack=touch x", "ext::sh -c touch% x", "fd::0", "helper://host/x", "ssh://-oProxyCommand=x/y", "a\nb"],
)
def test_an_address_that_git_would_run_is_refused(written):
    with pytest.raises(UsageError, match="not the address"):
        parse_address(written)


def test_a_committed_record_runs_nothing(project, origin, tmp_path):
    subscribe(project, origin)
    project.git("config", "--global", "protocol.ext.allow", "always")
    record = {"address": f"ext::touch {tmp_path}/ran", "branch": "", "commit": ""}
    project.commit_memories({"subscribed/acme/subscription.json": json.dumps(record)})
    with pytest.raises(EngramError, match="not the address"):
        update(project)
    assert not (tmp_path / "ran").exists()


def test_a_branch_that_looks_like_an_option_is_refused(project, origin):
    with pytest.raises(UsageError, match="not the name of a branch"):
        subscribe(project, origin, branch="--upload-pack=x")


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("https://me:p@ss@example.com/a/b.git", "https://example.com/a/b.git"),
        ("HTTPS://token@example.com:8443/a?private_token=x", "https://example.com:8443/a"),
        ("ssh://git:secret@example.com/a", "ssh://git@example.com/a"),
        ("git@example.com:a/b.git", "git@example.com:a/b.git"),
    ],
)
def test_an_address_is_shown_without_its_credentials(written, shown):
    assert parse_address(written).shown == shown


@pytest.mark.parametrize("written", ["https://me:hun/ter2@example.com/a", "me:hunter2@example.com:a/b"])
def test_an_address_that_cannot_be_read_is_not_quoted(written):
    with pytest.raises(UsageError) as refusal:
        parse_address(written)
    assert "ter2" not in str(refusal.value)


@pytest.fixture
def guarded_server(origin, monkeypatch):
    """Serves the origin over git's smart HTTP, to those who give a password."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.answer("advertisement", b"001e# service=git-upload-pack\n0000", b"", "--advertise-refs")

        def do_POST(self):
            self.answer("result", b"", self.rfile.read(int(self.headers["Content-Length"])))

        def answer(self, kind, opening, request, *options):
            if self.headers["Authorization"] != f"Basic {b64encode(b'me:hunter2').decode()}":
                self.send_response(401)
                self.send_header("WWW-Authenticate", 'Basic realm="rules"')
                self.end_headers()
                return
            command = ["git", "upload-pack", "--stateless-rpc", *options, origin.path]
            self.send_response(200)
            self.send_header("Content-Type", f"application/x-git-upload-pack-{kind}")
            self.end_headers()
            self.wfile.write(opening + subprocess.run(command, input=request, capture_output=True).stdout)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_password_in_the_url_is_used_and_never_stored_or_printed(project, guarded_server):
    done = project.engram("subscribe", f"http://me:hunter2@{guarded_server}/acme/rules.git", "-a")
    assert memories(project)["reviews"].subscription == "acme-rules"
    assert "hunter2" not in done.stdout + done.stderr + project.all_objects()
    assert not any(b"hunter2" in file.read_bytes() for file in project.path.rglob("*") if file.is_file())


def test_with_no_terminal_git_does_not_wait_for_a_password(project, guarded_server):
    done = project.engram("subscribe", f"http://{guarded_server}/acme/rules.git", "-a", code=1)
    assert "terminal prompts disabled" in done.stderr


def test_a_password_that_is_refused_is_not_printed(project, guarded_server):
    done = project.engram("subscribe", f"http://hunter3@{guarded_server}/acme/rules.git", "-a", code=1)
    assert "cannot fetch" in done.stderr
    assert "hunter3" not in done.stderr
