"""The tuning scores and their standard errors against scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy.stats import bootstrap, sem
from sklearn.metrics import accuracy_score, brier_score_loss, f1_score

from spacy_hdspace.tuning.scores import compute_gain, compute_scores

ROW_COUNT = 300


def score_predictions(is_selected, is_gold, *, multi_label, weights=None, units=None):
    return compute_scores(
        is_selected.astype(float),
        is_selected,
        is_gold,
        weights=np.ones(len(is_gold)) if weights is None else weights,
        units=np.arange(len(is_gold)) if units is None else units,
        multi_label=multi_label,
    )


def test_weighted_accuracy_and_brier_score_equal_scikit_learn():
    rng = np.random.default_rng(0)
    gold = rng.integers(3, size=ROW_COUNT)
    probabilities = rng.dirichlet(np.ones(3), ROW_COUNT)
    predicted = probabilities.argmax(axis=1)
    weights = rng.uniform(0.1, 5, ROW_COUNT)
    one_hot = np.eye(3, dtype=bool)
    scores = compute_scores(
        probabilities,
        one_hot[predicted],
        one_hot[gold],
        weights=weights,
        units=np.arange(ROW_COUNT) // 7,
        multi_label=False,
    )
    expected_brier_score = brier_score_loss(gold, probabilities, sample_weight=weights)
    assert scores.metric.value == pytest.approx(
        accuracy_score(gold, predicted, sample_weight=weights)
    )
    assert scores.objective.value == pytest.approx(-expected_brier_score)


@pytest.mark.parametrize("copy_count", [1, 5])
def test_accuracy_error_equals_paired_error_and_ignores_copies(copy_count):
    gold, first, second = np.random.default_rng(0).integers(2, size=(3, ROW_COUNT))
    units = np.arange(ROW_COUNT).repeat(copy_count)
    one_hot = np.eye(2, dtype=bool)
    scores = [
        score_predictions(
            one_hot[labels[units]], one_hot[gold[units]], multi_label=False, units=units
        )
        for labels in (first, second)
    ]
    differences = (first == gold).astype(float) - (second == gold)
    gain = compute_gain(scores[0].metric, scores[1].metric)
    assert gain == pytest.approx((differences.mean(), sem(differences)))


def test_micro_f1_error_matches_bootstrap():
    rng = np.random.default_rng(0)
    gold = rng.random((ROW_COUNT, 6)) < 0.3
    first, second = (gold ^ (rng.random(gold.shape) < rate) for rate in (0.1, 0.2))

    def compute_difference(rows):
        scores = [
            2 * (labels[rows] & gold[rows]).sum() / (labels[rows].sum() + gold[rows].sum())
            for labels in (first, second)
        ]
        return scores[0] - scores[1]

    metrics = [score_predictions(x, gold, multi_label=True).metric for x in (first, second)]
    expected = bootstrap([np.arange(ROW_COUNT)], compute_difference, n_resamples=1000, rng=rng)
    assert metrics[0].value == pytest.approx(f1_score(gold, first, average="micro"))
    assert compute_gain(*metrics).standard_error == pytest.approx(expected.standard_error, rel=0.1)
