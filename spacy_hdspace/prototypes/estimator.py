"""The interfaces that both training methods implement."""

from typing import Protocol

import numpy as np

from .training_data import ExampleDelta, TrainingData
from .weights import PrototypeWeights, VectorScores


class Estimator(Protocol):
    """Immutable trained prototypes, with the state that an incremental update needs."""

    @property
    def prototypes(self) -> PrototypeWeights:
        """The weights and intercepts that scores are computed from."""

    def apply_delta(self, data: TrainingData, delta: ExampleDelta) -> Estimator:
        """Retrain only the labels that a change of examples affects.

        data (TrainingData): The examples after the change.
        delta (ExampleDelta): How they derive from the examples of this estimator.
        RETURNS (Estimator): A new estimator.
        """

    def compute_example_cosines(self, data: TrainingData, query: np.ndarray) -> np.ndarray:
        """Compare a vector with every example.

        data (TrainingData): The examples that this estimator was trained on.
        query (np.ndarray): A dense unit vector.
        RETURNS (np.ndarray): The cosine of each example to `query`.
        """


class Trainer(Protocol):
    """Mutable state that the cross-validation folds and the final fit share."""

    def score_held_out(self, is_training: np.ndarray, rows: np.ndarray) -> VectorScores:
        """Train on some examples and score others.

        is_training (np.ndarray): A boolean mask of the examples to train on.
        rows (np.ndarray): The examples to score, none of which is in `is_training`.
        RETURNS (VectorScores): The scores and coverage of `rows`.
        """

    def fit_estimator(self) -> Estimator:
        """Train on all examples. The trainer must not be used afterwards.

        RETURNS (Estimator): The trained prototypes.
        """
