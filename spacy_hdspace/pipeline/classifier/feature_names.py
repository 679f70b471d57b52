"""Selects the features whose names are retained for `strongest_features`."""

import numpy as np

from ...prototypes.examples import FeatureNames
from ...prototypes.name_privacy import MIN_INDEPENDENT_EXAMPLES
from ...vsa.hash_table import factorize_keys
from ..record_reader import TextBatch

_COUNTER_BITS = 23
_MAX_COUNT = 255
_CACHE_SIZE = 2**18
# The minimum count doubles each time this many names have been collected.
_NAME_COUNT_PER_DOUBLING = 100_000


class FeatureNameCollector:
    """Collects the (role, symbol) strings of repeated features, in bounded working memory.

    Occurrences are counted in hashed buckets, so a few single features are also named; saving
    applies exact counts. The minimum count rises with the number of names, because in a large
    data set only frequent features are among a label's strongest.
    """

    def __init__(self, *, has_earlier_examples: bool) -> None:
        """has_earlier_examples (bool): Name every feature, since earlier examples may have it."""
        self.names: FeatureNames = {}
        self._counts = np.zeros(2**_COUNTER_BITS, np.uint8)
        # A direct-mapped cache of named keys. An evicted key is merely named again.
        self._named_keys = np.zeros(_CACHE_SIZE, np.uint64)
        self._initial_count = MIN_INDEPENDENT_EXAMPLES - 1 if has_earlier_examples else 0

    def add_batch(self, batch: TextBatch) -> None:
        """Count the features of a batch, and name those that reach the minimum count."""
        all_keys = batch.records.compute_keys()
        codes, first_indices = factorize_keys(all_keys)
        keys = all_keys[first_indices]
        buckets = keys >> np.uint64(64 - _COUNTER_BITS)
        counts = np.minimum(self._counts[buckets] + np.bincount(codes), _MAX_COUNT)
        self._counts[buckets] = counts
        min_count = min(
            MIN_INDEPENDENT_EXAMPLES << (len(self.names) // _NAME_COUNT_PER_DOUBLING), _MAX_COUNT
        )
        is_frequent = counts + self._initial_count >= min_count
        keys = keys[is_frequent]
        first_indices = first_indices[is_frequent]
        slots = keys % np.uint64(_CACHE_SIZE)
        is_new = self._named_keys[slots] != keys
        self._named_keys[slots] = keys
        self.names.update(zip(keys[is_new].tolist(), batch.get_names(first_indices[is_new])))
