"""Convolution, pooling and activation layers, against NumPy and finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from thinc.api import Ragged, fix_random_seed, with_array

from spacy_hdspace.layers.activations import build_relu, build_tanh
from spacy_hdspace.layers.convolution import build_folding, build_wide_convolution
from spacy_hdspace.layers.pooling import build_flatten, build_k_max_pooling
from tests.layers.gradients import estimate_gradient

LENGTHS = [4, 0, 1, 9, 0]


def create_ragged(data, lengths):
    return Ragged(np.asarray(data, dtype="float64"), np.array(lengths, dtype="int32"))


def create_sentences(lengths=LENGTHS, width=6):
    """Create distinct non-zero values, at which ReLU and pooling are differentiable."""
    size = sum(lengths) * width
    values = (np.random.default_rng(0).permutation(size) - size // 2 + 0.5) / 20
    return create_ragged(values.reshape(-1, width), lengths)


def split_sentences(X):
    return np.split(X.data, X.lengths.cumsum()[:-1])


def initialize_randomly(layer, X):
    """Set random parameters in double precision, which finite differences need."""
    fix_random_seed(0)
    layer.initialize(X=X)
    for name in layer.param_names:
        layer.set_param(name, np.random.normal(size=layer.get_param(name).shape))
    return layer


@pytest.mark.parametrize(
    ("layer", "lengths"),
    [
        pytest.param(build_wide_convolution(3, 1, 4), LENGTHS, id="convolution"),
        pytest.param(build_wide_convolution(2, 2, 4), LENGTHS, id="convolution in two rows"),
        pytest.param(build_wide_convolution(1, 6, 2), LENGTHS, id="convolution of one token"),
        pytest.param(build_folding(), LENGTHS, id="fold"),
        pytest.param(build_k_max_pooling(3), LENGTHS, id="k-max"),
        pytest.param(build_k_max_pooling(2, layers_above=1), LENGTHS, id="dynamic k-max"),
        pytest.param(build_flatten(), [2, 2, 2], id="flatten"),
        pytest.param(with_array(build_relu()), LENGTHS, id="relu"),
        pytest.param(with_array(build_tanh()), LENGTHS, id="tanh"),
    ],
)
def test_gradients_match_finite_differences(layer, lengths):
    def get_values(Y):
        return Y.data if isinstance(Y, Ragged) else Y

    def compute_loss():
        return (get_values(layer.predict(X)) * direction).sum()

    X = create_sentences(lengths)
    Y, backprop = initialize_randomly(layer, X).begin_update(X)
    direction = np.random.normal(size=get_values(Y).shape)
    dX = backprop(Ragged(direction, Y.lengths) if isinstance(Y, Ragged) else direction)
    assert_array_equal(dX.lengths, lengths)
    assert_allclose(dX.data, estimate_gradient(compute_loss, X.data), atol=1e-6)
    for name in layer.param_names:
        expected = estimate_gradient(compute_loss, layer.get_param(name))
        assert_allclose(layer.get_grad(name), expected, atol=1e-6)


@pytest.mark.parametrize("rows", [1, 2, 6])
def test_convolution_equals_numpy_full_convolution_per_row(rows):
    window = 3
    maps = 2
    row_width = 6 // rows
    X = create_sentences()
    layer = initialize_randomly(build_wide_convolution(window, rows, maps), X)
    filters = layer.get_param("W").reshape(rows, window, row_width, maps)
    for sentence, output in zip(split_sentences(X), split_sentences(layer.predict(X)), strict=True):
        expected = np.zeros((len(sentence) + window - 1, rows, maps))
        for row, column, m in np.ndindex(rows, row_width, maps) if len(sentence) else ():
            signal = sentence[:, row * row_width + column]
            expected[:, row, m] += np.convolve(signal, filters[row, ::-1, column, m])
        assert_allclose(output, expected.reshape(-1, rows * maps) + layer.get_param("b"))


def test_fold_sums_pairs_of_rows():
    assert build_folding().predict(create_ragged([[1, 2, 10, 20]], [1])).data.tolist() == [[11, 22]]


def test_pooling_keeps_the_highest_values_in_their_order():
    X = create_ragged([[2, -1], [9, -5], [1, -3], [5, -2], [-7, 4]], [4, 0, 1])
    full, empty, short = split_sentences(build_k_max_pooling(3).predict(X))
    assert full.tolist() == [[2, -1], [9, -3], [5, -2]]
    assert empty.tolist() == [[0, 0], [0, 0], [0, 0]]
    assert short.tolist() == [[-7, 4], [0, 0], [0, 0]]


@pytest.mark.parametrize(
    ("layers_above", "expected"), [(0, [3, 3, 3]), (1, [3, 5, 9]), (2, [3, 6, 12])]
)
def test_pooling_keeps_more_of_a_long_sentence_in_lower_layers(layers_above, expected):
    assert (
        build_k_max_pooling(3, layers_above).predict(create_sentences([2, 9, 18])).lengths.tolist()
        == expected
    )


@pytest.mark.parametrize("error", [-1e-6, 0, 1e-6])
def test_rounding_error_does_not_break_a_tie(error):
    X = create_ragged([[1], [5], [1 + error]], [3])
    assert build_k_max_pooling(2).predict(X).data.tolist() == [[1], [5]]
