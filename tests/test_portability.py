"""What Windows and macOS do differently, as far as any system can show it."""

import json
import os
import unicodedata
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest

from engram import text
from engram.app.uninstall import uninstall
from engram.hosts.edits import inside
from engram.memory.model import fold
from engram.serving.conditions import paths_in_task
from engram.stores.session import open_session


@pytest.mark.parametrize(
    ("root", "written"),
    [
        (PureWindowsPath(r"C:\Users\A B\shop"), r"C:\Users\A B\shop\src\pay.py"),
        (PureWindowsPath(r"C:\Users\A B\shop"), r"c:\Users\A B\shop\src\pay.py"),
        (PureWindowsPath(r"C:\Users\A B\shop"), "C:/Users/A B/shop/src/pay.py"),
        (PureWindowsPath(r"C:\shop"), r"src\pay.py"),
        (PureWindowsPath(r"C:\shop"), r".\src\pay.py"),
        (PurePosixPath("/Users/a/My Work/shop"), "/Users/a/My Work/shop/src/pay.py"),
    ],
)
def test_a_prompt_names_a_file_as_its_system_writes_it(root, written):
    assert paths_in_task(f"Fix {written} now", root) == ["src/pay.py"]


@pytest.fixture
def blind_to_case(monkeypatch):
    """A file system like that of macOS: a name opens a file whatever its case or its form of accents."""

    def lexists(path):
        return path.parent.is_dir() and fold(path.name) in map(fold, os.listdir(path.parent))

    monkeypatch.setattr(os.path, "lexists", lexists)


def test_an_edit_is_judged_by_the_name_that_the_file_has_on_disk(tmp_path, blind_to_case):
    root = tmp_path / "Café"
    (root / "src").mkdir(parents=True)
    as_typed = tmp_path / unicodedata.normalize("NFD", "café") / "SRC/New.py"
    assert inside(root, str(root), str(as_typed)) == "src/New.py"


def test_where_case_matters_two_spellings_stay_two_folders(tmp_path):
    (tmp_path / "src").mkdir()
    if (tmp_path / "SRC").exists():
        pytest.skip("this file system ignores case")
    assert inside(tmp_path, str(tmp_path), "SRC/a.py") == "SRC/a.py"


def test_a_write_waits_for_a_reader_that_has_the_file_open(tmp_path, monkeypatch):
    refusals = [PermissionError(), PermissionError()]

    def replace(draft, path):
        if refusals:
            raise refusals.pop()
        os.replace(draft, path)

    monkeypatch.setattr(text, "_REPLACE_RETRIES", 100)
    monkeypatch.setattr(Path, "replace", replace)
    text.write_whole(tmp_path / "settings.json", "{}")
    assert (tmp_path / "settings.json").read_text() == "{}"


def test_a_cache_that_is_held_open_does_not_stop_uninstall(project, monkeypatch):
    def refuse(path):
        raise PermissionError

    project.write({".git/engram/chats.sqlite": ""})
    monkeypatch.setattr(Path, "unlink", refuse)
    done = uninstall(open_session(project.path))
    assert done.caches == []
    assert "Close your agents" in done.steps[-1]


def test_a_hook_works_where_cmd_passes_the_rest_of_its_line_as_arguments(project):
    project.save("Never log a card number. | ALWAYS: true")
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "one", "cwd": str(project.path)})
    said = project.engram("agent-hook", "--host", "codex", ";", "exit", "0", stdin=event).stdout
    assert "Never log a card number." in said


def test_memories_survive_a_checkout_with_windows_line_endings_and_code_page(project, tmp_path, monkeypatch):
    rule = project.save("배포는 화요일에 한다.")
    clone = project.clone(tmp_path / "a clone", "--config", "core.autocrlf=true")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    clone.save("Café prices are in €.", kind="knowledge")
    assert clone.loaded("배포") == [rule]
    assert b"\r\n" in (clone.store / f"rules/{rule}.md").read_bytes()
    assert "i/crlf" not in clone.git("ls-files", "--eol")
    assert clone.is_clean()
