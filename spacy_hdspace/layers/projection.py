"""A learned linear map of hypervectors, computed from the sparse records that Docs store."""

from collections.abc import Callable

from spacy.tokens import Doc
from thinc.api import Model, to_numpy
from thinc.types import Floats2d

from ..validation import check_int

# Lazy, because it imports Numba and spaCy imports every registered architecture.
lazy from .sparse_input import build_input_matrix

_MAX_ROWS = 2**24


def build_projection(
    nO: int | None,
    *,
    rows: int,
    encoder: str | None,
    per_token: bool,
    gain: float,
    init_W: Callable,
) -> Model[list[Doc], Floats2d]:
    """Build a layer that computes `gain * x @ W + b` for unit hypervectors x.

    Coordinate c of x reads row `c % rows` of W (the hashing trick), because the optimizer visits
    all of W in each update. Seeds have random signs, so collisions cancel on average.

    nO (int | None): The output width, or None to infer it on initialization.
    rows (int): The number of rows of W.
    encoder (str | None): The name of the `hdspace` component to read, or None for the first.
    per_token (bool): Whether to output one row per token instead of one per Doc.
    gain (float): The multiplier of x.
    init_W (Callable): The thinc initializer of W.
    RETURNS (Model[list[Doc], Floats2d]): The projection layer.
    RAISES (ValueError): If `rows` or `encoder` is invalid.
    """
    check_int("rows", rows, 1, _MAX_ROWS)
    if encoder is not None and not (isinstance(encoder, str) and encoder):
        raise ValueError(
            f"encoder must be the name of an hdspace component or null, got {encoder!r}."
        )
    return Model(
        "hdspace_projection",
        _forward_projection,
        init=_init_projection,
        dims={"nI": rows, "nO": nO},
        params={"W": None, "b": None},
        # Thinc saves attrs with the weights, so these keys are part of the file format.
        attrs={
            "encoder": encoder,
            "tokens": per_token,
            "gain": gain,
            "init_W": init_W,
            "space": "",
            "dropout_rate": 0.0,
        },
    )


def _init_projection(model: Model, X: list[Doc] | None = None, Y: Floats2d | None = None) -> None:
    if Y is not None and not model.has_dim("nO"):
        model.set_dim("nO", Y.shape[1])
    output_width = model.get_dim("nO")
    model.set_param("W", model.attrs["init_W"](model.ops, (model.get_dim("nI"), output_width)))
    model.set_param("b", model.ops.alloc1f(output_width))
    model.attrs["space"] = ""


def _forward_projection(model: Model, docs: list[Doc], is_train: bool) -> tuple[Floats2d, Callable]:
    ops = model.ops
    attrs = model.attrs
    if not docs or not (is_train or attrs["space"]):
        # spaCy infers shapes by predicting on Docs that are not encoded. The first update sets
        # the layer's space, and from then on every Doc needs a record.
        row_count = sum(map(len, docs)) if attrs["tokens"] else len(docs)
        return ops.alloc2f(row_count, model.get_dim("nO")), lambda dY: []
    X, attrs["space"] = build_input_matrix(
        docs,
        encoder_name=attrs["encoder"],
        space_json=attrs["space"],
        column_count=model.get_dim("nI"),
        per_token=attrs["tokens"],
        is_train=is_train,
    )
    X.data *= attrs["gain"]
    if is_train:
        X.data *= to_numpy(ops.get_dropout_mask(X.data.shape, attrs["dropout_rate"]))

    def backprop(dY: Floats2d) -> list[Doc]:
        model.inc_grad("W", ops.asarray2f(X.T @ to_numpy(dY)))
        model.inc_grad("b", dY.sum(axis=0))
        return []

    Y = ops.asarray2f(X @ to_numpy(model.get_param("W")))
    return ops.xp.add(Y, model.get_param("b")), backprop
