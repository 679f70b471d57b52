"""Adapts a network from Docs to scores to the interface that spaCy's textcat requires."""

from collections.abc import Callable

from spacy.tokens import Doc
from thinc.api import Model, Sigmoid, Softmax
from thinc.types import Floats2d

# Not a `type` statement: spaCy's config validation inspects the annotations of architectures.
TextcatModel = Model[list[Doc], Floats2d]


def build_output_layer(exclusive_classes: bool) -> Model[Floats2d, Floats2d]:
    """Build the affine layer and activation that turn a sentence vector into label scores."""
    return Softmax() if exclusive_classes else Sigmoid()


def wrap_textcat_network(network: TextcatModel, exclusive_classes: bool) -> TextcatModel:
    """Add the `nO` dimension and the `multi_label` attribute, and score empty Docs as zero."""
    return Model(
        "textcat_model",
        _forward_textcat,
        init=_init_textcat,
        layers=[network],
        dims={"nO": None},
        attrs={"multi_label": not exclusive_classes},
    )


def _init_textcat(model: Model, X: list[Doc] | None = None, Y: Floats2d | None = None) -> None:
    network = model.layers[0]
    network.initialize(X=X, Y=Y)
    model.set_dim("nO", network.get_dim("nO"))


def _forward_textcat(model: Model, docs: list[Doc], is_train: bool) -> tuple[Floats2d, Callable]:
    # spaCy returns zeros for a batch of only empty Docs. Masking does the same in a mixed batch.
    nonempty_mask = model.ops.asarray2f([[float(len(doc) > 0)] for doc in docs])
    scores, backprop = model.layers[0](docs, is_train)
    return scores * nonempty_mask, lambda d_scores: backprop(d_scores * nonempty_mask)
