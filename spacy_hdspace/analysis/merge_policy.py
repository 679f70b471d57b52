"""The size-tiered merge policy of the search index's segments and the word space's count runs."""

from collections.abc import Sequence


def find_merge_start(sizes: Sequence[int]) -> int:
    """Choose the trailing parts to merge after a new part was appended.

    After the merge, each part is less than half the size of its predecessor. There are thus
    O(log n) parts to read, and each item is copied O(log n) times.

    sizes (Sequence[int]): The size of each part, oldest first. The last part is the new one.
    RETURNS (int): The index of the first part to merge with all later parts.
    """
    start = len(sizes) - 1
    merged_size = sizes[start]
    while start > 0 and sizes[start - 1] <= 2 * merged_size:
        start -= 1
        merged_size += sizes[start]
    return start
