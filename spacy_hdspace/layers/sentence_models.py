"""Three neural sentence models for spaCy's textcat.

They follow the slides "Natural Language Understanding in a Continuous Space" by Hermann,
Kalchbrenner, Grefenstette and Blunsom.
"""

from thinc.api import Dropout, Model, Relu, chain, reduce_max, reduce_sum, with_array

from ..validation import check_flags, check_int
from .activations import build_relu, build_tanh
from .convolution import build_folding, build_wide_convolution
from .pooling import build_flatten, build_k_max_pooling
from .textcat_wrapper import TextcatModel, build_output_layer, wrap_textcat_network
from .token_embedding import EmbeddingModel, build_token_embedding


def build_nbow(
    embed: EmbeddingModel | None = None,
    *,
    static_vectors: bool = False,
    exclusive_classes: bool = True,
    width: int = 256,
) -> TextcatModel:
    """Build `spacy_hdspace.NBoW.v1`, a neural bag of words: projection, sum pooling and tanh.

    embed (Model[list[Doc], list[Floats2d]] | None): The token embedding layer. By default,
        hash embeddings.
    static_vectors (bool): Whether to append the pipeline's word vectors to the embeddings.
    exclusive_classes (bool): True for `textcat`, False for `textcat_multilabel`.
    width (int): The output width of the per-token projection.
    RETURNS (Model[list[Doc], Floats2d]): The text classification model.
    RAISES (ValueError): If a parameter is invalid.
    """
    check_int("width", width, 1)
    layers: list[Model] = [with_array(Relu(width)), reduce_sum(), build_tanh()]
    return _build_classifier(embed, static_vectors, exclusive_classes, layers)


def build_max_tdnn(
    embed: EmbeddingModel | None = None,
    *,
    static_vectors: bool = False,
    exclusive_classes: bool = True,
    window: int = 3,
    maps: int = 256,
) -> TextcatModel:
    """Build `spacy_hdspace.MaxTDNN.v1`, a time-delay network: one convolution and max pooling.

    embed (Model[list[Doc], list[Floats2d]] | None): The token embedding layer. By default,
        hash embeddings.
    static_vectors (bool): Whether to append the pipeline's word vectors to the embeddings.
    exclusive_classes (bool): True for `textcat`, False for `textcat_multilabel`.
    window (int): The filter length in tokens, at least 2.
    maps (int): The number of filters.
    RETURNS (Model[list[Doc], Floats2d]): The text classification model.
    RAISES (ValueError): If a parameter is invalid.
    """
    # With window 1, the convolution of an empty Doc would have no position to pool.
    check_int("window", window, 2)
    check_int("maps", maps, 1)
    convolution = build_wide_convolution(window=window, rows=1, maps=maps)
    layers: list[Model] = [convolution, reduce_max(), build_relu()]
    return _build_classifier(embed, static_vectors, exclusive_classes, layers)


def build_dcnn(
    embed: EmbeddingModel | None = None,
    *,
    static_vectors: bool = False,
    exclusive_classes: bool = True,
    windows: list[int] = [2, 4],  # noqa: B006 (spaCy copies defaults into configs, as lists)
    maps: list[int] = [192, 128],  # noqa: B006
    rows: int = 2,
    k: int = 3,
) -> TextcatModel:
    """Build `spacy_hdspace.DCNN.v1`: layers of wide convolution, folding and k-max pooling.

    embed (Model[list[Doc], list[Floats2d]] | None): The token embedding layer. By default,
        hash embeddings.
    static_vectors (bool): Whether to append the pipeline's word vectors to the embeddings.
    exclusive_classes (bool): True for `textcat`, False for `textcat_multilabel`.
    windows (list[int]): The filter length of each layer.
    maps (list[int]): The number of filters per group in each layer.
    rows (int): The number of channel groups in the first convolution. Each layer's folding
        halves it, until one group is left.
    k (int): The number of values per feature map that the top pooling layer selects.
    RETURNS (Model[list[Doc], Floats2d]): The text classification model.
    RAISES (ValueError): If a parameter is invalid.
    """
    _check_dcnn_settings(windows, maps, rows, k)
    layers: list[Model] = []
    row_count = rows
    for depth, (window, map_count) in enumerate(zip(windows, maps), 1):
        layers.append(build_wide_convolution(window=window, rows=row_count, maps=map_count))
        if row_count > 1:
            layers.append(build_folding())
            row_count //= 2
        layers.append(build_k_max_pooling(k, layers_above=len(windows) - depth))
        layers.append(with_array(build_relu()))
    layers.append(build_flatten())
    return _build_classifier(embed, static_vectors, exclusive_classes, layers)


def _check_dcnn_settings(windows: list[int], maps: list[int], rows: int, k: int) -> None:
    if not windows or len(windows) != len(maps):
        raise ValueError(
            f"windows and maps must both have one value per layer, got {windows} and {maps}."
        )
    for index, (window, map_count) in enumerate(zip(windows, maps)):
        check_int(f"windows[{index}]", window, 1)
        check_int(f"maps[{index}]", map_count, 1)
    check_int("rows", rows, 1)
    check_int("k", k, 1)
    total_reduction = 2 ** len(windows)
    if rows % total_reduction and total_reduction % rows:
        raise ValueError(
            f"rows must be a power of 2 or a multiple of {total_reduction}, got {rows}. "
            "Folding needs an even number of rows in each layer."
        )


def _build_classifier(
    embed: EmbeddingModel | None, static_vectors: bool, exclusive_classes: bool, layers: list[Model]
) -> TextcatModel:
    """Put the sentence encoder `layers` between the token embedding and the output layer."""
    check_flags(static_vectors=static_vectors, exclusive_classes=exclusive_classes)
    output_layer = build_output_layer(exclusive_classes)
    # spaCy sets the rate of both dropout layers from `training.dropout`.
    network: TextcatModel = chain(
        build_token_embedding(embed, static_vectors), Dropout(), *layers, Dropout(), output_layer
    )
    return wrap_textcat_network(network, exclusive_classes)
