"""Wide convolution and folding over a ragged batch of sentences.

The vector at each position is divided into `rows` equal groups of channels. The convolution is a
grouped one, and only folding combines the groups.
"""

from collections.abc import Callable

from thinc.api import Model, Ragged


def build_wide_convolution(window: int, rows: int, maps: int) -> Model[Ragged, Ragged]:
    """Build a grouped convolution with full padding, so edge tokens meet every filter weight.

    window (int): The filter length in positions.
    rows (int): The number of groups. 1 gives an ordinary convolution across all channels.
    maps (int): The number of filters per group.
    RETURNS (Model[Ragged, Ragged]): Maps a sentence of shape (n, width) to
        (n + window - 1, rows * maps).
    """
    return Model(
        "wide_convolution",
        _forward_convolution,
        init=_init_convolution,
        dims={"nI": None, "nO": rows * maps},
        params={"W": None, "b": None},
        attrs={"window": window, "rows": rows},
    )


def build_folding() -> Model[Ragged, Ragged]:
    """Build a layer that adds the second half of the channels to the first half."""
    return Model("fold", _forward_folding)


def _init_convolution(model: Model, X: Ragged | None = None, Y: Ragged | None = None) -> None:
    if X is not None:
        model.set_dim("nI", X.data.shape[1])
    row_count = model.attrs["rows"]
    width = model.get_dim("nI")
    if width % row_count:
        raise ValueError(
            f"rows must be a divisor of the embedding width {width}, got {row_count}. "
            "Change rows or the embedding width."
        )
    fan_in = model.attrs["window"] * width // row_count
    map_count = model.get_dim("nO") // row_count
    # Glorot uniform initialization, per group.
    limit = (6 / (fan_in + map_count)) ** 0.5
    filters = model.ops.xp.random.uniform(-limit, limit, (row_count, fan_in, map_count))
    model.set_param("W", filters.astype("float32"))
    model.set_param("b", model.ops.alloc1f(row_count * map_count))


def _forward_convolution(model: Model, X: Ragged, is_train: bool) -> tuple[Ragged, Callable]:
    xp = model.ops.xp
    window = model.attrs["window"]
    row_count = model.attrs["rows"]
    W = xp.asarray(model.get_param("W"))
    token_count, width = X.data.shape
    row_width = width // row_count
    padding = window - 1
    position_count = token_count + padding * len(X.lengths)

    # With `padding` zeros around each sentence no window spans two sentences, so the whole batch
    # is one unpadded convolution.
    sentence_indices = xp.searchsorted(X.lengths.cumsum(), xp.arange(token_count), side="right")
    token_positions = xp.arange(token_count) + padding * (sentence_indices + 1)
    padded = xp.zeros((row_count, position_count + padding, row_width), dtype=W.dtype)
    grouped = xp.reshape(X.data, (token_count, row_count, row_width))
    padded[:, token_positions] = grouped.swapaxes(0, 1)
    windows = xp.lib.stride_tricks.as_strided(
        padded, (row_count, position_count, window * row_width), padded.strides
    ).copy()
    Y = (windows @ W).swapaxes(0, 1).reshape(position_count, -1) + model.get_param("b")

    def backprop(dY: Ragged) -> Ragged:
        d_rows = xp.reshape(dY.data, (position_count, row_count, -1)).swapaxes(0, 1)
        model.inc_grad("b", xp.sum(dY.data, axis=0))
        model.inc_grad("W", windows.swapaxes(1, 2) @ d_rows)
        d_windows = d_rows @ W.swapaxes(1, 2)
        d_windows = d_windows.reshape(row_count, position_count, window, row_width)
        d_padded = xp.zeros_like(padded)
        for offset in range(window):
            d_padded[:, offset : offset + position_count] += d_windows[:, :, offset]
        dX = d_padded[:, token_positions].swapaxes(0, 1).reshape(token_count, width)
        return Ragged(dX, X.lengths)

    return Ragged(Y, X.lengths + padding), backprop


def _forward_folding(model: Model, X: Ragged, is_train: bool) -> tuple[Ragged, Callable]:
    xp = model.ops.xp
    first_half, second_half = xp.split(X.data, 2, axis=1)

    def backprop(dY: Ragged) -> Ragged:
        return Ragged(xp.tile(dY.data, 2), X.lengths)

    return Ragged(first_half + second_half, X.lengths), backprop
