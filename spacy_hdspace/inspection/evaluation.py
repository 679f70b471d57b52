"""Evaluation of a classifier, only on rows that it was not trained on."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, TypedDict

import numpy as np

from ..prototypes.calibration import compute_confidence
from ..prototypes.examples import build_target_matrix
from ..prototypes.folds import assign_calibration_folds
from ..prototypes.model import Model
from ..prototypes.near_duplicates import find_duplicate_clusters
from ..prototypes.training_data import TrainingData
from ..vsa.encoding import sum_feature_vectors
from ..vsa.records import FeatureRecords, WordVectors
from .folds import Groups, assign_folds, cross_validate_real_examples, select_real_examples

_CONFIDENCE_LEVELS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_RELIABILITY_BIN_COUNT = 10
_BATCH_SIZE = 1000


class EvaluatedRow(TypedDict, closed=True):
    """One test row. `id` is the example's id, or the index of a new text."""

    id: str | int
    gold: list[str]
    predicted: list[str]
    confidence: float
    correct: bool


@dataclass(frozen=True)
class Evaluation:
    """The result of `Classifier.evaluate`.

    A row is correct if its best label is; if multi-label, if its whole label set is. A row without
    a label is correct if "none" is more probable than any label.

    cross_validated (bool): Whether the rows are training examples scored out of fold.
    left_out (int): The number of test rows that were skipped because the model had learned them.
    accuracy (float): The fraction of correct rows.
    interval (tuple[float, float]): The 95% Wilson interval of the accuracy.
    micro_f1 (float): The F1 score over all label decisions.
    macro_f1 (float): The mean F1 score of the labels.
    calibration_error (float): The expected calibration error over 10 confidence bins.
    per_label (dict): By label: "rows", "right", "precision", "recall" and "f1".
    by_confidence (list[dict]): For each minimum "confidence", the fraction of rows "kept" and
        their "accuracy".
    reliability (list[dict]): For each bin: its "rows", mean "confidence" and "accuracy".
    rows (list[EvaluatedRow]): The result of each test row.
    probabilities (np.ndarray): float32 (len(rows), label_count). Not included in `to_dict`.
    """

    cross_validated: bool
    left_out: int
    accuracy: float
    interval: tuple[float, float]
    micro_f1: float
    macro_f1: float
    calibration_error: float
    per_label: dict[str, dict[str, float]]
    by_confidence: list[dict[str, float]]
    reliability: list[dict[str, float]]
    rows: list[EvaluatedRow]
    probabilities: np.ndarray = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Convert the evaluation to JSON-serializable values.

        RETURNS (dict[str, Any]): A copy of the attributes by name, except `probabilities`.
        """
        return deepcopy(
            {
                "cross_validated": self.cross_validated,
                "left_out": self.left_out,
                "accuracy": self.accuracy,
                "interval": self.interval,
                "micro_f1": self.micro_f1,
                "macro_f1": self.macro_f1,
                "calibration_error": self.calibration_error,
                "per_label": self.per_label,
                "by_confidence": self.by_confidence,
                "reliability": self.reliability,
                "rows": self.rows,
            }
        )

    def __str__(self) -> str:
        title = "Cross-validated accuracy" if self.cross_validated else "Accuracy"
        lower, upper = self.interval
        width = max(map(len, ["label", *self.per_label]))
        lines = [
            f"{title} {self.accuracy:.1%} (95% interval {lower:.1%} to {upper:.1%}) on "
            f"{len(self.rows):,} rows",
            f"Micro F1 {self.micro_f1:.1%}, macro F1 {self.macro_f1:.1%}, calibration error "
            f"{self.calibration_error:.3f}",
        ]
        if self.left_out:
            lines.append(f"Left out {self.left_out:,} rows that the model has learned")
        lines.append(f"\n{'label':<{width}}   rows  right  precision  recall")
        lines += [
            f"{label:<{width}} {metrics['rows']:>6} {metrics['right']:>6} "
            f"{metrics['precision']:>10.1%} {metrics['recall']:>7.1%}"
            for label, metrics in self.per_label.items()
        ]
        lines.append("\nconfidence    kept  accuracy")
        lines += [
            f"{level['confidence']:>9.0%}+ {level['kept']:>7.1%} {level['accuracy']:>9.1%}"
            for level in self.by_confidence
        ]
        return "\n".join(lines)


def evaluate_by_cross_validation(
    model: Model, data: TrainingData, folds: int, groups: Groups | None
) -> Evaluation:
    """Score each real example with prototypes trained on the other folds.

    model (Model): The model whose calibration and thresholds to use.
    data (TrainingData): The model's examples.
    folds (int): The number of folds; CALIBRATION_FOLD_COUNT if there are inferred examples.
    groups (Groups | None): Groups of real examples that must share a fold; None likewise.
    RETURNS (Evaluation): The metrics.
    RAISES (ValueError): If `folds` or `groups` is invalid, or no row can be tested.
    """
    examples = data.examples
    real_data = select_real_examples(data)
    clusters = np.unique(find_duplicate_clusters(real_data), return_inverse=True)[1]
    row_to_fold = assign_folds(real_data, clusters, folds, groups)
    if examples.is_inferred.any():
        # The dependence of inferred labels on the examples is known only for these folds.
        row_to_fold = assign_calibration_folds(real_data)
    held_out = cross_validate_real_examples(data, row_to_fold)
    # With groups, a near-duplicate may be in another fold, where it is a training example.
    fold_counts = np.bincount(np.unique(clusters * folds + row_to_fold) // folds)
    is_testable = fold_counts[clusters] == 1
    left_out = int((~is_testable).sum())
    rows = np.flatnonzero(examples.is_real)[is_testable]
    return _build_evaluation(
        model,
        labels=model.labels,
        ids=[examples.ids[row] for row in rows.tolist()],
        scores=held_out.scores[np.argsort(held_out.rows)[is_testable]],
        targets=examples.targets[rows].toarray(),
        cross_validated=True,
        left_out=left_out,
    )


def evaluate_records(
    model: Model, word_vectors: WordVectors, records: FeatureRecords, gold: Sequence[Sequence[str]]
) -> Evaluation:
    """Score test rows, skipping those that the model has learned.

    model (Model): The model to evaluate.
    word_vectors (WordVectors): The word vectors that the records refer to.
    records (FeatureRecords): The weighted features of the test rows.
    gold (Sequence[Sequence[str]]): The correct labels of each row.
    RETURNS (Evaluation): The metrics.
    RAISES (ValueError): If the model has learned every row.
    """
    examples = model.require_examples()
    is_learned = np.isin(records.compute_digests(), examples.digests[~examples.is_inferred])
    rows = np.flatnonzero(~is_learned)
    gold = [gold[row] for row in rows.tolist()]
    labels = (*model.labels, *sorted({*row_labels for row_labels in gold} - {*model.labels}))
    scores = []
    for batch_rows in np.array_split(rows, len(rows) // _BATCH_SIZE + 1):
        batch = records.take_rows(batch_rows)
        vectors = sum_feature_vectors(model.space, batch, word_vectors).vectors
        scores.append(model.prototypes.score_vectors(vectors).scores)
    return _build_evaluation(
        model,
        labels=labels,
        ids=rows.tolist(),
        scores=np.concatenate(scores),
        targets=build_target_matrix(labels, gold).toarray(),
        cross_validated=False,
        left_out=int(is_learned.sum()),
    )


def _build_evaluation(
    model: Model,
    *,
    labels: Sequence[str],
    ids: Sequence[str | int],
    scores: np.ndarray,
    targets: np.ndarray,
    cross_validated: bool,
    left_out: int,
) -> Evaluation:
    """Compute the metrics. `labels` are the model's, then those that only test rows have."""
    if not ids:
        raise ValueError("The model has learned every one of these rows. Evaluate on other rows.")
    probabilities = model.calibration.compute_probabilities(scores)
    is_selected = model.calibration.select_labels(probabilities, model.thresholds)
    multi_label = model.settings.multi_label
    confidence = compute_confidence(probabilities, is_selected, multi_label=multi_label)
    confidence = confidence.astype(float)
    is_gold = targets > 0
    is_predicted = np.pad(is_selected, [(0, 0), (0, len(labels) - len(model.labels))])
    is_predicted &= targets >= 0
    is_correct = (is_predicted == is_gold).all(axis=1)
    true_positives = (is_predicted & is_gold).sum(axis=0)
    predicted_counts = is_predicted.sum(axis=0)
    gold_counts = is_gold.sum(axis=0)
    f1 = 2 * true_positives / np.maximum(predicted_counts + gold_counts, 1)
    reliability = _compute_reliability(confidence, is_correct)
    return Evaluation(
        cross_validated=cross_validated,
        left_out=left_out,
        accuracy=_compute_mean(is_correct),
        interval=_compute_wilson_interval(_compute_mean(is_correct), len(ids)),
        micro_f1=float(2 * true_positives.sum() / max((predicted_counts + gold_counts).sum(), 1)),
        macro_f1=_compute_mean(f1[predicted_counts + gold_counts > 0]),
        calibration_error=sum(
            bin_["rows"] * abs(bin_["confidence"] - bin_["accuracy"]) / len(ids)
            for bin_ in reliability
        ),
        per_label={
            label: {
                "rows": int(gold_counts[column]),
                "right": int(true_positives[column]),
                "precision": float(true_positives[column] / max(predicted_counts[column], 1)),
                "recall": float(true_positives[column] / max(gold_counts[column], 1)),
                "f1": float(f1[column]),
            }
            for column, label in enumerate(labels)
        },
        by_confidence=[
            {
                "confidence": level,
                "kept": _compute_mean(is_retained),
                "accuracy": _compute_mean(is_correct[is_retained]),
            }
            for level in _CONFIDENCE_LEVELS
            if (is_retained := confidence >= level).any()
        ],
        reliability=reliability,
        rows=[
            {
                "id": id_,
                "gold": list(compress(labels, is_gold[row].tolist())),
                "predicted": list(compress(labels, is_predicted[row].tolist())),
                "confidence": float(confidence[row]),
                "correct": bool(is_correct[row]),
            }
            for row, id_ in enumerate(ids)
        ],
        probabilities=probabilities,
    )


def _compute_reliability(confidence: np.ndarray, is_correct: np.ndarray) -> list[dict[str, float]]:
    bins = np.minimum(confidence * _RELIABILITY_BIN_COUNT, _RELIABILITY_BIN_COUNT - 1).astype(int)
    return [
        {
            "rows": int(mask.sum()),
            "confidence": _compute_mean(confidence[mask]),
            "accuracy": _compute_mean(is_correct[mask]),
        }
        for mask in (bins == index for index in np.unique(bins))
    ]


def _compute_mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else 0.0


def _compute_wilson_interval(accuracy: float, row_count: int) -> tuple[float, float]:
    """scipy.stats has this too, but importing it takes longer than most evaluations."""
    z_squared = 1.96**2 / row_count
    center = (accuracy + z_squared / 2) / (1 + z_squared)
    radius = (z_squared * accuracy * (1 - accuracy) + z_squared**2 / 4) ** 0.5 / (1 + z_squared)
    return max(0.0, center - radius), min(1.0, center + radius)
