"""The input layer of the sentence models: a matrix with one embedding per token."""

from collections.abc import Callable

from spacy.ml.models.tok2vec import MultiHashEmbed
from spacy.tokens import Doc
from thinc.api import Model, Ragged
from thinc.types import Floats2d

# Not a `type` statement: spaCy's config validation inspects the annotations of architectures.
EmbeddingModel = Model[list[Doc], list[Floats2d]]


def build_token_embedding(
    embed: EmbeddingModel | None, static_vectors: bool
) -> Model[list[Doc], Ragged]:
    """Build a layer that concatenates learned embeddings and, optionally, static word vectors.

    embed (EmbeddingModel | None): The learned embedding layer, or None for hash embeddings.
    static_vectors (bool): Whether to append the vocabulary's word vectors. Unlike in spaCy's
        StaticVectors layer, they are not projected.
    RETURNS (Model[list[Doc], Ragged]): One row per token.
    """
    if embed is None and static_vectors:
        # Next to pretrained vectors, learned word embeddings mostly overfit the training set.
        embed = MultiHashEmbed(20, ["SHAPE"], [200], include_static_vectors=False)
    elif embed is None:
        attrs: list[str | int] = ["NORM", "SUFFIX", "SHAPE"]
        embed = MultiHashEmbed(64, attrs, [5000, 1000, 200], include_static_vectors=False)
    return Model(
        "sentence_matrix",
        _forward_embedding,
        init=_init_embedding,
        layers=[embed],
        attrs={"static_vectors": static_vectors},
    )


def _init_embedding(model: Model, X: list[Doc] | None = None, Y: Ragged | None = None) -> None:
    model.layers[0].initialize(X=X)


def _forward_embedding(model: Model, docs: list[Doc], is_train: bool) -> tuple[Ragged, Callable]:
    ops = model.ops
    embedded, backprop_embed = model.layers[0](docs, is_train)
    lengths = ops.asarray1i([len(doc) for doc in docs])
    data = ops.flatten(embedded)
    learned_width = data.shape[1]
    if model.attrs["static_vectors"]:
        data = ops.xp.hstack([data, _get_static_vectors(model, docs)])

    def backprop(dY: Ragged) -> list[Doc]:
        return backprop_embed(ops.unflatten(ops.as_contig(dY.data[:, :learned_width]), lengths))

    return Ragged(data, lengths), backprop


def _get_static_vectors(model: Model, docs: list[Doc]) -> Floats2d:
    vectors = docs[0].vocab.vectors
    if not vectors.size:
        raise ValueError(
            "static_vectors is true, but the pipeline has no word vectors. Set initialize.vectors "
            "to a pipeline with vectors, such as en_core_web_lg, or set static_vectors to false."
        )
    keys = [*doc.to_array(vectors.attr).tolist() for doc in docs]
    token_vectors = model.ops.asarray2f(vectors.get_batch(keys))
    if vectors.mode == "default":
        # For an out-of-vocabulary word, get_batch returns the last row of the table.
        token_vectors[vectors.find(keys=keys) < 0] = 0
    return token_vectors
