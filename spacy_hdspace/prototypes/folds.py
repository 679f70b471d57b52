"""The folds of the examples, and their scores when they are held out."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.sparse import csc_array

from .calibration_fit import HeldOutScores
from .estimator import Trainer
from .examples import Examples
from .near_duplicates import find_duplicate_clusters
from .training_data import TrainingData

CALIBRATION_FOLD_COUNT = 5
# Calibration has few parameters, so one fold of a large set is enough to fit them.
_MIN_CALIBRATION_ROWS = 1000
_MAX_CALIBRATION_ROWS = 20_000
_MAX_CALIBRATION_SCORES = 5_000_000


def assign_calibration_folds(data: TrainingData) -> np.ndarray:
    """Assign folds by content, so that changing one example does not move the others.

    data (TrainingData): The examples.
    RETURNS (np.ndarray): The fold of each real example, and -1 for any other.
    """
    folds = np.full(len(data.examples), -1)
    if len(rows := np.flatnonzero(data.examples.is_real)):
        clusters = find_duplicate_clusters(select_rows(data, rows))
        folds[rows] = clusters % np.uint64(CALIBRATION_FOLD_COUNT)
    return folds


def select_rows(data: TrainingData, rows: np.ndarray) -> TrainingData:
    """Restrict training data to some examples.

    data (TrainingData): The examples and settings.
    rows (np.ndarray): Distinct row indices.
    RETURNS (TrainingData): `data` itself, with its cached values, if `rows` changes nothing.
    """
    examples = data.examples.take_rows(rows)
    return data if examples is data.examples else replace(data, examples=examples)


def score_folds(
    data: TrainingData,
    trainer: Trainer,
    create_trainer: Callable[[TrainingData], Trainer],
    folds: np.ndarray,
    *,
    scores_all_rows: bool = False,
) -> HeldOutScores:
    """Hold out one fold after another.

    data (TrainingData): The examples and settings.
    trainer (Trainer): A trainer for `data`.
    create_trainer (Callable[[TrainingData], Trainer]): Creates one for a fold's inferred labels.
    folds (np.ndarray): The fold of each example, or -1 for one that is never held out.
    scores_all_rows (bool): If false, scoring stops when calibration has enough rows.
    RETURNS (HeldOutScores): The scores, ordered by fold.
    """
    min_rows = max_fold_rows = len(folds)
    if not scores_all_rows:
        max_fold_rows = min(_MAX_CALIBRATION_ROWS, _MAX_CALIBRATION_SCORES // data.targets.shape[1])
        min_rows = min(_MIN_CALIBRATION_ROWS, max_fold_rows)
    examples = data.examples
    positive = (data.targets > 0).tocsr()
    no_scores = np.zeros((0, positive.shape[1]), np.float32)
    parts = [HeldOutScores(np.zeros(0, int), no_scores, np.zeros(0, np.float32), np.zeros(0, bool))]
    for fold in np.unique(folds[folds >= 0]).tolist():
        is_training = folds != fold
        rows = np.flatnonzero(~is_training)
        if examples.fold_targets:
            # The final inferred labels would leak the labels of the held-out examples.
            fold_examples, has_fold_labels = _apply_fold_targets(examples, fold)
            trainer = create_trainer(replace(data, examples=fold_examples))
            is_training &= has_fold_labels
        rows = rows[np.argsort(examples.digests[rows], kind="stable")[:max_fold_rows]]
        scores, coverage = trainer.score_held_out(is_training, rows)
        # Inferred examples cannot teach a label that inference had no example of.
        is_missing = positive[is_training & ~examples.is_inferred].count_nonzero(axis=0) == 0
        parts.append(HeldOutScores(rows, scores, coverage, positive[rows] @ is_missing == 0))
        if sum(len(part.rows) for part in parts) >= min_rows:
            break
    return HeldOutScores(*map(np.concatenate, zip(*parts)))


def _apply_fold_targets(examples: Examples, fold: int) -> tuple[Examples, np.ndarray]:
    """Return the examples as inferred without `fold`, and a mask of those to train on."""
    targets = examples.fold_targets[fold]
    is_omitted = examples.is_inferred & (targets.count_nonzero(axis=1) == 0)
    # An omitted example retains its final labels, since it would otherwise be a "none" example.
    targets = csc_array(targets + examples.targets * is_omitted[:, None])
    targets.eliminate_zeros()
    return replace(examples, targets=targets), ~is_omitted
