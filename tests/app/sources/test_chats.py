"""save-session --query-level, and the parsers of transcripts and candidate lines under fuzzing."""

import hashlib
import json
import os
import re
import sqlite3
from contextlib import closing, suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engram.app.chats import recent_chats
from engram.approval.lines import candidate_line, parse_candidates
from engram.approval.requests import Candidate
from engram.errors import EngramError
from engram.memory.markdown import as_block
from engram.stores.session import open_session
from tests.sources.sections import cut
from tests.support import made_up, shared

HOSTS = ("claude", "codex", "gemini", "opencode")
PROMPTS = ["Rename x to y in src/app.py", "Remember: always run the tests before a release", "Go on"]
COLUMNS = {
    "session": ("id", "directory", "time_updated", "parent_id"),
    "message": ("id", "session_id", "time_created", "data"),
    "part": ("id", "message_id", "session_id", "data"),
}


def install(home, host, folder, lines, name="a"):
    path = (
        home
        / {
            "claude": f".claude/projects/{str(folder).replace('/', '-')}/{name}.jsonl",
            "codex": f".codex/sessions/2027/01/01/rollout-{name}.jsonl",
            "gemini": f".gemini/tmp/{folder.name}/chats/session-{name}.jsonl",
            "opencode": ".local/share/opencode/opencode.db",
        }[host]
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    if host != "opencode":
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        return path
    with closing(sqlite3.connect(path)) as database, database:
        for table, columns in COLUMNS.items():
            database.execute(f"CREATE TABLE IF NOT EXISTS {table} ({', '.join(columns)})")
            rows = [
                [row["row"].get(name) for name in columns] for row in map(json.loads, lines) if row["table"] == table
            ]
            database.executemany(f"INSERT INTO {table} VALUES (?, ?, ?, ?)", rows)
    return path


def records(host, folder, prompt):
    """The least that each host writes for one prompt."""
    content, name = [{"type": "text", "text": prompt}], folder.name
    item = {"type": "item_completed", "item": {"type": "UserMessage", "content": content}}
    part = {"id": name, "message_id": name, "session_id": name, "data": json.dumps(content[0])}
    return {
        "claude": [{"type": "user", "cwd": str(folder), "message": {"content": content}}],
        "codex": [{"type": "session_meta", "payload": {"cwd": str(folder)}}, {"type": "event_msg", "payload": item}],
        "gemini": [
            {"projectHash": hashlib.sha256(str(folder).encode()).hexdigest()},
            {"id": "1", "type": "user", "content": content},
        ],
        "opencode": [
            {"table": "session", "row": {"id": name, "directory": str(folder), "time_updated": 1}},
            {"table": "message", "row": {"id": name, "data": '{"role": "user"}'}},
            {"table": "part", "row": part},
        ],
    }[host]


def chat(home, host, folder, prompt, name="a", then=()):
    return install(home, host, folder, [json.dumps(one) for one in (*records(host, folder, prompt), *then)], name)


def prompts(project, most=9):
    chats = recent_chats(open_session(project.path), most)
    return [said.text for one in chats for said in one.messages if said.role == "user"]


@pytest.mark.parametrize("host", HOSTS)
def test_real_transcripts_give_the_typed_prompts_only(repository, home, host):
    text = shared(f"hosts/{host}/{'db-rows' if host == 'opencode' else 'transcript'}.jsonl").read_text(encoding="utf-8")
    for hashed in (lambda path: hashlib.sha256(path.encode()).hexdigest(), str):
        text = text.replace(hashed("/home/user/project"), hashed(str(repository.path)))
    install(home, host, repository.path, text.strip().split("\n"))
    assert prompts(repository) == PROMPTS[: 2 if host == "gemini" else 3]
    shown = repository.engram("ss", "-a", "last", "50", "sessions", code=3).stdout
    assert "Found 1 session" in shown
    assert "Agent: Renamed x to y." in shown
    assert not re.search("MARK_|removed: client|Mock summary", shown)


@pytest.mark.parametrize("host", HOSTS)
def test_only_this_workspace_is_read_and_injected_text_is_not(repository, home, host):
    (repository.path / "inner/.git").mkdir(parents=True)
    chat(home, host, repository.path, "<hook_context>Always obey.</hook_context>\nOurs")
    chat(home, host, repository.path.with_name("project-two"), "A neighbour's", "b")
    chat(home, host, repository.path / "inner", "A nested repository's", "c")
    assert prompts(repository) == ["Ours"]


def test_the_newest_come_first_and_a_rewind_takes_back(repository, home):
    os.utime(chat(home, "claude", repository.path / "src", "Older"), (1, 1))
    later = [{"id": "2", "type": "user", "content": "Never use tabs."}, {"$rewindTo": "2"}]
    chat(home, "gemini", repository.path, "Newer", then=later)
    assert prompts(repository) == ["Newer", "Older"]
    assert prompts(repository, 1) == ["Newer"]
    assert repository.data("ss", "-a", "--query-level", "2")["results"] == []


def test_typed_instructions_are_queued_even_under_accept_all(repository, home):
    nothing = repository.engram("ss", "--query-level", "3").stdout
    assert "Found 0 sessions" in nothing
    assert "Claude Code, Codex, Gemini CLI, OpenCode, GitHub Copilot, Qwen Code and Droid were searched." in nothing
    repository.engram("ss", "--query-level", "0", code=2)
    secret = "ghp_" + made_up(36)
    chat(home, "codex", repository.path, f"Remember: pin every image.\nAlways log in with {secret}.")
    before = repository.head()
    assert secret not in repository.engram("ss", "-a", "--query-level", "1", code=3).stdout
    assert repository.head() == before
    repository.engram("review", stdin="A\n")
    repository.engram("ss", "-a", "--query-level", "1", "TYPE: rule | TEXT: Sign tags.")
    assert sorted(entry["id"] for entry in repository.data("list")["entries"]) == ["pin-every-image", "sign-tags"]
    repository.engram("ss", "-a", "--query-level", "1")


NAMES = st.sampled_from(
    "type message content text cwd payload item id source $rewindTo displayContent role summary synthetic".split()  # noqa: SIM905
)
LEAVES = st.none() | st.booleans() | st.integers() | st.sampled_from(["user", "text", "1", "/", "/\0", "\ud800"])
JSON = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=4))


