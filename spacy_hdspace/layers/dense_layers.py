"""Layers that draw from a seeded generator. Thinc's own draw from NumPy's global state."""

from collections.abc import Callable
from typing import cast

import numpy as np
from thinc.api import Linear, Model, NumpyOps
from thinc.types import FloatsXd


def set_parameter(layer: Model, name: str, value: np.ndarray) -> None:
    """Call `layer.set_param`, whose annotation excludes NumPy's array type."""
    layer.set_param(name, cast(FloatsXd, value))


def draw_weights(rng: np.random.Generator, shape: tuple[int, ...], deviation: float) -> np.ndarray:
    """Draw float32 weights from a normal distribution with the standard deviation `deviation`."""
    return deviation * rng.standard_normal(shape, np.float32)


def build_linear(input_width: int, output_width: int, rng: np.random.Generator) -> Model:
    """Build thinc's affine layer, initialized from `rng`."""
    deviation = 0.5 / input_width**0.5
    layer = Linear(
        output_width, input_width, init_W=lambda ops, shape: draw_weights(rng, shape, deviation)
    )
    # BLIS would copy each transposed operand, and accepts only float32.
    layer.ops = NumpyOps(use_blis=False)
    return layer.initialize()


def build_dropout(rng: np.random.Generator) -> Model[np.ndarray, np.ndarray]:
    """Build a dropout layer. `thinc.api.set_dropout_rate` sets its rate, in steps of 1/256."""
    return Model("seeded_dropout", _forward_dropout, attrs={"dropout_rate": 0.0, "rng": rng})


def _forward_dropout(model: Model, X: np.ndarray, is_train: bool) -> tuple[np.ndarray, Callable]:
    threshold = round(256 * model.attrs["dropout_rate"])
    if not is_train or not threshold:
        return X, lambda dY: dY
    # Random bytes are several times cheaper than random floats.
    is_kept = model.attrs["rng"].integers(256, size=X.shape, dtype=np.uint8) >= threshold
    mask = is_kept * np.float32(256 / (256 - threshold))
    return X * mask, lambda dY: dY * mask
