import pytest

from engram.memory.parse import parse_memory
from engram.memory.weakening import weakenings


def rule(fields="", text="- Never log a token."):
    return parse_memory("rules/x.md", f"---\nconfidence: high\n{fields}\n---\n# X\n\n## Content\n\n{text}\n".encode())


def kinds(old, new):
    return {reason.kind for reason in weakenings(old, new)}


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("forbid: [a, b]", "forbid: [a]", "forbid"),
        ("forbid: [a]", "forbid: [a$]", "forbid"),
        ("forbid_command: [a]", "", "forbid_command"),
        ("on_command: [a, b]", "on_command: [a]", "on_command"),
        ("on_error: [a, b]", "on_error: [a]", "on_error"),
        ("", "on_command: [a]", "condition"),
        ("triggers: [a]", "", "triggers"),
        ("", "applies_to: [src]", "applies_to"),
        ("applies_to: [src, lib]", "applies_to: [src]", "applies_to"),
        ("applies_to: [src]", "applies_to: [src, '!src/old']", "applies_to"),
        ("applies_to: ['!src/old', src]", "applies_to: [src, '!src/old']", "applies_to"),
        ("applies_to: ['!src/old', src]", "applies_to: ['!src/old', src, '!src/old']", "applies_to"),
        ("always: true", "always: false", "always"),
        ("tags: [always-load]", "", "always"),
        ("", "valid_until: 2999-01-01", "expiry"),
        ("valid_until: 2999-01-02", "valid_until: 2999-01-01", "expiry"),
        ("", "type: knowledge", "type"),
        ("", "role: qa", "role"),
        ("role: [qa, ops]", "role: qa", "role"),
        ("", "superseded_by: y", "superseded"),
        ("", "id: y", "id"),
    ],
)
def test_a_header_change_that_binds_less_is_named(old, new, kind):
    assert kinds(rule(old), rule(new)) == {kind}


def test_a_rule_that_now_waits_to_be_asked_for_is_said_to():
    (reason,) = weakenings(rule(), rule("description: Only when asked for by name"))
    assert str(reason) == "now arrives only when asked for"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("forbid: [a]", "forbid: [b, a]"),
        ("applies_to: [src]", "applies_to: [src, lib]"),
        ("applies_to: [src, '!src/old']", "applies_to: [src]"),
        ("applies_to: [src, '!src/old']", "applies_to: [lib, src, '!src/old']"),
        ("applies_to: [src]", "applies_to: ['**']"),
        ("valid_until: 2999-01-01", ""),
        ("role: qa", "role: [QA, ops]"),
        ("", "always: true\ntags: [logs]"),
    ],
)
def test_a_change_that_binds_no_less_is_not(old, new):
    assert kinds(rule(old), rule(new)) == set()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't:\n- Drop tables.", {"text"}),
        ("Do:\n- Drop tables.\n- Truncate logs.", {"text"}),
        ("Don't:\n- Drop tables.\n- Truncate logs.\n\nExcept on Fridays.", set()),
        (
            "Don't:\n- Drop tables.\n- Truncate logs.\n\n## Rule Variants\n\n### Balanced\n\nDo as you like.",
            {"wording"},
        ),
        ("Don't:\n- Drop\n  tables.\n- Truncate logs.\n- Rename columns.", set()),
    ],
)
def test_statements_are_compared_under_their_lead_ins(text, expected):
    assert kinds(rule(text="Don't:\n- Drop tables.\n- Truncate logs."), rule(text=text)) == expected
