"""Which lines a tool call adds, in each shape that hosts send."""

import re

import pytest

from engram.hosts.edits import edits_of
from tests.hooks.calling import OLD_FILE, RULE, add_memories, refusal


@pytest.fixture
def project(repository):
    return add_memories(repository)


def patch(body):
    return {"command": f"*** Begin Patch\n{body}\n*** End Patch\n"}


EDITS = [
    ({"old_string": "x = 1", "new_string": "x = 1\nprint(x)"}, ["src/app.py:3"]),
    ({"old_string": "show", "new_string": "print"}, ["src/app.py:3"]),  # only the whole line shows it
    ({"oldString": "x = 1", "newString": "print('old')"}, ["src/app.py:2"]),
    (
        {"edits": [{"old_string": "x = 1", "new_string": "y"}, {"old_string": "y", "new_string": "print()"}]},
        ["src/app.py:2"],
    ),
    ({"content": f"print(0)\r\n{OLD_FILE}"}, ["src/app.py:1"]),
    (patch("*** Update File: src/app.py\n@@\n x = 1\n-show(2)\n+print(2)"), ["src/app.py:3"]),
    (patch("*** Add File: a.txt\n+print(1)\n*** Add File: b.py\n+\n+print(1)"), ["b.py:2"]),
    (patch("*** Update File: src/app.py\n*** Move to: lib.py\n@@\n print('old')\n-x = 1\n+x = 2"), []),
    (patch("*** Update File: src/app.py\n@@\n-('old')\n+('new')"), []),  # not the end of line 1
    (patch("*** Delete File: src/app.py"), []),
    ({"old_string": "print('old')\nx = 1", "new_string": "x = 2\nprint('old')"}, []),
    ({"old_string": "print('old')\n  x = 1", "new_string": "print('old')\nx = 2"}, []),
    ({"content": f"{OLD_FILE}y = 2\n"}, []),
    ({"content": "print(1)  # engram: allow logging\n"}, []),
    ({"content": "\0print(1)"}, []),
    ({"new_source": "print(1)"}, []),
    ({"file_path": "../outside.py", "content": "print(1)"}, []),
]


@pytest.mark.parametrize("saved_as", ["{}", "\ufeff{}"], ids=["plain", "bom-crlf"])
def test_only_added_lines_are_refused(project, saved_as):
    project.write({"src/app.py": saved_as.format(OLD_FILE.replace("\n", "\r\n") if len(saved_as) > 2 else OLD_FILE)})
    reasons = [refusal(project, **{"file_path": "src/app.py"} | edit) for edit, _ in EDITS]
    assert [re.findall(rf"(?m)^(\S+): {RULE}", reason) for reason in reasons] == [places for _, places in EDITS]


@pytest.mark.parametrize(
    ("arguments", "written"),
    [
        ({"file_path": "a", "content": "one\r\ntwo\r\n"}, "one\ntwo"),
        ({"file_path": "a", "content": ""}, ""),
        ({"file_path": "a", "content": "*** Begin Patch"}, "*** Begin Patch"),
        ({"file_path": "a", "old_string": "kept\nold", "new_string": "kept\nnew"}, "new"),
        ({"notebook_path": "a", "new_source": "cell"}, "cell"),
        ({"filePath": "a", "code": "inserted"}, "inserted"),
        (patch("*** Update File: a\n@@\n kept\n-old\n+new\n@@\n+more"), "new\nmore"),
        (patch("*** Delete File: a"), ""),
    ],
)
def test_an_edit_gives_the_text_that_it_writes(arguments, written):
    (edit,) = edits_of(arguments)
    assert (edit.path, edit.changes_a_file, edit.written) == ("a", True, written)
