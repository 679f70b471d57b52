"""The logistic loss, which few examples with a sentence model use."""

import numpy as np
import pytest
import spacy
from scipy.optimize import minimize
from scipy.special import expit

from spacy_hdspace.prototypes import size_schedule, updates
from spacy_hdspace.prototypes.losses import Loss
from tests.helpers import build_pipeline, compute_max_score_difference, generate_dataset

pytestmark = pytest.mark.usefixtures("transformer")

TEST_TEXTS = generate_dataset(30, seed=1)[0]


def build_sentence_pipeline():
    return build_pipeline(encoder={"sentence_model": "fake"}, rarity=False, class_balance=0)


def compute_reference_loss(margins):
    """The integral of the derivative that docs/settings.md gives, and that derivative."""
    clipped = margins.clip(-1, 1)
    derivative = expit(-7) - expit(-7 * clipped)
    loss = np.logaddexp(0, -7 * clipped) / 7 + expit(-7) * clipped
    return loss + derivative * (margins - clipped), derivative


def fit_reference_weights(features, signs, costs):
    def compute_objective(weights):
        loss, derivative = compute_reference_loss(signs * (features @ weights))
        gradient = weights + features.T @ (costs * signs * derivative)
        return weights @ weights / 2 + costs @ loss, gradient

    initial = np.zeros(features.shape[1])
    return minimize(compute_objective, initial, jac=True, method="L-BFGS-B", tol=1e-12).x


@pytest.mark.parametrize("seed", range(3))
def test_scores_match_primal_optimum(seed):
    texts, labels = generate_dataset(90, labels=3, seed=seed)
    # Conflicting duplicates reach the linear part of the loss.
    texts += texts[:4]
    labels += labels[1:5]
    weights = np.random.default_rng(seed).uniform(0.3, 3, len(texts))
    nlp, clf = build_sentence_pipeline()
    clf.learn(texts, labels, weights=weights)

    docs = list(nlp.pipe(texts + TEST_TEXTS))
    matrix = clf.encoder.to_matrix(docs, sparse=True)
    features = np.c_[matrix[:, np.unique(matrix.indices)].toarray(), np.full(len(docs), 2)]
    for label in clf.labels:
        signs = np.where(np.array(labels) == label, 1, -1)
        costs = np.where(signs > 0, 6, 2) * weights / np.median(weights)
        expected = features @ fit_reference_weights(features[: len(texts)], signs, costs)
        np.testing.assert_allclose([clf.scores(doc)[label] for doc in docs], expected, atol=0.01)


def fail_retraining(data):
    pytest.fail("The model was retrained.")


def test_update_after_loading_matches_training_from_scratch(monkeypatch, tmp_path):
    texts, labels = generate_dataset(400)
    expected = build_sentence_pipeline()
    expected[1].learn(texts[5:], labels[5:])
    nlp, clf = build_sentence_pipeline()
    ids = clf.learn(texts[:390], labels[:390])
    nlp.to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    clf = nlp.get_pipe("hdspace_textcat")
    monkeypatch.setattr(updates, "train_model", fail_retraining)
    clf.learn(texts[390:], labels[390:])
    clf.forget(ids[:5])
    assert compute_max_score_difference((nlp, clf), expected, TEST_TEXTS) < 0.01


def test_update_solves_every_label_of_a_model_with_another_loss(monkeypatch):
    texts, labels = generate_dataset(400)
    expected = build_sentence_pipeline()
    expected[1].learn(texts, labels)
    actual = build_sentence_pipeline()
    (step, *_) = size_schedule._SIZE_STEPS
    objective = step.sentence_objective._replace(loss=Loss.SQUARED_HINGE)
    with monkeypatch.context() as patch:
        patch.setattr(size_schedule, "_SIZE_STEPS", [step._replace(sentence_objective=objective)])
        actual[1].learn(texts[:-1], labels[:-1])
    assert compute_max_score_difference(actual, expected, TEST_TEXTS) > 0.1
    actual[1].learn(texts[-1:], labels[-1:])
    assert compute_max_score_difference(actual, expected, TEST_TEXTS) < 0.01
