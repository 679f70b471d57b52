"""K-max pooling over a ragged batch of sentences."""

from collections.abc import Callable

from thinc.api import Model, Ragged
from thinc.types import Floats2d

# A repeated phrase gives values that differ only by batch-dependent rounding errors. Ranking at
# this precision makes them ties, so the earlier position is selected in any batch.
_RANKING_DECIMALS = 3


def build_k_max_pooling(k: int, layers_above: int = 0) -> Model[Ragged, Ragged]:
    """Build a layer that selects the largest values of each channel, in their original order.

    Of n positions it selects max(k, ceil(n * layers_above / (layers_above + 1))), so that a
    sentence shrinks in equal steps. A shorter sentence is padded with zeros.

    k (int): The output length of the top pooling layer.
    layers_above (int): The number of pooling layers after this one.
    RETURNS (Model[Ragged, Ragged]): The pooling layer.
    """
    return Model("k_max_pooling", _forward_pooling, attrs={"k": k, "layers_above": layers_above})


def build_flatten() -> Model[Ragged, Floats2d]:
    """Build a layer that concatenates the positions of each sentence. Lengths must be equal."""
    return Model("flatten_positions", _forward_flatten)


def _forward_pooling(model: Model, X: Ragged, is_train: bool) -> tuple[Ragged, Callable]:
    xp = model.ops.xp
    position_count, width = X.data.shape
    dynamic_lengths = X.lengths - X.lengths // (model.attrs["layers_above"] + 1)
    output_lengths = xp.maximum(model.attrs["k"], dynamic_lengths)
    sort_keys = -xp.round(X.data.T, _RANKING_DECIMALS)
    # The padding positions of a short sentence refer to an extra row of zeros.
    padded = xp.vstack([X.data, xp.zeros((1, width), X.data.dtype)])
    selected_positions = xp.full((width, int(output_lengths.sum())), position_count)
    input_start = 0
    output_start = 0
    for input_length, output_length in zip(X.lengths.tolist(), output_lengths.tolist()):
        sentence_keys = sort_keys[:, input_start : input_start + input_length]
        top_positions = xp.argsort(sentence_keys, kind="stable")[:, :output_length]
        output_end = output_start + min(input_length, output_length)
        selected_positions[:, output_start:output_end] = input_start + xp.sort(top_positions)
        input_start += input_length
        output_start += output_length
    flat_indices = selected_positions.T * width + xp.arange(width)

    def backprop(dY: Ragged) -> Ragged:
        d_padded = xp.zeros_like(padded)
        d_padded.put(flat_indices, dY.data)
        return Ragged(d_padded[:-1], X.lengths)

    return Ragged(padded.take(flat_indices), output_lengths), backprop


def _forward_flatten(model: Model, X: Ragged, is_train: bool) -> tuple[Floats2d, Callable]:
    def backprop(dY: Floats2d) -> Ragged:
        return Ragged(dY.reshape(X.data.shape), X.lengths)

    return model.ops.xp.reshape(X.data, (len(X.lengths), -1)), backprop
