"""The mutable state of a search index: a list of segments, and which of their rows are live."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from ..merge_policy import find_merge_start
from .segments import Id, IndexSegment


class SegmentView(NamedTuple):
    """A segment, and a mask of its rows that had not been removed when the view was taken."""

    segment: IndexSegment
    is_live: np.ndarray


def merge_views(views: Sequence[SegmentView]) -> IndexSegment:
    """Return the live rows of the views as one segment."""
    return IndexSegment.concatenate([view.segment.filter_rows(view.is_live) for view in views])


class SegmentStore:
    """Appends segments and removes rows in amortized logarithmic time. It is not thread-safe.

    A removed row is only marked. It is dropped when its segment is next merged.
    """

    def __init__(self) -> None:
        self._segments: list[IndexSegment] = []
        # Rows are numbered consecutively across all segments.
        self._rows_by_id: dict[Id, int] = {}
        self._live_flags = bytearray()

    def __len__(self) -> int:
        return len(self._rows_by_id)

    def __contains__(self, id_: object) -> bool:
        return id_ in self._rows_by_id

    def append_segment(self, segment: IndexSegment) -> None:
        """Add rows, replacing those that have the same ids."""
        self.remove_rows(segment.ids)
        self._segments.append(segment)
        self._live_flags += b"\1" * len(segment)
        self._merge_segments(find_merge_start([len(segment) for segment in self._segments]))

    def remove_rows(self, ids: Iterable[Id]) -> None:
        """Remove the rows with these ids. Unknown ids are ignored."""
        for id_ in ids:
            if id_ in self._rows_by_id:
                self._live_flags[self._rows_by_id.pop(id_)] = 0
        if len(self._live_flags) > 2 * len(self._rows_by_id):
            self._merge_segments(0)

    def get_views(self, start: int = 0) -> list[SegmentView]:
        """Return views of the segments from `start` on, which later edits do not affect."""
        row_ranges = list(pairwise(accumulate(map(len, self._segments), initial=0)))
        return [
            SegmentView(segment, np.frombuffer(self._live_flags[first_row:end_row], bool))
            for segment, (first_row, end_row) in zip(self._segments[start:], row_ranges[start:])
        ]

    def _merge_segments(self, start: int) -> None:
        """Replace the segments from `start` on with one that holds their live rows."""
        merged = merge_views(self.get_views(start))
        first_row = sum(map(len, self._segments[:start]))
        self._segments[start:] = [merged]
        self._live_flags[first_row:] = b"\1" * len(merged)
        self._rows_by_id.update(zip(merged.ids, range(first_row, len(self._live_flags))))
