"""The SVM's loss functions, and one step of dual coordinate descent for each.

Both are zero beyond a margin of 1, so that only the support vectors have a dual coefficient.
"""

import math
from enum import StrEnum

import numpy as np

from ..vsa.jit import compile_inline

# The logit that a margin of 1 corresponds to.
LOGISTIC_SLOPE = 7.0

# Successive over-relaxation: any factor below 2 reaches the same optimum, and this one sooner.
_RELAXATION = np.float32(1.25)
_SLOPE = np.float32(LOGISTIC_SLOPE)
_MIN_PROBABILITY = np.float32(1 / (1 + math.exp(LOGISTIC_SLOPE)))
# Below a margin of -1 the loss is linear, which keeps logits within the precision of float32.
_MAX_PROBABILITY = np.float32(1) - _MIN_PROBABILITY
_ZERO = np.float32(0)
_ONE = np.float32(1)


class Loss(StrEnum):
    """A loss as a function of the margin m. The values are stored.

    SQUARED_HINGE is max(0, 1 - m)^2. LOGISTIC has the derivative
    sigmoid(-LOGISTIC_SLOPE) - sigmoid(-LOGISTIC_SLOPE * clip(m, -1, 1)).
    """

    SQUARED_HINGE = "squared_hinge"
    LOGISTIC = "logistic"

    @property
    def intercept_scaling(self) -> float:
        """The value of the constant feature whose weight is the intercept."""
        return 2.0 if self == Loss.LOGISTIC else 0.5


@compile_inline
def update_hinge_dual(
    dual: np.float32, margin: np.float32, curvature: np.float32, ridge: np.float32
) -> tuple[np.float32, np.float32]:
    """Return the new dual coefficient, and the gradient of the dual objective at the old one.

    dual (np.float32): The example's dual coefficient.
    margin (np.float32): The example's score times its sign.
    curvature (np.float32): Its squared norm, including the constant feature.
    ridge (np.float32): 0.5 divided by its cost.
    """
    gradient = _ONE - margin - ridge * dual
    return max(_ZERO, dual + _RELAXATION * gradient / (curvature + ridge)), gradient


@compile_inline
def update_logistic_dual(
    dual: np.float32, margin: np.float32, curvature: np.float32, ridge: np.float32
) -> tuple[np.float32, np.float32]:
    """Like `update_hinge_dual`, by a Newton step on the logit of the example's error."""
    if dual == 0 and margin >= 1:
        return _ZERO, _ONE - margin
    cost = np.float32(0.5) / ridge
    probability = min(dual / cost + _MIN_PROBABILITY, _MAX_PROBABILITY)
    logit = np.log(probability / (_ONE - probability))
    gradient = -logit / _SLOPE - max(margin, -_ONE)
    step = gradient / (_ONE / _SLOPE + curvature * cost * probability * (_ONE - probability))
    # The sigmoid's derivative changes little enough within this distance to ensure descent.
    logit += min(max(step, -_ONE), _ONE)
    return max(_ZERO, cost * (_ONE / (_ONE + np.exp(-logit)) - _MIN_PROBABILITY)), gradient
