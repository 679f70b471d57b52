"""Term weights from the statistics of a collection.

An encoder's family weights suit a classifier, which learns what to ignore. A nearest-neighbour
search cannot, so each term that has a seed is multiplied by

    idf ** 0.75 * coverage ** 2 * terms_per_text ** 0.2

`coverage` is the fraction of the family's squared values that lies on terms of two or more texts:
a family whose terms rarely recur adds to the norms and to no dot product. `terms_per_text` is the
family's mean term count: agreement on one of few terms is often accidental. The exponents were
chosen on training rows; see docs/benchmarks/search.md.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.sparse import csc_array

from ...vsa.space import EncodingKind, Space
from .postings import Postings
from .rows import TermRows

IDF_EXPONENT = 0.75
COVERAGE_EXPONENT = 2.0
TERM_COUNT_EXPONENT = 0.2
# Coverage is smoothed towards 1 by this many pseudo-texts. Otherwise, a family with no recurring
# term in a small collection would get the weight 0 and could not be searched.
COVERAGE_PRIOR_TEXT_COUNT = 20


class CollectionWeights:
    """The term weights of a collection that is split over several inverted indexes.

    space (Space): The space that defines the families.
    parts (Sequence[Postings]): The inverted indexes, ideally by descending size.
    live_masks (Sequence[np.ndarray]): For each part, a mask of the rows in the collection.
    """

    def __init__(
        self, space: Space, parts: Sequence[Postings], live_masks: Sequence[np.ndarray]
    ) -> None:
        self._parts = parts
        self._has_seed = space.kinds == EncodingKind.SEED
        self._text_count = sum(int(is_live.sum()) for is_live in live_masks)
        # A table, because there are far fewer distinct document frequencies than terms.
        ratios = (1 + self._text_count) / (1 + np.arange(self._text_count + 1))
        self._idf_by_frequency = (1 + np.log(ratios)) ** IDF_EXPONENT
        self._totals = [part.compute_totals(mask) for part, mask in zip(parts, live_masks)]
        frequencies = self._sum_document_frequencies()
        self._family_factors = self._compute_family_factors(space, frequencies)
        # For each part, the weight of each column.
        self.column_weights = [
            self._compute_weights(part.families, part_frequencies)
            for part, part_frequencies in zip(parts, frequencies)
        ]

    def weight_queries(self, queries: TermRows) -> TermRows:
        """Return queries whose dot product with an unweighted row is the weighted dot product.

        Each weighted query is normalized, including its terms that the collection lacks.
        """
        term_ids = queries.compute_term_ids()
        frequencies = np.zeros(len(term_ids), np.int64)
        for part, totals in zip(self._parts, self._totals):
            columns = part.find_columns(term_ids)
            frequencies[columns >= 0] += totals.row_counts[columns[columns >= 0]]
        weights = self._compute_weights(queries.items["family"], frequencies)
        values = queries.items["value"] * weights
        query_indices = queries.get_row_indices()
        norms = np.sqrt(np.bincount(query_indices, values**2, len(queries)))
        terms = queries.items.copy()
        terms["value"] = values * weights / np.where(norms > 0, norms, 1)[query_indices]
        return TermRows(terms, queries.offsets)

    def _sum_document_frequencies(self) -> list[np.ndarray]:
        """For each part, count the rows of all parts that contain each of its columns."""
        frequencies = [totals.row_counts.copy() for totals in self._totals]
        for first, second in combinations(range(len(self._parts)), 2):
            columns = self._parts[first].find_columns(self._parts[second].term_ids)
            is_shared = columns >= 0
            frequencies[first][columns[is_shared]] += self._totals[second].row_counts[is_shared]
            frequencies[second][is_shared] += self._totals[first].row_counts[columns[is_shared]]
        return frequencies

    def _compute_family_factors(self, space: Space, frequencies: list[np.ndarray]) -> np.ndarray:
        sums = np.zeros((4, len(space.families)))
        for part, totals, part_frequencies in zip(self._parts, self._totals, frequencies):
            addends = (
                totals.row_counts,
                totals.squared_sums,
                totals.squared_sums * (part_frequencies > 1),
                totals.squared_sums * self._get_idf(part_frequencies) ** 2,
            )
            sums += [np.bincount(part.families, addend, len(space.families)) for addend in addends]
        term_counts, masses, recurring_masses, idf_masses = sums

        # A family that no text has gets neutral statistics.
        is_used = masses > 0
        coverage = np.divide(recurring_masses, masses, out=np.ones_like(masses), where=is_used)
        prior_count = COVERAGE_PRIOR_TEXT_COUNT
        coverage = (self._text_count * coverage + prior_count) / (self._text_count + prior_count)
        # In a text that has the family, its squared values sum to its squared weight.
        terms_per_text = np.divide(
            space.weights**2 * term_counts, masses, out=np.ones_like(masses), where=is_used
        )
        factors = coverage**COVERAGE_EXPONENT * terms_per_text**TERM_COUNT_EXPONENT
        # The seed families keep their total mass, and thus their share against embeddings.
        weighted_mass = (factors**2 * idf_masses)[self._has_seed].sum()
        if weighted_mass > 0:
            factors *= np.sqrt(masses[self._has_seed].sum() / weighted_mass)
        return factors

    def _get_idf(self, frequencies: np.ndarray) -> np.ndarray:
        return self._idf_by_frequency.take(frequencies, mode="clip")

    def _compute_weights(self, families: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
        # An embedding fills its coordinates in every text, so their frequencies mean nothing.
        weights = self._family_factors[families] * self._get_idf(frequencies)
        return np.where(self._has_seed[families], weights, 1.0)


def compute_unit_rows(space: Space, postings: Postings) -> csc_array:
    """Return the rows of `postings`, weighted by their own statistics and normalized."""
    weights = CollectionWeights(space, [postings], [np.ones(postings.matrix.shape[0], bool)])
    return postings.to_unit_rows(weights.column_weights[0])
