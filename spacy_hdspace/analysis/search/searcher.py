"""Queries against an immutable snapshot of a search index."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...vsa.ragged import SparseVectors
from ...vsa.space import Space
from ..terms.postings import TopRows
from ..terms.rows import TermRows
from ..terms.weighting import CollectionWeights, compute_unit_rows
from .duplicates import find_similar_pairs
from .segments import Id
from .store import SegmentView, merge_views


class Hit(NamedTuple):
    """A search result.

    id (str | int): The id of an indexed text.
    cosine (float): Its cosine to the query.
    """

    id: Id
    cosine: float


class Duplicate(NamedTuple):
    """A pair of similar texts.

    first_id (str | int): The id of the text that was added first.
    second_id (str | int): The id of the other text.
    cosine (float): Their cosine, as `Index.search` computes it.
    """

    first_id: Id
    second_id: Id
    cosine: float


class Searcher:
    """A snapshot that needs no lock. It computes the collection's weights at the first query."""

    def __init__(self, space: Space, views: list[SegmentView], *, weighted: bool) -> None:
        self.views = views
        self.weighted = weighted
        self._space = space

    def match_keys(self, keys: np.ndarray) -> list[np.ndarray]:
        """Return, for each segment, a mask of the live rows that have every term key."""
        return [view.segment.terms.match_keys(keys, view.is_live) for view in self.views]

    def search_vectors(
        self, queries: SparseVectors, masks: list[np.ndarray], k: int
    ) -> list[list[Hit]]:
        """Rank the rows in `masks` by the cosine of their hypervectors to each unit query."""
        query_rows = TermRows.from_vectors(queries)
        results = [
            view.segment.vector_postings.find_top_rows(query_rows, np.ones(len(mask)), mask, k)
            for view, mask in zip(self.views, masks)
        ]
        return self._merge_results(results, len(queries), k)

    def search_terms(self, queries: TermRows, masks: list[np.ndarray], k: int) -> list[list[Hit]]:
        """Rank the rows in `masks` by the cosine of their weighted terms to each query."""
        queries = self._weights.weight_queries(queries)
        results = [
            view.segment.term_postings.find_top_rows(queries, inverse_norms, mask, k)
            for view, inverse_norms, mask in zip(self.views, self._inverse_norms, masks)
        ]
        return self._merge_results(results, len(queries), k)

    def find_duplicates(self, threshold: float) -> list[Duplicate]:
        """Return all pairs of live rows whose cosine reaches `threshold`, best first."""
        segment = merge_views(self.views)
        if self.weighted:
            unit_rows = compute_unit_rows(self._space, segment.term_postings)
        else:
            unit_rows = segment.vector_postings.matrix
        pairs = find_similar_pairs(unit_rows, threshold)
        return [
            Duplicate(segment.ids[first_row], segment.ids[second_row], cosine)
            for first_row, second_row, cosine in zip(*(array.tolist() for array in pairs))
        ]

    @cached_property
    def _weights(self) -> CollectionWeights:
        parts = [view.segment.term_postings for view in self.views]
        return CollectionWeights(self._space, parts, [view.is_live for view in self.views])

    @cached_property
    def _inverse_norms(self) -> list[np.ndarray]:
        return [
            view.segment.term_postings.compute_inverse_norms(column_weights)
            for view, column_weights in zip(self.views, self._weights.column_weights)
        ]

    def _merge_results(self, results: list[TopRows], query_count: int, k: int) -> list[list[Hit]]:
        """Combine the segments' best rows. Of equal cosines, the earlier row comes first."""
        hits_by_query: list[list[Hit]] = [[] for _ in range(query_count)]
        for view, top in zip(self.views, results):
            order = np.lexsort((top.rows, -top.scores))
            rows_by_query = np.take_along_axis(top.rows, order, axis=1).tolist()
            cosines_by_query = np.take_along_axis(top.scores, order, axis=1).clip(-1, 1).tolist()
            for hits, rows, cosines in zip(hits_by_query, rows_by_query, cosines_by_query):
                hits += map(Hit, map(view.segment.ids.__getitem__, rows), cosines)
        return [sorted(hits, key=lambda hit: -hit.cosine)[:k] for hits in hits_by_query]
