"""The numbers that decide what is served. `python -m benchmarks.fit` fits them, and checks them on sets left out.

A word match's *evidence* is 1 for one mention of a word that a single memory has.
"""

from engram.index.schema import Signs

# Ranking memories for a task.
ENOUGH_BY_WORDS = 1.1
"""The evidence that the best match needs when words alone decide."""
SHARE_BY_WORDS = 0.42
"""The share of the best score that the other matches need."""
MARGIN = 1.5
"""The model stays asleep when the best match stands this far above the eighth."""
WORD_WEIGHT = 0.28
"""With the model, a score is the cosine plus this much of the evidence."""
ENOUGH_WITH_MEANING = 1.34
SHARE_WITH_MEANING = 0.55

# Choosing passages, at the start of a chat and as it goes on.
WEIGHTS = Signs(
    shouts=1.25,
    demands=1.6,
    quotes_code=1.1,
    has_emphatic_lead=0.8,
    is_first=0.95,
    lateness=-0.55,
    bulk=-0.25,
    is_example=0,
)
"""A passage's weight says how binding it looks. The start takes the weightiest."""
START_SHARE = 0.65
"""The share of imported guidance that a chat starts with. Up to there, weight foretells a need as well as words do."""
LABEL_SHARE = 0.5
"""Later, a passage's score is its weight, its evidence, and this much of the evidence for its memory's labels."""
QUOTE_WEIGHT = 1.5
"""The evidence that a passage gains when it alone quotes the command being run."""
ENOUGH_WHEN_FULL = 3.2
"""The score that guidance needs once a chat has been given `FULL_SHARE` of the text that has no condition."""
FULL_SHARE = 0.6
EASING = 20.0
"""Until then it needs less, by this times the share that is left."""
EXTRA_FOR_AN_ACTION = 0.5
EXTRA_FOR_AN_EDIT = 1.0
EXTRA_FOR_A_FOLLOW_UP = 1.0
MOST_FOR_AN_EDIT = 3
ENOUGH_FOR_AN_EDIT = 1.0
"""The evidence that a memory needs from the text that an agent writes."""
SHARE_FOR_AN_EDIT = 0.6
BYTES_FOR_AN_EDIT = 2800
LARGEST_PASTE = 100_000
"""Not fitted. No one would paste more bytes, so a larger store gives a chat no more than one of this size."""
