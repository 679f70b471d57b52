import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import LinearSVC

from spacy_hdspace.prototypes import solver, svm
from spacy_hdspace.prototypes.losses import Loss
from spacy_hdspace.prototypes.weights import PrototypeWeights
from spacy_hdspace.vsa.ragged import ENTRY_DTYPE, SparseVectors
from tests.helpers import build_pipeline, compute_max_score_difference, generate_dataset

INTERCEPT_SCALING = Loss.SQUARED_HINGE.intercept_scaling


@given(st.integers(0, 10**6), st.integers(1, 40))
def test_scores_and_coverage_match_numpy(seed, label_count):
    rng = np.random.default_rng(seed)
    rows = [rng.permutation(30)[: rng.integers(0, 30)] for _ in range(5)]
    entries = np.array([(index, rng.normal()) for row in rows for index in row], ENTRY_DTYPE)
    vectors = SparseVectors(entries, np.cumsum([0, *map(len, rows)]))
    is_used = rng.random(30) < 0.7
    table = PrototypeWeights.allocate_zeros(is_used, label_count)
    weights = rng.normal(size=(is_used.sum(), label_count))
    table.weights[1:, :label_count] = weights
    table.intercepts[:] = rng.normal(size=label_count)
    table.coverage_weights[1:] = 255
    scores, coverage = table.score_vectors(vectors)
    dense = vectors.to_dense(30)[:, is_used]
    np.testing.assert_allclose(scores, dense @ weights + table.intercepts, atol=1e-4)
    np.testing.assert_allclose(coverage, (dense**2).sum(axis=1), atol=1e-4)


@given(st.lists(st.integers(-1, 4), min_size=1, max_size=8))
def test_copy_extended_matches_column_indexing(source_columns):
    table = PrototypeWeights.allocate_zeros(np.arange(16) < 3, 5)
    table.weights[1:, :5] = np.arange(1, 16).reshape(3, 5)
    copy = table.copy_extended(np.array([2, 9]), np.array(source_columns))
    expected = np.pad(table.weights[:, :6], [(0, 1), (0, 0)])[:, source_columns]
    np.testing.assert_array_equal(copy.weights[:, : len(source_columns)], expected)


def test_refined_agrees_with_liblinear():
    texts, labels = generate_dataset(400, labels=20)
    weights = np.random.default_rng(0).uniform(0.2, 3, len(texts))
    nlp, clf = build_pipeline(cost=2.0, rarity=False, class_balance=0)
    clf.learn(texts, labels, weights=weights)
    encoder = nlp.get_pipe("hdspace")
    docs = list(nlp.pipe(generate_dataset(40, labels=20, seed=1)[0]))
    reference = LinearSVC(C=2.0, intercept_scaling=INTERCEPT_SCALING, tol=1e-7, max_iter=10_000)
    reference.fit(
        encoder.to_matrix(nlp.pipe(texts), sparse=True),
        labels,
        sample_weight=weights / np.median(weights),
    )
    expected = reference.decision_function(encoder.to_matrix(docs, sparse=True))
    np.testing.assert_allclose(
        [list(clf.scores(doc).values()) for doc in docs], expected, atol=0.005
    )


@pytest.mark.parametrize("words", [8, 30])
def test_scores_are_independent_of_row_order_and_threads(monkeypatch, words):
    monkeypatch.setattr(svm, "MIN_ENTRIES_FOR_THREADS", 0)
    texts, labels = generate_dataset(600, labels=20, words=words)
    forward = build_pipeline(threads=1)
    backward = build_pipeline(threads=3)
    forward[1].learn(texts, labels)
    backward[1].learn(texts[::-1], labels[::-1])
    assert compute_max_score_difference(forward, backward, generate_dataset(50, seed=1)[0]) < 0.01


def test_multi_label_agrees_with_liblinear_and_its_class_weights():
    texts, labels = generate_dataset(200, labels=4)
    lists = [[label, *(["even"] if i % 2 else [])] for i, label in enumerate(labels)]
    nlp, clf = build_pipeline(multi_label=True, cost=3.0, rarity=False, class_balance=0)
    clf.learn(texts, lists)
    docs = list(nlp.pipe(texts))
    matrix = clf.encoder.to_matrix(docs, sparse=True)
    settings = {"intercept_scaling": INTERCEPT_SCALING, "tol": 1e-7, "max_iter": 10_000}
    for label in clf.labels:
        reference = LinearSVC(C=3.0, class_weight={0: 0.3, 1: 1}, dual=False, **settings)
        reference.fit(matrix, [int(label in given) for given in lists])
        actual = [clf.scores(doc)[label] for doc in docs]
        np.testing.assert_allclose(actual, reference.decision_function(matrix), atol=0.01)


@pytest.mark.parametrize("scale", [1 / 400, 1000])
def test_weights_are_relative(scale):
    texts, labels = generate_dataset(400)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(texts))
    original = build_pipeline()
    original[1].learn(texts, labels, weights=weights)
    scaled = build_pipeline()
    scaled[1].learn(texts, labels, weights=weights * scale)
    assert compute_max_score_difference(original, scaled, generate_dataset(50, seed=1)[0]) < 0.01


@pytest.mark.parametrize("suffix", ["", " ."])
def test_heavy_conflicting_duplicates_need_little_extra_work(monkeypatch, suffix):
    visit_counts = []

    def record_visits(*arguments):
        solution = solver.solve_block(*arguments)
        visit_counts[-1] += solution.visit_count
        return solution

    monkeypatch.setattr(svm, "solve_block", record_visits)
    texts, labels = generate_dataset(1000)
    texts += [text + suffix for text in texts[:20]]
    labels += labels[1:21]
    for weight in (1, 1000):
        visit_counts.append(0)
        build_pipeline()[1].learn(texts, labels, weights=[weight] * 20 + [1] * 980 + [weight] * 20)
    assert visit_counts[1] < 15 * visit_counts[0]


@pytest.mark.parametrize(("weights", "expected"), [([1000, 300], "L0"), ([300, 1000], "L1")])
def test_heavier_duplicate_decides_a_label_conflict(weights, expected):
    texts, labels = generate_dataset(200)
    nlp, clf = build_pipeline()
    clf.learn(["a b c"] * 2 + texts, ["L0", "L1", *labels], weights=weights + [1] * 200)
    scores = clf.scores(nlp("a b c"))
    # The weighted least-squares fit of +1 and -1.
    assert scores[expected] == pytest.approx((1000 - 300) / (1000 + 300), abs=0.1)
