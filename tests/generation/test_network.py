"""The layers of the log-bilinear network, against its formula and finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax

from spacy_hdspace.generation.corpus import Corpus
from spacy_hdspace.generation.network import Network, get_offset_width
from spacy_hdspace.generation.settings import ModelSettings
from spacy_hdspace.generation.softmax import SampledSoftmaxInput, compute_inclusion_probabilities
from spacy_hdspace.generation.sources import HypervectorSource, SentenceModelSource
from spacy_hdspace.generation.vocabulary import Vocabulary
from spacy_hdspace.layers.sparse_embedding import (
    EMBEDDING_NAME,
    pop_gradient,
)
from spacy_hdspace.vsa.ragged import ENTRY_DTYPE, SparseVectors
from spacy_hdspace.vsa.space import Space

WORD_COUNT = 9
TEXTS = [[2, 3, 2, 8, 1], [], [5]]
SOURCES = {
    "none": None,
    "hypervector": HypervectorSource(Space(), np.arange(6)),
    "sentence_model": SentenceModelSource(Vocabulary(tuple("abcd"), frozenset(), frozenset())),
}
SOURCE_INPUTS = SparseVectors(
    np.array([(2, 0.5), (5, -0.3), (1, 0.8), (0, 1), (3, 0.6), (2, -1)], ENTRY_DTYPE),
    np.array([0, 3, 4, 6]),
)


def build_network(nonlinearity=None, history=True, source=None):
    """Build a network with random float64 parameters, which finite differences need."""
    settings = ModelSettings(
        width=4,
        context_size=2,
        history=history,
        nonlinearity=nonlinearity,
        hidden_width=5,
        min_count=1,
    )
    rng = np.random.default_rng(0)
    source_model = source and source.build_model(get_offset_width(settings), rng)
    network = Network.build(settings, WORD_COUNT, source_model, rng)
    for layer in network.list_layers():
        for name in layer.param_names:
            value = layer.get_param(name)
            layer.set_param(name, rng.normal(size=value.shape) / value.shape[-1] ** 0.5)
    return network


def build_corpus(texts=TEXTS, sources=None):
    return Corpus.build([np.array(text, np.int32) for text in texts], sources)


def get_gradient(layer, name):
    if layer.name != EMBEDDING_NAME:
        return layer.get_grad(name).copy()
    gradient = pop_gradient(layer)
    return gradient.inputs.T @ gradient.d_outputs


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    ("nonlinearity", "history"), [(None, False), (None, True), ("tanh", True), ("relu", True)]
)
def test_gradients_equal_finite_differences(nonlinearity, history, source):
    network = build_network(nonlinearity, history, SOURCES[source])
    corpus = build_corpus(sources=SOURCES[source] and SOURCE_INPUTS)
    batch = corpus.get_batch(np.arange(len(corpus.word_ids)))
    inclusion_probabilities = np.linspace(1, 0.2, WORD_COUNT)
    dropouts = [layer for layer in network.list_layers() if "dropout_rate" in layer.attrs]

    def compute_loss():
        for layer in dropouts:
            layer.attrs.update(dropout_rate=0.25, rng=np.random.default_rng(1))
        return network.accumulate_gradients(batch, np.array([0, 2, 4, 7]), inclusion_probabilities)

    compute_loss()
    parameters = [(layer, name) for layer in network.list_layers() for name in layer.param_names]
    gradients = [get_gradient(layer, name) for layer, name in parameters]
    rng = np.random.default_rng(2)
    step = 1e-6
    for (layer, name), gradient in zip(parameters, gradients):
        value = layer.get_param(name)
        for direction in rng.normal(size=(3, *value.shape)):
            layer.set_param(name, value + step * direction)
            loss_above = compute_loss()
            layer.set_param(name, value - step * direction)
            expected = (loss_above - compute_loss()) / (2 * step)
            assert abs(expected) > 1e-6
            assert np.sum(gradient * direction) == pytest.approx(expected, rel=1e-4), layer.name
        layer.set_param(name, value)


@pytest.mark.parametrize("nonlinearity", [None, "tanh"])
@pytest.mark.parametrize("history", [False, True])
def test_scores_follow_log_bilinear_formula(nonlinearity, history):
    network = build_network(nonlinearity, history)
    R = network.softmax.layers[0].get_param("E")
    (linear,) = [layer for layer in network.list_layers() if layer.name == "linear"]
    C = np.split(linear.get_param("W"), 2 + history, axis=1)
    texts = [*TEXTS, np.random.default_rng(0).integers(1, WORD_COUNT, 1100).tolist()]
    expected = np.zeros(len(texts))
    for row, text in enumerate(texts):
        for index, word_id in enumerate([*text, 0]):
            preceding = [0, *text[:index]][::-1]
            p = linear.get_param("b") + sum(C[i] @ R[w] for i, w in enumerate(preceding[:2]))
            if history:
                p = p + C[2] @ (0.3 * R[preceding[:32]].sum(axis=0))
            p = np.tanh(p) if nonlinearity else p
            expected[row] += log_softmax(R @ p + network.softmax.get_param("b"))[word_id]
    assert_allclose(network.score_texts(build_corpus(texts)), expected, rtol=1e-6)


def test_sampled_loss_with_all_negatives_equals_log_perplexity():
    network = build_network("relu", source=SOURCES["hypervector"])
    corpus = build_corpus(sources=SOURCE_INPUTS)
    batch = corpus.get_batch(corpus.shuffle_tokens(np.random.default_rng(0)))
    loss = network.accumulate_gradients(batch, np.arange(WORD_COUNT), np.ones(WORD_COUNT))
    assert loss == pytest.approx(np.log(network.compute_perplexity(corpus)))


def test_expected_sampled_gradient_is_zero_at_true_distribution():
    softmax = build_network().softmax
    probabilities = np.exp(log_softmax(softmax.get_param("b")))
    inclusion_probabilities = np.linspace(0.9, 0.2, WORD_COUNT)
    predictions = np.zeros((1, 4))
    # Six words suffice for the sum over every target and every set of negatives to be quick.
    inclusion_probabilities[6:] = 1
    for flags in np.ndindex((2,) * 6):
        is_negative = np.array([*flags, 1, 1, 1], bool)
        weight = np.where(is_negative, inclusion_probabilities, 1 - inclusion_probabilities).prod()
        for target in range(WORD_COUNT):
            X = SampledSoftmaxInput(
                predictions, np.array([target]), is_negative.nonzero()[0], inclusion_probabilities
            )
            softmax.begin_update(X)[1](weight * probabilities[target])
    assert_allclose(softmax.get_grad("b"), 0, atol=1e-12)


@pytest.mark.parametrize("sample_size", [1, 10, 99, 100, 500])
def test_inclusion_probabilities_sum_to_sample_size(sample_size):
    probabilities = compute_inclusion_probabilities(1e4 / np.arange(1, 101) ** 2, sample_size)
    assert probabilities.sum() == pytest.approx(min(sample_size, 100), rel=1e-5)
    assert 0 < probabilities.min() <= probabilities.max() <= 1


@pytest.mark.parametrize(
    ("source", "source_sizes"),
    [("hypervector", [6 * 256]), ("sentence_model", [6 * 128, 3 * 128 * 256, 256])],
)
def test_stored_parameter_order_is_pinned(source, source_sizes):
    parameters = build_network("relu", source=SOURCES[source]).dump_parameters()
    predictor_sizes = [WORD_COUNT * 4, 5 * 12, 5, 4 * 5, 4]
    expected = [*predictor_sizes, WORD_COUNT, *source_sizes, 9 * 256, 9]
    assert [len(parameters[str(index)]) // 4 for index in range(len(parameters))] == expected
