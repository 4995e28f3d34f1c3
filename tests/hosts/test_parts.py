"""Each part of a link goes into any file once, and comes out to the byte."""

from contextlib import suppress
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from engram.hosts import jsonc
from engram.hosts.host import HOSTS, find_host
from engram.hosts.installer import plan_of
from engram.hosts.parts import JsonPart, MarkedBlock, Unusable
from engram.text import value_at
from tests.hosts.documents import AWKWARD, VALUES, document

OTHERS = st.lists(st.just({"hooks": [{"type": "command", "command": "lint"}]}), max_size=2)


SETTINGS = st.fixed_dictionaries(
    {},
    optional={
        "version": st.just(1),
        "hooks": st.dictionaries(st.sampled_from(["SessionStart", "BeforeAgent", "preToolUse", "Stop"]), OTHERS),
        "mcpServers": st.dictionaries(st.just("other"), VALUES),
        "permissions": st.fixed_dictionaries({}, optional={"allow": st.lists(AWKWARD, max_size=2)}),
        "instructions": st.lists(AWKWARD, max_size=1),
        "theme": VALUES,
    },
)


def parts_of(host):
    return plan_of(find_host(host), Path("nowhere")).parts


@settings(max_examples=300)
@given(SETTINGS, st.sampled_from(list(HOSTS)[:-1]), st.randoms(use_true_random=True))
def test_every_hosts_entries_go_in_once_and_come_out_to_the_byte(data, host, chance):
    parts = [part for part in parts_of(host) if isinstance(part, JsonPart)]
    path = chance.choice(parts).path
    parts, notes = [part for part in parts if part.path == path], {}
    original = text = document(data, chance)
    for part in parts:
        text = part.added(text, notes)
    for part in parts:
        assert value_at(jsonc.parse(text), *part.keys)
        assert part.added(text, {}) == text
    for part in reversed(parts):
        text = part.removed(text, notes)
    assert text == original


@settings(max_examples=500)
@given(SETTINGS, st.randoms(use_true_random=True))
def test_a_damaged_file_is_refused_or_edited_rightly(data, chance):
    text = document(data, chance)
    at = chance.randrange(len(text))
    text = text[:at] + chance.choice(["", *'{}[],:"/*\\\n\0\xa0']) + text[at + chance.randrange(3) :]
    hooks = parts_of("gemini")[0]
    with suppress(Unusable):
        linked = jsonc.parse(hooks.added(text, {}))
        assert hooks.entries["BeforeAgent"] in linked.pop("hooks")["BeforeAgent"]
        assert linked == {key: value for key, value in jsonc.parse(text.strip() or "{}").items() if key != "hooks"}


@given(st.none() | st.lists(st.sampled_from(["# Notes", "\n", "\r\n", " ", "배포"])).map("".join))
def test_a_markdown_block_comes_out_to_the_byte(text):
    block = MarkedBlock(Path("AGENTS.md"), "Ours.")
    linked = block.added(text, {})
    assert block.added(linked, {}) == linked
    assert block.removed(linked, {}) == text
