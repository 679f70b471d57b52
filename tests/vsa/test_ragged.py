"""Ragged arrays and key factorization, against Python lists and dicts."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from spacy_hdspace.vsa.hash_table import factorize_keys
from spacy_hdspace.vsa.ragged import ENTRY_DTYPE, RaggedArray, SparseVectors

nested_lists = st.lists(st.lists(st.integers(-9, 9), max_size=4), min_size=1, max_size=6)


def to_ragged(rows):
    return RaggedArray.concatenate(
        [RaggedArray.from_single_row(np.array(row, np.int32)) for row in rows]
    )


def to_lists(array):
    return [array.get_row(row).tolist() for row in range(len(array))]


@given(nested_lists, st.data())
def test_row_operations_match_list_operations(rows, data):
    array = to_ragged(rows)
    indices = data.draw(st.lists(st.integers(0, len(rows) - 1)))
    assert to_lists(array) == rows
    assert to_lists(array.take_rows(np.array(indices, np.int64))) == [rows[i] for i in indices]
    assert to_lists(array.slice_from(1)) == rows[1:]
    positive_rows = [[value for value in row if value > 0] for row in rows]
    assert to_lists(array.filter_items(array.items > 0)) == positive_rows


def test_sparse_vectors_convert_to_dense_and_csr():
    entries = np.array([(3, 1.0), (0, -2.0), (1, 0.5)], ENTRY_DTYPE)
    vectors = SparseVectors(entries, np.array([0, 2, 2, 3]))
    expected = [[-2, 0, 0, 1], [0, 0, 0, 0], [0, 0.5, 0, 0]]
    assert_array_equal(vectors.to_dense(4), expected)
    assert_array_equal(vectors.to_csr(4).toarray(), expected)
    assert vectors.to_csr(4).indices.dtype == np.int32


def test_factorize_keys_matches_dict_across_table_growth():
    rng = np.random.default_rng(0)
    keys = rng.choice(rng.integers(0, 2**64, 5000, np.uint64), 20_000)
    expected_codes = {key: code for code, key in enumerate(dict.fromkeys(keys.tolist()))}
    result = factorize_keys(keys)
    assert result.codes.tolist() == [expected_codes[key] for key in keys.tolist()]
    assert_array_equal(result.first_indices, np.sort(np.unique(keys, return_index=True)[1]))
