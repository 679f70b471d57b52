"""The SVM settings that follow the number of examples."""

import numpy as np
import pytest
from sklearn.svm import LinearSVC

from spacy_hdspace.prototypes.losses import Loss
from tests.helpers import (
    build_pipeline,
    build_vector_pipeline,
    compute_max_score_difference,
    generate_dataset,
)


def compute_scores(nlp, clf, texts):
    return np.array([list(clf.scores(doc).values()) for doc in nlp.pipe(texts)])


@pytest.mark.parametrize(("example_count", "expected_cost"), [(1023, 4.0), (1024, 2.8)])
def test_automatic_cost_equals_documented_cost(example_count, expected_cost):
    texts, labels = generate_dataset(example_count)
    scores = []
    for cost in ("auto", expected_cost):
        nlp, clf = build_pipeline(cost=cost)
        clf.learn(texts, labels)
        scores.append(compute_scores(nlp, clf, texts[:20]))
    np.testing.assert_array_equal(*scores)


@pytest.mark.parametrize("initial_count", [1000, 1025], ids=["across_step", "within_step"])
def test_update_matches_training_from_scratch(initial_count):
    texts, labels = generate_dataset(1060)
    scores = []
    for count in (initial_count, 1040):
        nlp, clf = build_vector_pipeline(texts)
        clf.learn(texts[:count], labels[:count])
        if count < 1040:
            clf.learn(texts[count:1040], labels[count:1040])
        scores.append(compute_scores(nlp, clf, texts[1040:]))
    np.testing.assert_allclose(*scores, atol=0.01)


@pytest.mark.parametrize(("rarity", "is_plain_svm"), [(False, True), ("auto", False)])
def test_rarity_false_disables_family_gains(rarity, is_plain_svm):
    texts, labels = generate_dataset(200)
    nlp, clf = build_vector_pipeline(texts, cost=1, rarity=rarity, class_balance=0)
    clf.learn(texts[:160], labels[:160])
    matrix = nlp.get_pipe("hdspace").to_matrix(nlp.pipe(texts), sparse=True)
    reference = LinearSVC(
        intercept_scaling=Loss.SQUARED_HINGE.intercept_scaling, tol=1e-7, max_iter=10_000
    )
    expected = reference.fit(matrix[:160], labels[:160]).decision_function(matrix[160:])
    assert np.allclose(compute_scores(nlp, clf, texts[160:]), expected, atol=0.01) == is_plain_svm


@pytest.mark.parametrize("cost", ["automatic", 0, True])
def test_invalid_cost_is_rejected(cost):
    with pytest.raises(ValueError, match="cost"):
        build_pipeline(cost=cost)


def test_third_label_restores_the_full_cost():
    texts, labels = generate_dataset(4200, labels=2)
    texts.append("an unrelated text")
    labels.append("other")
    live = build_pipeline()
    expected = build_pipeline(cost=0.7)
    for _, clf in (live, expected):
        clf.learn(texts[:-1], labels[:-1])
    assert compute_max_score_difference(live, expected, texts[:20]) == 0
    live[1].learn(texts[-1:], labels[-1:])
    expected = build_pipeline(cost=1.4)
    expected[1].learn(texts, labels)
    assert compute_max_score_difference(live, expected, texts[:20]) < 0.01
