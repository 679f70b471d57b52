"""A classifier's whole state. An update creates a new model, so predictions need no lock."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from ..vsa.ragged import SparseVectors
from ..vsa.space import Space
from .calibration import Calibration
from .estimator import Estimator
from .examples import Examples, FeatureNames
from .name_privacy import select_disclosable_names
from .settings import ClassifierSettings
from .weights import PrototypeWeights, VectorScores


@dataclass(frozen=True)
class Model:
    """An immutable trained classifier.

    settings (ClassifierSettings): The settings that it was trained with.
    space (Space): The space of its vectors.
    labels (tuple[str, ...]): The sorted labels.
    estimator (Estimator): The prototypes.
    calibration (Calibration): The mapping from scores to probabilities.
    typicality_offsets (np.ndarray): What each label adds to the typicality when it is the best.
    examples (Examples | None): The training examples; None in a predict-only model.
    word_role_ids (tuple[int, ...]): The roles of the words in the examples.
    changed_example_count (int): The examples changed since IDF and calibration were fitted.
    has_removed_examples (bool): Whether IDF and calibration still depend on a removed example.
    manual_thresholds (Mapping[str, float]): Thresholds that override the fitted ones.
    """

    settings: ClassifierSettings
    space: Space
    labels: tuple[str, ...]
    estimator: Estimator
    calibration: Calibration
    typicality_offsets: np.ndarray
    examples: Examples | None
    word_role_ids: tuple[int, ...]
    changed_example_count: int = 0
    has_removed_examples: bool = False
    manual_thresholds: Mapping[str, float] = frozendict()

    @property
    def prototypes(self) -> PrototypeWeights:
        """The weights and intercepts that scores are computed from.

        Their columns are the labels, followed by "none" if the model has that prototype.
        """
        return self.estimator.prototypes

    @cached_property
    def label_lookup(self) -> np.ndarray:
        """The labels as an object array, with None at index -1."""
        return np.array([*self.labels, None], object)

    @cached_property
    def thresholds(self) -> np.ndarray:
        """Each label's minimum probability: the manual value, or else the fitted one."""
        fitted = self.calibration.thresholds * self.settings.multi_label
        return np.array(list(map(self.manual_thresholds.get, self.labels, fitted)), np.float32)

    @cached_property
    def feature_names(self) -> FeatureNames:
        """The feature names that may be shown or saved."""
        return select_disclosable_names(self.require_examples(), self.word_role_ids)

    def __getstate__(self) -> dict[str, object]:
        # A pickle holds the same feature names as a saved model, and no cached values.
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        if self.examples is not None:
            state["examples"] = replace(self.examples, feature_names=self.feature_names)
        return state

    def score_vectors(self, vectors: SparseVectors) -> VectorScores:
        """Score unit vectors against every label.

        vectors (SparseVectors): One hypervector per row.
        RETURNS (VectorScores): The scores and coverage of each row.
        """
        scores, coverage = self.prototypes.score_vectors(vectors)
        return VectorScores(scores[:, : len(self.labels)], coverage)

    def require_examples(self) -> Examples:
        """Return the training examples.

        RETURNS (Examples): The examples.
        RAISES (ValueError): If the model is predict-only.
        """
        if self.examples is None:
            raise ValueError(
                "This is a predict-only export, which holds no examples. Load the pipeline that "
                "it was exported from."
            )
        return self.examples
