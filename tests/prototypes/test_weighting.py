"""The weighting of coordinates: searched gains, text length and naive Bayes ratios."""

import random

import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csc_array

from spacy_hdspace.prototypes import family_gains, training
from spacy_hdspace.prototypes.label_weighting import compute_label_factors
from spacy_hdspace.vsa.ragged import ENTRY_DTYPE, SparseVectors
from tests.helpers import (
    build_pipeline,
    build_vector_pipeline,
    compute_max_score_difference,
    generate_dataset,
)


def compute_accuracy(clf, texts, labels):
    return np.mean(np.array(clf.labels)[clf.predict_probabilities(texts).argmax(axis=1)] == labels)


@pytest.mark.parametrize("multi_label", [False, True])
def test_useless_vectors_are_turned_down(monkeypatch, multi_label):
    texts, labels = generate_dataset(860, labels=12)

    def measure_accuracy(clf):
        clf.learn(texts[:120], [[label] for label in labels[:120]] if multi_label else labels[:120])
        return compute_accuracy(clf, texts[120:], labels[120:])

    expected = measure_accuracy(build_pipeline(multi_label=multi_label)[1])
    actual = measure_accuracy(build_vector_pipeline(texts, multi_label=multi_label)[1])
    monkeypatch.setattr(training, "search_gain_factors", lambda data: {})
    fixed = measure_accuracy(build_vector_pipeline(texts, multi_label=multi_label)[1])
    assert expected - actual < (expected - fixed) / 3
    assert expected - fixed > 0.08


def test_vectors_that_relate_unseen_words_are_retained():
    rng = np.random.default_rng(0)
    nlp = spacy.blank("xx")
    words = ["".join(rng.choice(list("абвгдежзиклмн"), 7)) for _ in range(200)]
    labels = [f"L{index % 4}" for index in range(200)]
    for index, word in enumerate(words):
        nlp.vocab.set_vector(word, np.eye(4, dtype=np.float32)[index % 4])
    _, clf = build_pipeline(nlp)
    clf.learn(words[:60], labels[:60])
    assert compute_accuracy(clf, words[60:], labels[60:]) == 1


def test_searched_gains_are_independent_of_row_order():
    texts, labels = generate_dataset(150, labels=5)
    forward = build_vector_pipeline(texts)
    backward = build_vector_pipeline(texts)
    forward[1].learn(texts[:100], labels[:100])
    backward[1].learn(texts[99::-1], labels[99::-1])
    assert compute_max_score_difference(forward, backward, texts[100:]) < 0.01


@pytest.mark.parametrize(
    "labels",
    [["a"] * 30, list(map(str, range(30))), ["a"] * 29 + ["b"]],
    ids=["one_label", "no_learnable_row", "one_rare_row"],
)
@pytest.mark.parametrize("word_count", [8, 30])
def test_degenerate_labels_are_learned(labels, word_count):
    texts, _ = generate_dataset(30, words=word_count)
    _, clf = build_vector_pipeline(texts)
    clf.learn(texts, labels)
    assert clf.predict_labels(texts) == labels


def test_first_words_of_long_texts_do_not_outweigh_the_rest(monkeypatch):
    rng = random.Random(0)
    vocabulary = ["".join(rng.choices("bcdfglmnprstaeiou", k=6)) for _ in range(1500)]
    labels = ["a", "b"] * 250
    weights = {"a": [1.4] * 750 + [1] * 750, "b": [1] * 750 + [1.4] * 750}
    # Texts start with one of a few formulas, whatever their label.
    openings = [" ".join(rng.choices(vocabulary, k=8)) for _ in range(30)]
    texts = [
        " ".join([rng.choice(openings), *rng.choices(vocabulary, weights[label], k=300)])
        for label in labels
    ]

    def measure_accuracy():
        _, clf = build_pipeline()
        clf.learn(texts[:100], labels[:100])
        return compute_accuracy(clf, texts[100:], labels[100:])

    actual = measure_accuracy()
    monkeypatch.setattr(family_gains, "_LONG_TEXT_WORD_COUNT", 1000)
    assert actual > measure_accuracy() + 0.03


@given(st.integers(0, 10**6), st.integers(2, 5))
def test_label_factors_match_dense_counts(seed, label_count):
    rng = np.random.default_rng(seed)
    is_used = rng.random((25, 12)) < 0.3
    entries = np.array([(column, rng.normal()) for column in is_used.nonzero()[1]], ENTRY_DTYPE)
    matrix = SparseVectors(entries, np.append(0, is_used.sum(axis=1).cumsum()))
    targets = np.eye(label_count, dtype=np.int8)[rng.integers(label_count, size=25)]
    is_training = rng.random(25) < 0.8
    actual = compute_label_factors(matrix, csc_array(targets), is_training, 12)

    inside = is_used[is_training].T.astype(int) @ targets[is_training]
    outside = inside.sum(axis=1, keepdims=True) - inside
    priors = (targets[is_training].sum(axis=0) + 1) / (is_training.sum() + 2)
    log_ratios = np.log(inside / priors + 2) - np.log(outside / (1 - priors) + 2)
    expected = np.sqrt(0.2 + log_ratios.max(axis=1).clip(min=0))
    np.testing.assert_allclose(actual[inside.any(axis=1)], expected[inside.any(axis=1)])


@pytest.mark.parametrize("has_vectors", [False, True])
def test_random_labels_cross_validate_at_chance(has_vectors):
    """Label factors that counted the held-out examples would raise this accuracy."""
    texts, _ = generate_dataset(600, words=30)
    labels = random.Random(0).choices("ab", k=len(texts))
    _, clf = build_vector_pipeline(texts) if has_vectors else build_pipeline()
    clf.learn(texts, labels)
    assert clf.evaluate().accuracy == pytest.approx(0.5, abs=0.06)
