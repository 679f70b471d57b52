"""Training from scratch, and cross-validation."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from .calibration_fit import HeldOutScores, fit_calibration
from .centroid import CentroidTrainer
from .class_balance import compute_typicality_offsets
from .estimator import Trainer
from .folds import CALIBRATION_FOLD_COUNT, assign_calibration_folds, score_folds
from .gain_search import search_gain_factors
from .model import Model
from .settings import Method
from .svm import SvmTrainer
from .training_data import TrainingData

MAX_LABELS = 10_000
# With fewer held-out rows, the default rejection rate has no cutoff.
_MIN_CUTOFF_ROWS = 200


def train_model(data: TrainingData) -> Model:
    """Train prototypes from scratch, and calibrate them on held-out examples.

    data (TrainingData): The examples and settings.
    RETURNS (Model): The trained model.
    RAISES (ValueError): If the labels, vectors or weights would exceed their limit.
    """
    create_trainer = _build_trainer_factory(data)
    trainer = create_trainer(data)
    held_out = score_folds(data, trainer, create_trainer, assign_calibration_folds(data))
    estimator = trainer.fit_estimator()
    calibration = fit_calibration(data, held_out, estimator.prototypes)
    examples = data.examples
    if examples.is_inferred.sum() >= _MIN_CUTOFF_ROWS > len(calibration.typicality_scores):
        # Typicality does not depend on a text's true label, so inferred examples can supply it.
        folds = (examples.digests % np.uint64(CALIBRATION_FOLD_COUNT)).astype(np.int64)
        folds[~examples.is_inferred] = -1
        held_out = score_folds(data, trainer, create_trainer, folds)
        typicality = fit_calibration(data, held_out, estimator.prototypes).typicality_scores
        calibration = replace(calibration, typicality_scores=typicality)
    return Model(
        settings=data.settings,
        space=data.space,
        labels=data.examples.labels,
        estimator=estimator,
        calibration=calibration,
        typicality_offsets=compute_typicality_offsets(data),
        examples=data.examples,
        word_role_ids=data.word_role_ids,
    )


def cross_validate(data: TrainingData, folds: np.ndarray) -> HeldOutScores:
    """Score every example with prototypes trained on the other folds.

    data (TrainingData): The examples and settings.
    folds (np.ndarray): The fold of each example, or -1 for one that is never held out. With
        inferred examples, it must be the result of `assign_calibration_folds`.
    RETURNS (HeldOutScores): The scores, ordered by fold.
    """
    create_trainer = _build_trainer_factory(data)
    return score_folds(data, create_trainer(data), create_trainer, folds, scores_all_rows=True)


def _build_trainer_factory(data: TrainingData) -> Callable[[TrainingData], Trainer]:
    if len(data.examples.labels) > MAX_LABELS:
        raise ValueError(
            f"There are {len(data.examples.labels):,} labels, and the limit is {MAX_LABELS:,}. "
            "Check that the labels are not ids or texts."
        )
    if data.settings.method == Method.CENTROID:
        return CentroidTrainer
    return partial(SvmTrainer.from_data, gain_factors=search_gain_factors(data))
