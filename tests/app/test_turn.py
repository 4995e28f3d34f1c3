"""What an agent is told at the end of its turn."""

import re

import pytest

from engram.app import turns
from engram.app.turns import Turn
from engram.git.repo import Repo
from engram.stores.records import Work
from engram.stores.session import open_session
from tests.support import memory_file

RULE = {"rules/logging.md": memory_file("logging", "Use the logger.", fields="applies_to: '*.py'\nforbid: print\n")}
OLD = "print(0)\n" + "".join(f"line({number})\n" for number in range(9))


@pytest.fixture
def guarded(project):
    project.commit({"a.py": OLD, ".gitignore": "build/\n"})
    project.commit_memories(RULE)
    return project


@pytest.fixture
def with_side_branch(guarded):
    guarded.git("checkout", "-b", "side")
    guarded.commit({"a.py": OLD + "print('theirs')\n"})
    guarded.git("checkout", "main")
    guarded.commit({"other.txt": "1\n"})
    return guarded


def begin(project, session=None):
    with Work("chat") as work:
        started = Turn(session or open_session(project.path), work, "")
        started.note_prompt()
        started.note_tool([])


def complaint(session, chat):
    with Work(chat) as work:
        return Turn(session, work, "").end(may_speak=True)


def end(project, chat="chat"):
    return re.findall(r"(?m)^(\S+:\d+): Use the logger", complaint(open_session(project.path), chat))


def shell(project, script):
    project.run("sh", "-ec", script)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("echo 'print(1)' >> a.py", ["a.py:11"]),
        ("echo 'print(1)' > b.py", ["b.py:1"]),
        ("echo 'print(1)' >> a.py; git commit -an -m One; git commit -n --amend -m Two", ["a.py:11"]),
        ("git checkout -b new; echo 'print(1)' >> a.py; git commit -an -m One; git branch copy", ["a.py:11"]),
        ("echo 'print(1)' >> a.py; git commit -an -m One; git checkout HEAD~1 a.py", []),
        ("git mv a.py b.py", []),
        ("git reset --soft HEAD~2; git commit -n -m Both", []),
        ("mkdir build; echo 'print(1)' | tee build/b.py b.txt", []),
        ("echo 'print(1)  # engram: allow logging' > b.py", []),
    ],
)
def test_lines_added_through_the_shell_are_handed_back(guarded, script, expected):
    begin(guarded)
    shell(guarded, script)
    assert end(guarded) == expected


@pytest.mark.parametrize(
    ("scopes", "expected"),
    [
        (["src/**"], ["src/new.py:1", "src/old.py:1"]),
        (["./src/*.py", "lib/**"], ["lib/src/new.py:1", "src/new.py:1", "src/old.py:1"]),
        (["src/**", "new.py"], ["lib/src/new.py:1", "src/new.py:1", "src/old.py:1"]),
        (["src/"], ["lib/src/new.py:1", "src/new.py:1", "src/old.py:1"]),
        (["{lib,docs}/**"], ["lib/src/new.py:1"]),
    ],
)
def test_no_folder_that_a_rule_applies_to_is_skipped(project, scopes, expected):
    project.commit({"src/old.py": "x = 1\n"})
    for number, scope in enumerate(scopes):
        fields = f"applies_to: ['{scope}']\nforbid: print\n"
        project.commit_memories({f"rules/r{number}.md": memory_file(f"r{number}", "Use the logger.", fields=fields)})
    begin(project)
    project.write(dict.fromkeys(["src/old.py", "src/new.py", "lib/src/new.py"], "print(1)\n"))
    assert sorted(set(end(project))) == expected


def test_they_are_handed_back_once_and_to_their_own_chat(guarded):
    begin(guarded)
    guarded.write({"b.py": "print(1)\n"})
    assert end(guarded, "another") == []
    assert end(guarded) == ["b.py:1"]
    assert end(guarded) == []
    begin(guarded)
    assert end(guarded) == []


