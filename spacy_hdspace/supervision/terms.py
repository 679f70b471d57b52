"""The term matrix: a non-negative view of feature records, weighted by the whole collection."""

import numpy as np
from scipy.sparse import csr_array

from ..vsa.hash_table import factorize_keys
from ..vsa.records import FeatureRecords
from ..vsa.space import EncodingKind, Space

# Full IDF overweights rare n-grams, and none lets function words dominate.
_IDF_EXPONENT = 0.5
# Naive Bayes has a value per term and label, so only the most frequent terms are retained.
_MAX_TERM_COUNT = 2**18


def build_term_matrix(space: Space, records: FeatureRecords) -> csr_array:
    """Build unit TF-IDF rows from the discrete features of records.

    space (Space): The space of the records.
    records (FeatureRecords): Weighted records.
    RETURNS (csr_array): float32 (row_count, term_count). A feature of only one row counts in
        that row's norm but has no column, since it relates no two rows.
    """
    records = records.filter_items(space.kinds[records.items["family"]] < EncodingKind.WORD_VECTOR)
    columns = factorize_keys(records.compute_keys()).codes
    document_counts = np.bincount(columns)
    idf = (np.log((len(records) + 1) / document_counts) ** _IDF_EXPONENT).astype(np.float32)
    values = np.abs(records.items["weight"]) * idf[columns]
    rows = records.get_row_indices()
    norms = np.sqrt(np.bincount(rows, values**2, len(records))).astype(np.float32)
    values /= np.where(norms > 0, norms, 1)[rows]
    matrix = csr_array((values, columns, records.offsets), (len(records), len(document_counts)))
    term_count = min(int((document_counts > 1).sum()), _MAX_TERM_COUNT)
    return matrix[:, np.sort(np.argsort(-document_counts, kind="stable")[:term_count])]
