import pytest

from engram.cli.catalog import respell


@pytest.mark.parametrize(
    ("said", "meant"),
    [
        ("ss -a last 50 sessions", "ss -a --query-level=50"),
        ("save-session last 1 session accept all", "save-session --query-level=1 --accept-all"),
        ("restructure workspace memory accept all", "metacognize --workspace --accept-all"),
        ("Restructure ALL memory", "metacognize --all"),
        ("resolve conflicts and metacognize", "resolve-conflicts --metacognize"),
        ("ss --file notes.md accept all", "ss --file notes.md --accept-all"),
    ],
)
def test_a_phrase_becomes_its_options(said, meant):
    assert respell(said.split()) == meant.split()


@pytest.mark.parametrize("said", ["ss keep the last 50 sessions", "save rule accept all", "ss --file accept all"])
def test_text_stays_text(said):
    assert respell(said.split()) == said.split()