@pytest.mark.parametrize(
    "script", ["true", "git add .; git commit -n -m All", "git stash -u; git stash pop", "mv mine.py moved.py"]
)
def test_the_persons_earlier_work_raises_nothing(guarded, script):
    guarded.write({"a.py": OLD + "print('mine')\n", "mine.py": "print('mine too')\n"})
    begin(guarded)
    shell(guarded, script)
    assert end(guarded) == []


def test_a_copy_of_the_persons_line_is_raised_where_it_is_new(guarded):
    guarded.write({"z.py": "print(1)\n"})
    begin(guarded)
    guarded.write({"a.py": OLD + "print(1)\n"})
    assert end(guarded) == ["a.py:11"]


def test_the_persons_earlier_stash_raises_nothing(guarded):
    guarded.write({"a.py": OLD + "print('mine')\n", "mine.py": "print('mine too')\n"})
    guarded.git("stash", "-u")
    begin(guarded)
    guarded.git("stash", "pop")
    assert end(guarded) == []


@pytest.mark.parametrize(
    "script",
    [
        "git checkout side",
        "git pull --no-rebase --no-edit . side",
        "git pull --rebase . side",
        "git merge --no-commit side",
        "git merge --no-commit side; git commit -n -m Merge; git branch -d side",
        "git merge --squash side; git commit -n -m Squash",
        "git cherry-pick side",
        "git checkout side -- a.py",
    ],
)
def test_of_others_work_and_the_agents_only_the_agents_is_raised(with_side_branch, script):
    begin(with_side_branch)
    shell(with_side_branch, f"{script}; echo 'print(1)' >> a.py")
    assert end(with_side_branch) == ["a.py:12"]


def test_a_rule_approved_during_the_turn_blames_no_earlier_line(guarded):
    guarded.write({"b.py": "debug(1)\n"})
    begin(guarded)
    guarded.commit_memories({"rules/debug.md": memory_file("debug", "Use the logger.", fields="forbid: debug\n")})
    assert end(guarded) == []


def test_an_untracked_file_that_was_too_large_to_read_raises_nothing(guarded, monkeypatch):
    monkeypatch.setattr(turns, "_MOST_UNTRACKED_BYTES", 20)
    guarded.write({"big.py": "print(1)\n" * 3})
    begin(guarded)
    guarded.write({"big.py": "print(1)\n", "new.py": "print(2)\n"})
    assert end(guarded) == ["new.py:1"]


def test_a_turn_whose_start_git_cannot_show_is_not_judged(guarded):
    index = (guarded.path / ".git/index").read_bytes()
    guarded.write({".git/index": "damaged", "mine.py": "print(1)\n"})
    begin(guarded)
    guarded.write({".git/index": index})
    assert end(guarded) == []


def test_it_works_without_a_reflog(guarded):
    shell(guarded, "git config core.logAllRefUpdates false; rm -r .git/logs")
    begin(guarded)
    guarded.write({"b.py": "print(1)\n"})
    assert end(guarded) == ["b.py:1"]


def test_a_global_rule_holds_before_the_first_commit(project, tmp_path):
    project.save("Use the logger. | FORBID: print", "--scope", "global")
    new = type(project).create(tmp_path / "new", commit=False)
    begin(new)
    new.commit({"b.py": "print(1)\n"})
    assert end(new) == ["b.py:1"]


def test_noting_the_start_writes_nothing_into_the_repository(guarded):
    guarded.write({"a.py": "print(1)\n", "b.py": "print(2)\n"})
    guarded.engram("list")
    before = {file: file.read_bytes() for file in (guarded.path / ".git").rglob("*") if file.is_file()}
    begin(guarded)
    assert {file: file.read_bytes() for file in (guarded.path / ".git").rglob("*") if file.is_file()} == before


def test_without_a_rule_git_is_not_run(project, monkeypatch):
    project.engram("list")
    session = open_session(project.path)
    calls = []
    monkeypatch.setattr(Repo, "run", lambda *arguments, **options: calls.append(arguments))
    begin(project, session)
    complaint(session, "chat")
    assert calls == []
