"""Fitting of a `Calibration` to held-out scores. With few rows, the priors decide.

All labels share the fitted parameters. Per-label ones would be noisy for rare labels, and would
not exist for a label that an incremental update adds.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import minimize
lazy from scipy.special import expit, softmax

from .calibration import COVERAGE_WEIGHT, MIN_CONTENT_COVERAGE, Calibration
from .class_balance import compute_typicality_offsets
from .losses import LOGISTIC_SLOPE, Loss
from .settings import Method
from .training_data import TrainingData
from .weights import MAX_COVERAGE_WEIGHT, PrototypeWeights

# The precisions of the Gaussian priors on the log of the slope and on the second parameter.
_SOFTMAX_PRECISIONS = np.array([8.0, 1.0])
_SIGMOID_PRECISIONS = np.array([30.0, 2.0])
_PRIOR_NOISE_LOGIT = -4
_CENTROID_PRIOR_SLOPE = 20.0
_SVM_PRIOR_SLOPES = frozendict({Loss.SQUARED_HINGE: 4.0, Loss.LOGISTIC: LOGISTIC_SLOPE})
# Inferred labels are consistent even where they are wrong, so their scores overstate certainty:
# until real examples show otherwise, 15% of exclusive labels are taken to be noise.
_INFERRED_NOISE_LOGIT = -1.75
_INFERRED_SOFTMAX_SLOPE_FACTOR = 1.15
_INFERRED_SIGMOID_SLOPE_FACTOR = 0.7
# An SVM with n real examples per label scores new texts lower by a factor of 1 + this / n.
_FEW_SHOT_SLOPE_GAIN = 1.3
# An SVM score above this shows that a text is in scope. Without a ceiling, a dominant label's
# scores near 1 would set the cutoff, and texts that resemble a rare label would fall below it.
_SVM_SCORE_CEILING = 0.5
_SCORE_BIN_COUNT = 2000
_CANDIDATE_LOGITS = np.linspace(-6, 6, 241)
# The prior threshold of 0.5 counts as much as this many positives.
_THRESHOLD_PSEUDOCOUNT = 20


class HeldOutScores(NamedTuple):
    """Examples scored by prototypes that were trained without them.

    rows (np.ndarray): The row of each example.
    scores (np.ndarray): One score per column of `TrainingData.targets`.
    coverage (np.ndarray): The coverage of each example.
    is_learnable (np.ndarray): Whether the other folds had all of the example's labels.
    """

    rows: np.ndarray
    scores: np.ndarray
    coverage: np.ndarray
    is_learnable: np.ndarray


class _ProbabilityParameters(NamedTuple):
    """The values of a `Calibration` that all labels share."""

    slope: float
    noise_rate: float = 0.0
    intercept: float = 0.0
    threshold: float = 0.5


class _ScoreHistogram(NamedTuple):
    """The (example, label) cells, binned by score."""

    scores: np.ndarray
    cell_counts: np.ndarray
    positive_counts: np.ndarray


def fit_calibration(
    data: TrainingData, held_out: HeldOutScores, prototypes: PrototypeWeights
) -> Calibration:
    """Fit probabilities, thresholds and the distribution of typicality.

    data (TrainingData): The examples and settings.
    held_out (HeldOutScores): The scores of some of the examples.
    prototypes (PrototypeWeights): The prototypes trained on all of them.
    RETURNS (Calibration): The fitted parameters.
    """
    label_count = len(data.examples.labels)
    rows, scores, coverage, _ = (values[held_out.is_learnable] for values in held_out)
    targets = data.targets[rows].toarray()
    label_scores = scores[:, :label_count]
    is_centroid = data.settings.method == Method.CENTROID
    score_ceiling = np.inf if is_centroid else _SVM_SCORE_CEILING
    typicality = np.minimum(label_scores.max(axis=1), score_ceiling) + COVERAGE_WEIGHT * coverage
    typicality += compute_typicality_offsets(data)[label_scores.argmax(axis=1)]
    slope, noise_rate, intercept, threshold = _fit_probabilities(data, scores, targets)
    return Calibration(
        multi_label=data.settings.multi_label,
        slope=slope,
        label_noise_rate=noise_rate,
        intercepts=np.full(label_count, intercept, np.float32),
        thresholds=np.full(label_count, threshold, np.float32),
        typicality_scores=np.sort(typicality[data.examples.is_labelled[rows]]),
        score_ceiling=score_ceiling,
        min_content_coverage=MIN_CONTENT_COVERAGE + _estimate_collision_coverage(prototypes),
    )


def compute_log_losses(data: TrainingData, held_out: HeldOutScores) -> np.ndarray:
    """Calibrate held-out scores, and compute the negative log-likelihood of their labels.

    data (TrainingData): The examples and settings.
    held_out (HeldOutScores): The scores of some of the examples.
    RETURNS (np.ndarray): The loss of each example whose labels were learnable.
    """
    rows, scores, _, _ = (values[held_out.is_learnable] for values in held_out)
    targets = data.targets[rows].toarray()
    slope, noise_rate, intercept, _ = _fit_probabilities(data, scores, targets)
    if data.settings.multi_label:
        signs = np.where(targets > 0, 1, -1)
        return np.logaddexp(0, -signs * (slope * scores + intercept)).sum(1, where=targets >= 0)
    probabilities = softmax(slope * scores, axis=1)[np.arange(len(rows)), targets.argmax(axis=1)]
    return -np.log((1 - noise_rate) * probabilities + noise_rate / scores.shape[1])


def _fit_probabilities(
    data: TrainingData, scores: np.ndarray, targets: np.ndarray
) -> _ProbabilityParameters:
    is_centroid = data.settings.method == Method.CENTROID
    slope = _CENTROID_PRIOR_SLOPE if is_centroid else _SVM_PRIOR_SLOPES[data.objective.loss]
    examples = data.examples
    label_count = len(examples.labels)
    has_inferred_labels = examples.is_inferred.any()
    if not data.settings.multi_label:
        if has_inferred_labels:
            slope *= _INFERRED_SOFTMAX_SLOPE_FACTOR
        elif not is_centroid:
            slope *= 1 + _FEW_SHOT_SLOPE_GAIN / max(examples.is_real.sum() / label_count, 1)
        noise_logit = _INFERRED_NOISE_LOGIT if has_inferred_labels else _PRIOR_NOISE_LOGIT
        gold = targets.argmax(axis=1)
        return _ProbabilityParameters(*_fit_softmax(scores, gold, slope, noise_logit))
    if has_inferred_labels:
        slope *= _INFERRED_SIGMOID_SLOPE_FACTOR
    histogram = _build_histogram(scores[:, :label_count], targets[:, :label_count])
    # Unlike SVM scores, cosines to a centroid have no decision boundary at 0.
    slope, intercept = _fit_sigmoid(histogram, slope, -0.4 * slope if is_centroid else 0.0)
    threshold = _fit_threshold(histogram, slope * histogram.scores + intercept)
    return _ProbabilityParameters(slope, intercept=intercept, threshold=threshold)


def _estimate_collision_coverage(prototypes: PrototypeWeights) -> float:
    """Return the coverage that a short unknown text can get from hash collisions.

    This is the mean plus two standard deviations, for a vector with 16 equal non-zeros.
    """
    width = len(prototypes.coordinate_to_row)
    mean = prototypes.coverage_weights.sum() / MAX_COVERAGE_WEIGHT / width
    return float(mean + 2 * np.sqrt(mean * (1 - mean) / 16))


def _fit_softmax(
    scores: np.ndarray, gold: np.ndarray, prior_slope: float, prior_noise_logit: float
) -> tuple[float, float]:
    """Return the maximum a posteriori slope and label noise rate."""
    gaps = scores - scores.max(axis=1, keepdims=True)
    gold_gaps = gaps[np.arange(len(gold)), gold].astype(np.float64)
    uniform = 1 / scores.shape[1]

    def compute_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        slope = prior_slope * np.exp(parameters[0])
        noise_rate = expit(prior_noise_logit + parameters[1])
        odds = np.exp(np.maximum(np.float32(slope) * gaps, -30))
        totals = odds.sum(axis=1, dtype=np.float64)
        gold_probabilities = np.exp(slope * gold_gaps) / totals
        likelihoods = (1 - noise_rate) * gold_probabilities + noise_rate * uniform
        mean_gaps = np.einsum("ij,ij->i", odds, gaps) / totals
        d_slope = (1 - noise_rate) * gold_probabilities * slope * (gold_gaps - mean_gaps)
        d_noise = noise_rate * (1 - noise_rate) * (uniform - gold_probabilities)
        return -np.log(likelihoods).sum(), -(np.stack([d_slope, d_noise]) / likelihoods).sum(1)

    log_factor, noise_logit = _minimize_loss(compute_loss, _SOFTMAX_PRECISIONS)
    return float(prior_slope * np.exp(log_factor)), float(expit(prior_noise_logit + noise_logit))


def _build_histogram(scores: np.ndarray, targets: np.ndarray) -> _ScoreHistogram:
    cell_counts, edges = np.histogram(scores[targets >= 0], _SCORE_BIN_COUNT)
    positive_counts = np.histogram(scores[targets > 0], edges)[0]
    return _ScoreHistogram((edges[:-1] + edges[1:]).astype(float) / 2, cell_counts, positive_counts)


def _fit_sigmoid(
    histogram: _ScoreHistogram, prior_slope: float, prior_intercept: float
) -> tuple[float, float]:
    """Return the maximum a posteriori slope and intercept."""
    scores, cell_counts, positive_counts = histogram

    def compute_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        scaled_scores = prior_slope * np.exp(parameters[0]) * scores
        logits = scaled_scores + prior_intercept + parameters[1]
        errors = cell_counts * expit(logits) - positive_counts
        loss = cell_counts @ np.logaddexp(0, logits) - positive_counts @ logits
        return loss, np.array([errors @ scaled_scores, errors.sum()])

    log_factor, shift = _minimize_loss(compute_loss, _SIGMOID_PRECISIONS)
    return float(prior_slope * np.exp(log_factor)), float(prior_intercept + shift)


def _minimize_loss(
    compute_loss: Callable[[np.ndarray], tuple[float, np.ndarray]], precisions: np.ndarray
) -> np.ndarray:
    """Minimize a loss plus a zero-mean Gaussian prior. The first parameter is a logarithm."""

    def compute_objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = compute_loss(parameters)
        return loss + precisions @ parameters**2 / 2, gradient + precisions * parameters

    return minimize(
        compute_objective,
        np.zeros(2),
        jac=True,
        method="L-BFGS-B",
        bounds=[(-4, 4), (-30, 30)],
        options={"ftol": 1e-7},
    ).x


def _fit_threshold(histogram: _ScoreHistogram, logits: np.ndarray) -> float:
    """Average the thresholds whose micro F1 is within sampling error of the best.

    The exact maximum would jump between distant local optima when one example changes.
    """
    first_bins = logits.searchsorted(_CANDIDATE_LOGITS)
    predicted_counts, true_positives = (
        np.append(counts[::-1].cumsum()[::-1], 0)[first_bins]
        for counts in (histogram.cell_counts, histogram.positive_counts)
    )
    positive_count = histogram.positive_counts.sum()
    f1 = 2 * true_positives / np.maximum(predicted_counts + positive_count, 1)
    standard_error = 0.5 / np.sqrt(positive_count + 1)
    weights = np.exp((f1 - f1.max()) / standard_error)
    logit = np.average(_CANDIDATE_LOGITS, weights=weights)
    return float(expit(logit * positive_count / (positive_count + _THRESHOLD_PSEUDOCOUNT)))
