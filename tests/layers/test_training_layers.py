"""The sparse embedding's optimizer and the seeded dropout layer, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import random_array

from spacy_hdspace.layers.dense_layers import build_dropout
from spacy_hdspace.layers.sparse_embedding import RowAdagrad, build_embedding


def test_row_adagrad_equals_dense_update():
    rng = np.random.default_rng(0)
    expected = rng.standard_normal((30, 4), np.float32)
    embedding = build_embedding(expected.copy())
    optimizer = RowAdagrad(embedding)
    squared_sums = np.zeros((30, 1))
    for _ in range(3):
        gradient = 0
        for _ in range(2):
            X = random_array((3, 30), density=0.1, format="csr", dtype=np.float32, rng=rng)
            dY = rng.standard_normal((3, 4), np.float32)
            embedding.begin_update(X)[1](dY)
            gradient += X.toarray().T @ dY
        optimizer.update_rows(0.1)
        squared_sums += np.mean(gradient**2, axis=1, keepdims=True)
        expected -= 0.1 * gradient / (np.sqrt(squared_sums) + 1e-8)
    assert_allclose(embedding.get_param("E"), expected, atol=1e-5)


def test_dropout_keeps_mean_and_is_off_in_prediction():
    layer = build_dropout(np.random.default_rng(0))
    layer.attrs["dropout_rate"] = 0.25
    X = np.ones((300, 300), np.float32)
    Y, _ = layer.begin_update(X)
    assert np.mean(Y == 0) == pytest.approx(0.25, abs=0.01)
    assert Y.mean() == pytest.approx(1, abs=0.01)
    assert_allclose(layer.predict(X), X)
