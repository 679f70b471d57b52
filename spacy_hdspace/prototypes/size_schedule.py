"""The SVM's objective and family gains as step functions of the number of examples.

They are constant between powers of two, so that an incremental update solves the same problem as
training from scratch. The constants were chosen on dev splits and training folds.
"""

from typing import NamedTuple

import numpy as np

from ..vsa.space import Space
from .losses import Loss
from .settings import ClassifierSettings

# In multi-label data, the absence of a label is weaker evidence than its presence.
_MULTI_LABEL_NEGATIVE_FACTOR = 0.3
# With two labels, each has far more positives than one of many labels has, and a lower C suits it.
_MIN_BINARY_EXAMPLE_COUNT = 2**12
_BINARY_COST_FACTOR = 0.5


class Objective(NamedTuple):
    """A loss, and the SVM parameter C for a label's negative and positive examples."""

    loss: Loss
    negative_cost: float
    positive_cost: float


class SizeStep(NamedTuple):
    """The values for fewer than `example_limit` examples.

    example_limit (float): The exclusive upper bound on the number of examples.
    cost (float): The SVM parameter C, if `cost` is "auto".
    sentence_objective (Objective): What replaces it with a sentence embedding. The logistic loss
        and a low cost for negatives spread a prototype over more examples, which reduces its
        variance. Embeddings of related labels are close together, so C stays high.
    sentence_gain (float): The factor on the sentence embedding. Pretrained features need fewer
        examples than words do.
    vector_gain (float): The factor on the sum of the word vectors.
    character_gain (float): With IDF, the factor on character n-grams, which recur when words do
        not.
    """

    example_limit: float
    cost: float
    sentence_objective: Objective
    sentence_gain: float
    vector_gain: float
    character_gain: float


_SIZE_STEPS = (
    SizeStep(2**10, 4.0, Objective(Loss.LOGISTIC, 2.0, 6.0), 1.8, 1.5, 1.4),
    SizeStep(2**11, 2.8, Objective(Loss.LOGISTIC, 3.0, 6.0), 1.6, 0.75, 1.0),
    SizeStep(2**12, 2.0, Objective(Loss.SQUARED_HINGE, 0.7, 2.8), 1.3, 0.7, 1.0),
    SizeStep(2**13, 1.4, Objective(Loss.SQUARED_HINGE, 1.4, 2.8), 1.0, 0.7, 1.0),
    SizeStep(2**14, 1.0, Objective(Loss.SQUARED_HINGE, 2.8, 2.8), 1.0, 0.65, 1.0),
    SizeStep(2**15, 0.7, Objective(Loss.SQUARED_HINGE, 2.8, 2.8), 1.0, 0.65, 1.0),
    SizeStep(np.inf, 0.5, Objective(Loss.SQUARED_HINGE, 2.8, 2.8), 1.0, 0.65, 1.0),
)


def get_size_step(example_count: int) -> SizeStep:
    """Return the step that applies to `example_count` examples."""
    return next(step for step in _SIZE_STEPS if example_count < step.example_limit)


def select_objective(
    settings: ClassifierSettings, space: Space, example_count: int, label_count: int
) -> Objective:
    """Resolve the `cost` setting.

    settings (ClassifierSettings): The classifier's settings.
    space (Space): The space of the examples.
    example_count (int): The number of examples.
    label_count (int): The number of labels.
    RETURNS (Objective): The loss, and the costs of an example of weight 1.
    """
    step = get_size_step(example_count)
    is_automatic = settings.svm_cost == "auto"
    cost = step.cost if is_automatic else float(settings.svm_cost)
    if settings.multi_label:
        return Objective(Loss.SQUARED_HINGE, _MULTI_LABEL_NEGATIVE_FACTOR * cost, cost)
    if is_automatic and has_sentence_family(space):
        return step.sentence_objective
    if is_automatic and label_count == 2 and example_count >= _MIN_BINARY_EXAMPLE_COUNT:
        cost *= _BINARY_COST_FACTOR
    return Objective(Loss.SQUARED_HINGE, cost, cost)


def has_sentence_family(space: Space) -> bool:
    """Return whether the vectors of `space` contain a sentence embedding."""
    return any(family.name == "sentence" for family in space.families)
