"""Standalone activation layers. Thinc provides these only combined with a dense layer."""

from collections.abc import Callable

from thinc.api import Model
from thinc.types import Floats2d


def build_relu() -> Model[Floats2d, Floats2d]:
    """Build an elementwise ReLU layer."""
    return Model("relu_activation", _forward_relu)


def build_tanh() -> Model[Floats2d, Floats2d]:
    """Build an elementwise tanh layer."""
    return Model("tanh_activation", _forward_tanh)


def _forward_relu(model: Model, X: Floats2d, is_train: bool) -> tuple[Floats2d, Callable]:
    Y = model.ops.xp.maximum(X, 0)
    return Y, lambda dY: dY * (Y > 0)


def _forward_tanh(model: Model, X: Floats2d, is_train: bool) -> tuple[Floats2d, Callable]:
    Y = model.ops.xp.tanh(X)
    return Y, lambda dY: dY * model.ops.dtanh(Y)
