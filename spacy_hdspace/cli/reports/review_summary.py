"""The closing message of `hdspace predict`: how many rows to review, and which ones first."""

import heapq

import numpy as np

from ..dataset.row_parser import ParsedBatch
from .prediction_columns import REVIEW_REASONS, Review

_LISTED_ROW_COUNT = 20


class ReviewSummary:
    """Accumulates the reviews of one table's batches in constant memory."""

    def __init__(self) -> None:
        self._reason_counts = np.zeros(len(REVIEW_REASONS), np.int64)
        # (priority, -row_number), so that earlier rows win ties.
        self._top_rows: list[tuple[float, int]] = []

    @property
    def row_count(self) -> int:
        """The number of predicted rows."""
        return int(self._reason_counts.sum())

    def add_batch(self, parsed: ParsedBatch, review: Review) -> None:
        """Add the rows of one batch."""
        self._reason_counts += np.bincount(review.reasons, minlength=len(REVIEW_REASONS))
        is_full = len(self._top_rows) == _LISTED_ROW_COUNT
        min_priority = self._top_rows[-1][0] if is_full else -1
        offsets = np.flatnonzero((review.reasons > 0) & (review.priorities > min_priority))
        self._top_rows += [
            (float(review.priorities[offset]), -parsed.batch.row_numbers[parsed.indices[offset]])
            for offset in offsets.tolist()
        ]
        self._top_rows = heapq.nlargest(_LISTED_ROW_COUNT, self._top_rows)

    def format_advice(self) -> str:
        """Describe the rows to review. The result is empty if there are none."""
        if not self._top_rows:
            return ""
        counts = sorted(zip(self._reason_counts[1:].tolist(), REVIEW_REASONS[1:]), reverse=True)
        reasons = ", ".join(f"{count:,} {reason}" for count, reason in counts if count)
        rows = ", ".join(str(-row_number) for _, row_number in self._top_rows)
        return f"To review: {reasons}. Start with rows {rows}."
