"""Which files git gives to the merge driver."""

import pytest

from engram.stores.scaffold import scaffold_texts
from tests.support import STORE


@pytest.mark.parametrize("name", ["names.md", "NAMES.MD", "names.Md"])
def test_a_memory_goes_to_the_driver_in_any_letter_case(project, name):
    assert project.git("check-attr", "merge", "--", f"{STORE}/rules/{name}").endswith("merge: engram")


def test_an_upgrade_adds_the_endings_in_capitals():
    old = "*.md merge=engram\nengram.config.json merge=engram\n"
    assert scaffold_texts({".gitattributes": old})[".gitattributes"] == old + "*.[mM][dD] merge=engram\n"
