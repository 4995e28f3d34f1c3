"""Texts that a person could approve, made of pieces that look like structure."""

from hypothesis import strategies as st

from engram.approval.soundness import text_faults
from engram.memory.markdown import find_conflict_marker

PIECES = [
    "\n",
    "\n\n",
    "## ",
    "# ",
    "### Light",
    "## Rule Variants",
    "```",
    "~~~",
    "---",
    "- ",
    " | ",
    "\\",
    "TEXT: ",
    "rule: ",
    "`",
    " ",
    "한글",
    "👩‍💻",
]


TEXTS = (
    st.lists(st.one_of(st.sampled_from(PIECES), st.text(max_size=8)), min_size=1, max_size=12)
    .map(lambda pieces: "".join(pieces).strip())
    .filter(lambda text: text and not text_faults(text) and not find_conflict_marker(text))
)
