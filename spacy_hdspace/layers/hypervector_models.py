"""Architectures that feed the encoder's hypervectors to spaCy's trainable components."""

from collections.abc import Callable

from spacy.tokens import Doc
from thinc.api import LayerNorm, Logistic, Model, chain, softmax_activation, uniform_init, zero_init
from thinc.types import Floats2d

from ..validation import check_flags, check_int, check_number
from .projection import build_projection
from .textcat_wrapper import TextcatModel, wrap_textcat_network
from .token_embedding import EmbeddingModel


def build_embed(
    width: int = 96, *, rows: int = 2**13, encoder: str | None = None
) -> EmbeddingModel:
    """Build `spacy_hdspace.Embed.v1`: a learned, normalized projection of token hypervectors.

    width (int): The output width per token.
    rows (int): The number of rows in the weight table. Coordinate c reads row `c % rows`.
    encoder (str | None): The name of the `hdspace` component to read. By default, the first.
    RETURNS (Model[list[Doc], list[Floats2d]]): The embedding layer.
    RAISES (ValueError): If a parameter is invalid.
    """
    check_int("width", width, 2, 2**16)
    projection = build_projection(
        width, rows=rows, encoder=encoder, per_token=True, gain=1, init_W=uniform_init
    )
    return Model(
        "hdspace_embed",
        _forward_embed,
        init=_init_embed,
        layers=[chain(projection, LayerNorm(width))],
        dims={"nO": width},
    )


def build_textcat(
    *,
    exclusive_classes: bool = True,
    rows: int = 2**15,
    gain: float = 30.0,
    encoder: str | None = None,
) -> TextcatModel:
    """Build `spacy_hdspace.TextCat.v1`: a linear classifier of the Doc's hypervector.

    exclusive_classes (bool): True for `textcat`, False for `textcat_multilabel`.
    rows (int): The number of rows in the weight table. Coordinate c reads row `c % rows`.
    gain (float): The L2 norm of the input. Adam's step size is independent of the input's scale,
        so `gain` scales the effective learning rate.
    encoder (str | None): The name of the `hdspace` component to read. By default, the first.
    RETURNS (Model[list[Doc], Floats2d]): The text classification model.
    RAISES (ValueError): If a parameter is invalid.
    """
    check_flags(exclusive_classes=exclusive_classes)
    check_number("gain", gain, 1e-3, 1e3)
    projection = build_projection(
        None, rows=rows, encoder=encoder, per_token=False, gain=gain, init_W=zero_init
    )
    activation: Model = softmax_activation() if exclusive_classes else Logistic()
    model = wrap_textcat_network(chain(projection, activation), exclusive_classes)
    # TextCatEnsemble requires this reference on its linear model.
    model.set_ref("output_layer", projection)
    return model


def _init_embed(model: Model, X: list[Doc] | None = None, Y: list[Floats2d] | None = None) -> None:
    model.layers[0].initialize()


def _forward_embed(
    model: Model, docs: list[Doc], is_train: bool
) -> tuple[list[Floats2d], Callable]:
    ops = model.ops
    Y, backprop = model.layers[0](docs, is_train)
    lengths = ops.asarray1i([len(doc) for doc in docs])
    return ops.unflatten(Y, lengths), lambda dYs: backprop(ops.xp.concatenate(dYs))
