import math
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from spacy_hdspace.analysis.merge_policy import find_merge_start


@given(st.lists(st.integers(1, 1000), min_size=1, max_size=200))
def test_parts_shrink_geometrically_at_logarithmic_copy_cost(added_sizes):
    sizes = []
    copied_count = 0
    for added_size in added_sizes:
        sizes.append(added_size)
        start = find_merge_start(sizes)
        sizes[start:] = [sum(sizes[start:])]
        copied_count += sizes[-1]
        assert all(older > 2 * newer for older, newer in pairwise(sizes))
    total_size = sum(added_sizes)
    assert copied_count <= total_size * (1 + math.log(total_size, 1.5))


def test_small_part_is_not_merged_into_large_part():
    assert find_merge_start([1000, 100, 1]) == 2
