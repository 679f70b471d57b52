"""The inputs of the pair classifier: how the features of two texts agree, by family.

Every value is symmetric in the two texts.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from ..vsa.encoding import encode_records
from ..vsa.hash_table import factorize_keys
from ..vsa.ragged import RaggedArray
from ..vsa.records import FeatureRecords, WordVectors
from ..vsa.space import Space

STATISTICS_PER_FAMILY = 5
# Makes the coverage of a text without features 1.
_SMOOTHING = 1e-3


class PairFeatures(NamedTuple):
    """One row per pair."""

    # Shape (pair_count, statistic_count).
    statistics: np.ndarray
    # The keys of the features that both texts have, and the bitwise complement of the keys of
    # those whose total weights in the two texts differ.
    keys: RaggedArray


def compute_agreement(space: Space, records: FeatureRecords, vectors: WordVectors) -> PairFeatures:
    """Compare the rows 2i and 2i + 1 of `records`.

    The statistics are five blocks with one column per family: the cosine of the two hypervectors,
    the shared fraction of the text with the smaller and with the larger total feature weight, and
    the logarithm of 1 plus the unshared weight of each.

    space (Space): The space that defines the families.
    records (FeatureRecords): Unweighted features, one row per text.
    vectors (WordVectors): The word vectors that the records refer to.
    RETURNS (PairFeatures): The statistics and feature keys of each pair.
    """
    item_keys = records.compute_keys()
    columns, first_items = factorize_keys(item_keys)
    keys = item_keys[first_items]
    weights = csr_array(
        (np.abs(records.items["weight"]).astype(float), (records.get_row_indices(), columns)),
        shape=(len(records), len(keys)),
    )
    family_indicators = csr_array(
        (np.ones(len(keys)), (np.arange(len(keys)), records.items["family"][first_items])),
        shape=(len(keys), len(space.families)),
    )
    shared = weights[::2].minimum(weights[1::2])
    unshared = abs(weights[::2] - weights[1::2])
    shared_totals = (shared @ family_indicators).toarray()
    totals = (weights @ family_indicators).toarray()
    sorted_totals = np.sort([totals[::2], totals[1::2]], axis=0)
    statistics = np.hstack(
        [
            _compute_family_cosines(space, records, vectors),
            *((shared_totals + _SMOOTHING) / (sorted_totals + _SMOOTHING)),
            *np.log1p(sorted_totals - shared_totals),
        ]
    )
    pair_keys = hstack([shared, unshared], format="csr")
    return PairFeatures(
        statistics, RaggedArray(np.append(keys, ~keys)[pair_keys.indices], pair_keys.indptr)
    )


def _compute_family_cosines(
    space: Space, records: FeatureRecords, vectors: WordVectors
) -> np.ndarray:
    """Encode each family of each text separately. Returns shape (pair_count, family_count)."""
    family_count = len(space.families)
    pair_count = len(records) // 2
    pair_indices, sides = np.divmod(records.get_row_indices(), 2)
    rows = (sides * pair_count + pair_indices) * family_count + records.items["family"]
    row_lengths = np.bincount(rows, minlength=len(records) * family_count)
    family_records = FeatureRecords(
        records.items.take(np.argsort(rows, kind="stable")), np.append(0, row_lengths.cumsum())
    )
    matrix = encode_records(space, family_records, vectors).to_csr(space.width)
    # With unsorted indices, SciPy's product would take time in the width.
    matrix.sort_indices()
    side_size = pair_count * family_count
    return (matrix[:side_size] * matrix[side_size:]).sum(axis=1).reshape(pair_count, family_count)