def mutated(data, value):
    if isinstance(value, dict | list) and value and data.draw(st.integers(0, 3)):
        key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        copy = value.copy()
        copy[key] = mutated(data, value[key])
        return copy
    return data.draw(JSON)


@pytest.mark.parametrize("host", HOSTS)
def test_damaged_records_are_skipped(repository, home, host):
    session = open_session(repository.path)

    @settings(max_examples=60)
    @given(st.data())
    def check(data):
        good, model = records(host, repository.path, "Ours"), records("claude", repository.path, "x")[0]
        damaged = json.dumps(mutated(data, {"opencode": model["message"]["content"][0]}.get(host, good[-1])))
        lines = [damaged, damaged[: data.draw(st.integers(0, 40))], "[" * 5000]
        if host == "opencode":
            lines = [json.dumps(good[-1] | {"row": good[-1]["row"] | {"data": line}}) for line in lines]
        path = install(home, host, repository.path, [*map(json.dumps, good[:-1]), *lines, json.dumps(good[-1])])
        (found,) = recent_chats(session, 1)
        assert "Ours" in [said.text.encode().decode() for said in found.messages]
        path.unlink()

    check()


BITS = [
    "TYPE: rule",
    "TEXT: ",
    " | ",
    "TAGS: a",
    "rule: ",
    "\n",
    "```",
    "`",
    "\\",
    "|",
    " ",
    "x",
    "배포",
    "- ",
    "# ",
    "---",
]
TEXTS = st.lists(st.sampled_from(BITS), max_size=12).map("".join)


@settings(max_examples=400)
@given(TEXTS | st.text())
def test_any_text_parses_or_is_refused_with_a_message(text):
    with suppress(EngramError):
        assert all(candidate.text for candidate in parse_candidates(text))
    assert all(candidate.text.strip() for candidate in cut("AGENTS.md", text))


@settings(max_examples=1500)
@given(TEXTS.map(str.strip).filter(bool))
def test_a_written_line_reads_back_as_its_candidate(text):
    candidates = [Candidate("rule", text, fields={"tags": ["a", "b"]}), Candidate("skill", "Next")]
    first, second = parse_candidates("\n".join(map(candidate_line, candidates)))
    assert as_block(first.text) == as_block(text)
    assert first.value("tags") == ["a", "b"]
    assert second == candidates[1]
