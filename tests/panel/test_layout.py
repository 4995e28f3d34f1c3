"""Where the boxes of a graph go."""

from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from engram.index.database import Entry
from engram.memory.model import Memory
from engram.panel import graph as layout
from engram.serving.graph import depths


@given(st.sets(st.tuples(st.sampled_from("abcdefghij"), st.sampled_from("abcdefghij")), min_size=1, max_size=16))
def test_boxes_never_overlap_even_in_a_cycle(edges):
    names = sorted({name for edge in edges for name in edge})
    layer_of = depths({name: [need for user, need in sorted(edges) if user == name] for name in names})[0]
    layers = [
        [Entry(None, 0, "", Memory("", name, "rule", name, {}, "")) for name in names if layer_of[name] == depth]
        for depth in range(max(layer_of.values()) + 1)
    ]
    picture = layout.layered(layers, sorted(edges))
    assert len(picture.boxes) == len(names)
    assert len(picture.lines) == len(edges)
    for one, other in combinations(picture.boxes, 2):
        assert abs(one.x - other.x) >= layout.WIDTH or abs(one.y - other.y) >= layout.HEIGHT
