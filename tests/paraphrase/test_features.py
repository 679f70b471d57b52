"""The pair statistics and the regression, against direct computations."""

from collections import Counter

import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit

from spacy_hdspace.paraphrase import regression
from spacy_hdspace.paraphrase.agreement import PairFeatures, compute_agreement
from spacy_hdspace.paraphrase.node_agreement import Lexicon, NodeComparer
from spacy_hdspace.paraphrase.pair_encoder import PairEncoder
from spacy_hdspace.vsa.ragged import RaggedArray
from spacy_hdspace.vsa.records import NO_WORD_VECTORS

FAMILIES = {
    "words": {"@hdspace_families": "spacy_hdspace.Words.v2"},
    "bigrams": {"@hdspace_families": "spacy_hdspace.WordNgrams.v2"},
}
word_lists = st.lists(st.sampled_from("abcde"), min_size=1, max_size=8)


@pytest.fixture(scope="module")
def encoder():
    return PairEncoder.build(spacy.blank("xx"), {"defaults": False, "families": FAMILIES})


def count_ngrams(words):
    return [Counter(words), Counter(zip(["^", *words], [*words, "$"]))]


def compute_statistics(first, second):
    first_vector, second_vector = (
        np.array([1 + np.log(counts[key]) if counts[key] else 0 for key in first | second])
        for counts in (first, second)
    )
    norms = np.linalg.norm(first_vector) * np.linalg.norm(second_vector)
    shared = (first & second).total()
    totals = np.sort([first.total(), second.total()])
    return [first_vector @ second_vector / norms, *shared / totals, *np.log1p(totals - shared)]


@given(st.lists(st.tuples(word_lists, word_lists), min_size=1, max_size=3))
def test_agreement_equals_counter_arithmetic(encoder, pairs):
    records = encoder.read_records([" ".join(words) for pair in pairs for words in pair])
    statistics, keys = compute_agreement(encoder.space, records, NO_WORD_VECTORS)
    for row, pair in enumerate(pairs):
        counters = list(zip(*map(count_ngrams, pair)))
        expected = np.transpose([compute_statistics(*family) for family in counters]).ravel()
        assert_allclose(statistics[row], expected, atol=2e-3)
        key_count = sum(len(a & b) + len((a - b) | (b - a)) for a, b in counters)
        assert len(set(keys.get_row(row))) == key_count


@pytest.mark.parametrize("cost", [1, 30])
def test_regression_equals_newton_solution(cost):
    rng = np.random.default_rng(0)
    statistics = rng.normal(5, [1, 2, 3], size=(200, 3))
    indicators = rng.random((200, 6)) < 0.4
    targets = 1.0 * (statistics[:, 0] + 2 * indicators[:, 0] + rng.normal(size=200) > 7)
    offsets = np.append(0, indicators.sum(axis=1).cumsum())
    features = PairFeatures(statistics, RaggedArray(indicators.nonzero()[1].astype("u8"), offsets))

    inputs = np.column_stack([np.ones(200), statistics / statistics.std(axis=0), indicators])
    penalties = np.repeat([0, regression.STATISTIC_PENALTY, regression.KEY_PENALTY], [1, 3, 6])
    weights = np.zeros(10)
    for _ in range(20):
        expected = expit(inputs @ weights)
        gradient = cost * (expected - targets) @ inputs + penalties * weights
        hessian = cost * (inputs.T * expected * (1 - expected)) @ inputs + np.diag(penalties)
        weights -= np.linalg.solve(hessian, gradient)

    model = regression.LogisticModel.fit(features, targets, cost)
    assert_allclose(model.predict_probabilities(features), expected, atol=1e-3)


def test_node_distances_detect_word_order_only_above_leaves():
    lexicon = Lexicon(spacy.blank("xx").vocab, NO_WORD_VECTORS)
    words = ["a", "b", "c", "d"]
    identical, reordered = NodeComparer(vector_width=0).compute_statistics(
        [words, words, words, words[::-1]], lexicon
    )
    assert_allclose(identical, 0, atol=1e-5)
    leaf_distance, bigram_distance = reordered[:2]
    assert leaf_distance == pytest.approx(0, abs=1e-5)
    assert bigram_distance > 0.1
