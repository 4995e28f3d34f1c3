"""Every module that a hook may import. Nearly all of a hook's time goes on imports, so each new one is a decision.

A standard module is listed by the name that Engram imports; what it brings along differs between Pythons.
"""

import json
import re
import sys

import pytest

from benchmarks.agents import HOOK, Server
from tests.hooks.calling import ASK, add_memories
from tests.patience import LONG_SECONDS, SHORT_WAITS

MAIN = "from engram.main import main; main()"
WARM = """
    _socket gc io marshal os time
    .hooks.{client} .main
"""
EVERY_COLD_HOOK = """
    array bisect codecs collections collections.abc contextlib contextvars _contextvars errno fnmatch functools gc io
    itertools json os pathlib re shlex sqlite3 subprocess threading time typing unicodedata zlib
    .app.{stats} .cache .errors .git.{branches,changes,commits,discovery,filters,repo} .hooks
    .index.{database,globs,library,patterns,queries,schema} .main .memory.{fields,markdown,model,naming,points,wording}
    .processes .rules.{checks,commands,enforced,lines,requirements,shell_syntax} .settings
    .stores.{approvals,layers,memory_branch,other_branches,profiles,records,session,store} .text
"""
BEFORE_A_REFUSAL = """
    glob importlib .app.{refusals,responses} .hooks.{agent} .hosts.{claude,edits,events,host,transcripts} .lazy
"""
AGENT_HOOK = """
    Stemmer graphlib heapq importlib.machinery math operator snowballstemmer stat struct
    .app.{inject,learn,own_files,turns} .git.{history} .index.{terms} .memory.{guidance,passages} .sources.{prompts}
    .serving.{conditions,floor,graph,matching,meaning,model,ranking,references,retrieval,selection}
    .serving.{staleness,start,tuning}
"""
ONCE_A_CHAT = """
    __future__ .app.{live_context} .hosts.{texts}
"""
PRE_COMMIT = """
    .app.{check} .hooks.{git}
"""
EDIT = {"tool_name": "Edit", "tool_input": {"file_path": "src/app.py", "old_string": "x = 1", "new_string": "x = 2"}}
EVENTS = {
    "start": {"hook_event_name": "SessionStart", "source": "startup"},
    "prompt": {"hook_event_name": "UserPromptSubmit", "prompt": ASK},
    "before an edit": {"hook_event_name": "PreToolUse", **EDIT},
    "after an edit": {"hook_event_name": "PostToolUse", **EDIT},
    "before a command": {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "make test"}},
    "end of turn": {"hook_event_name": "Stop"},
}


@pytest.fixture
def project(repository, monkeypatch):
    """With its caches filled, as on all but the first call."""
    for name in ("COVERAGE_PROCESS_START", "COVERAGE_PROCESS_CONFIG"):  # measuring imports much that would go unseen
        monkeypatch.delenv(name, raising=False)
    add_memories(repository)
    for event in ("start", "prompt"):
        repository.engram("agent-hook", "--host", "claude", stdin=payload(event))
    return repository


def payload(event):
    return json.dumps({"session_id": "one", **EVENTS[event]})


def imported(project, code, *arguments, stdin=""):
    done = project.run(sys.executable, "-v", "-P", "-c", code, *arguments, stdin=stdin)
    assert "\nengram: " not in done.stderr
    return set(re.findall(r"^import '([\w.]+)'", done.stderr, re.MULTILINE))


def by_engram(project, *arguments, stdin=""):
    return imported(project, MAIN, *arguments, stdin=stdin)


def allowed(project, *lists):
    """A name with a dot in front is Engram's, and `.a.{b,c}` is two of them."""
    own, others = {"engram"}, []
    for word in " ".join(lists).split():
        if not word.startswith("."):
            others.append(word)
            continue
        package, _, modules = word.removesuffix("}").partition(".{")
        own.add(f"engram{package}")
        own.update(f"engram{package}.{module}" for module in modules.split(","))
    return own | imported(project, f"import {', '.join(others)}")


def test_a_hook_that_a_server_answers_imports_next_to_nothing(project, patient):
    waits = " = ".join(f"client.{name}" for name in SHORT_WAITS["engram.hooks.client"])
    code = f"from engram.hooks import client; {waits} = {LONG_SECONDS}; {MAIN}"
    listed = allowed(project, WARM)
    with Server(project.path) as server:
        before = server.warmed().hooks_answered()
        for event in EVENTS:
            found = imported(project, code, *HOOK[1:], stdin=payload(event))
            assert found - listed == set(), event
        assert server.hooks_answered() - before == len(EVENTS)


@pytest.mark.parametrize("event", EVENTS)
def test_a_cold_agent_hook_imports_only_what_is_listed(project, event):
    found = by_engram(project, *HOOK[1:], stdin=payload(event))
    assert "engram.hooks.agent" in found
    extra = ONCE_A_CHAT if event == "start" else ""
    assert found - allowed(project, WARM, EVERY_COLD_HOOK, BEFORE_A_REFUSAL, AGENT_HOOK, extra) == set()


def test_a_refusal_imports_nothing_that_serves_memories(project):
    project.save("Use the test runner. | FORBID_COMMAND: ^make test")
    found = by_engram(project, *HOOK[1:], stdin=payload("before a command"))
    assert "pydantic_core" in found
    assert found - allowed(project, WARM, EVERY_COLD_HOOK, BEFORE_A_REFUSAL, "pydantic_core") == set()


def test_the_post_commit_hook_imports_only_what_is_listed(project):
    project.write({"src/new.py": "y = 2\n"})
    project.git("add", "src/new.py")
    project.git("commit", "-m", "Add a file")
    found = by_engram(project, "git-hook", "post-commit")
    assert "engram.app.after_git" in found
    assert "engram.rules.enforced" not in found
    assert found - allowed(project, EVERY_COLD_HOOK, ".app.{after_git} .hooks.{git}") == set()


def test_the_pre_commit_hook_imports_only_what_is_listed(project):
    project.write({"src/new.py": "y = 2\n"})
    project.git("add", "src/new.py")
    found = by_engram(project, "git-hook", "pre-commit")
    assert "engram.rules.lines" in found
    assert found - allowed(project, EVERY_COLD_HOOK, PRE_COMMIT) == set()
