"""The panel with the real embedding model. These skip where it cannot be fetched."""

import pytest
from playwright.sync_api import expect

from tests.panel.driving import approve_once_shown, open_editor, queue
from tests.serving import test_meaning
from tests.support import memory_file

model_folder = test_meaning.model_folder
with_model = test_meaning.with_model
RETURNS = "Purchases can be sent back within a fortnight."


@pytest.fixture
def served(with_model):
    texts = {
        "dog": "The office dog visits on Fridays.",
        "puppy": "A puppy comes to the office at the end of each week.",
    }
    with_model.commit_memories({f"rules/{name}.md": memory_file(name, text) for name, text in texts.items()})
    with_model.save(RETURNS)
    test_meaning.wait_for_vectors(with_model)
    return with_model


def test_a_paraphrase_is_hinted_at_and_can_replace_its_twin(served, visit):
    queue(served, "rule: A purchase may be returned within a fortnight of delivery.")
    page = visit("review")
    expect(page.locator(".pane")).to_contain_text("Likely duplicate of Purchases can be sent back")
    open_editor(page).get_by_label("Save as").select_option(label=f"In place of “{RETURNS}”")
    expect(page.locator("[data-preview] .removed").first).to_be_visible()
    approve_once_shown(page, "of delivery")
    (file,) = served.store.glob("rules/purchases-*.md")
    assert RETURNS not in file.read_text()


def test_the_graph_links_memories_that_words_alone_would_not(served, panel, visit):
    neighbourhood = visit("graph?id=dog").locator(".graph")
    expect(neighbourhood.locator(".node span")).to_have_text(["dog", "puppy"])
    served.engram("config", "set", "vector.enabled", "false")
    assert "stands alone" in panel.view("graph", id="dog")
