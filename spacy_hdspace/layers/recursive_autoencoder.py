"""The recursive autoencoder as an architecture of spaCy's textcat, and access to its trees."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import batched

import numpy as np
from spacy.pipeline import TextCategorizer
from spacy.tokens import Doc, Span
from thinc.api import Dropout, LayerNorm, Linear, Model, chain, reduce_mean, with_array

from ..validation import check_flags, check_int, check_number
from .textcat_wrapper import TextcatModel, build_output_layer, wrap_textcat_network
from .token_embedding import EmbeddingModel, build_token_embedding
from .tree_encoder import build_tree_encoder, compute_node_errors, encode_forest

__all__ = ["TreeNode", "predict_trees"]

_BATCH_SIZE = 128


@dataclass(frozen=True, eq=False, repr=False)
class TreeNode:
    """A node of a recursive autoencoder's binary tree. `str(node)` gives the bracketed words.

    span (Span): The tokens below the node.
    vector (np.ndarray): The node's unit vector.
    error (float): The error with which the node reconstructs its children, or 0 for a leaf.
    children (tuple[TreeNode, ...]): The left and the right child, or () for a leaf.
    """

    span: Span
    vector: np.ndarray
    error: float
    children: tuple[TreeNode, ...]

    def __repr__(self) -> str:
        # Iterative, because a tree can be deeper than the recursion limit.
        parts = []
        stack: list[TreeNode | str] = [self]
        while stack:
            item = stack.pop()
            if isinstance(item, str):
                parts.append(item)
            elif item.children:
                left, right = item.children
                stack += [")", right, " ", left, "("]
            else:
                parts.append(item.span.text)
        return "".join(parts)


def build_recursive_autoencoder(
    embed: EmbeddingModel | None = None,
    *,
    static_vectors: bool = False,
    exclusive_classes: bool = True,
    width: int = 64,
    reconstruction_weight: float = 0.01,
) -> TextcatModel:
    """Build `spacy_hdspace.RecursiveAutoencoder.v1`, which classifies the mean of a tree's nodes.

    embed (Model[list[Doc], list[Floats2d]] | None): The token embedding layer. By default,
        hash embeddings.
    static_vectors (bool): Whether to append the pipeline's word vectors to the embeddings.
    exclusive_classes (bool): True for `textcat`, False for `textcat_multilabel`.
    width (int): The width of a node's vector.
    reconstruction_weight (float): The weight of each node's reconstruction error, relative to
        the label error of a Doc.
    RETURNS (Model[list[Doc], Floats2d]): The text classification model.
    RAISES (ValueError): If a parameter is invalid.
    """
    check_flags(static_vectors=static_vectors, exclusive_classes=exclusive_classes)
    check_int("width", width, 4)
    check_number("reconstruction_weight", reconstruction_weight, 0, 1000)
    leaf_layers: list[Model] = [
        build_token_embedding(embed, static_vectors),
        Dropout(),
        with_array(Linear(width)),
    ]
    tree_encoder = build_tree_encoder(width, reconstruction_weight)
    # The entries of a unit vector are small, so without LayerNorm the output layer trains slowly.
    pooling_layers: list[Model] = [with_array(LayerNorm(width)), reduce_mean(), Dropout()]
    leaf_encoder: Model = chain(*leaf_layers)
    output_layer = build_output_layer(exclusive_classes)
    network: TextcatModel = chain(leaf_encoder, tree_encoder, *pooling_layers, output_layer)
    model = wrap_textcat_network(network, exclusive_classes)
    model.set_ref("leaf_encoder", leaf_encoder)
    model.set_ref("tree_encoder", tree_encoder)
    return model


def predict_trees(textcat: TextCategorizer, docs: Iterable[Doc]) -> list[TreeNode | None]:
    """Get the trees from which a recursive autoencoder computes its scores.

    textcat (TextCategorizer): A trained component with `spacy_hdspace.RecursiveAutoencoder.v1`.
    docs (Iterable[Doc]): Docs that the component's pipeline has processed.
    RETURNS (list[TreeNode | None]): The root of each Doc, or None for a Doc without tokens.
    RAISES (TypeError): If an item of `docs` is not a Doc.
    RAISES (ValueError): If the component has another architecture, or is not trained.
    """
    model = getattr(textcat, "model", None)
    if not isinstance(model, Model) or not model.has_ref("tree_encoder"):
        raise ValueError(
            "textcat must be a component with the architecture "
            f'spacy_hdspace.RecursiveAutoencoder.v1, such as nlp.get_pipe("textcat"), got '
            f"{textcat!r:.80}."
        )
    if not model.get_ref("tree_encoder").has_param("W"):
        raise ValueError("textcat is not trained. Train it, or load a trained pipeline.")
    roots: list[TreeNode | None] = []
    for batch in batched(docs, _BATCH_SIZE, strict=False):
        for doc in batch:
            if not isinstance(doc, Doc):
                raise TypeError(f"docs must be a list of Docs, got the item {doc!r:.60}.")
        nonempty_docs = list(filter(len, batch))
        batch_roots = iter(_predict_roots(model, nonempty_docs) if nonempty_docs else [])
        roots += [next(batch_roots) if len(doc) else None for doc in batch]
    return roots


def _predict_roots(model: Model, docs: list[Doc]) -> list[TreeNode]:
    tree_encoder = model.get_ref("tree_encoder")
    forest = encode_forest(tree_encoder, model.get_ref("leaf_encoder").predict(docs))
    errors = compute_node_errors(tree_encoder, forest).tolist()
    spans = [doc[index : index + 1] for doc in docs for index in range(len(doc))]
    nodes = {
        leaf: TreeNode(span, forest.vectors[leaf], error=0.0, children=())
        for leaf, span in zip(forest.leaf_indices.tolist(), spans)
    }
    merges = forest.concatenate_steps()
    for parent, (left, right) in zip(merges.parents.tolist(), merges.children.tolist()):
        span = nodes[left].span.doc[nodes[left].span.start : nodes[right].span.end]
        children = (nodes[left], nodes[right])
        nodes[parent] = TreeNode(span, forest.vectors[parent], errors[parent], children)
    return [nodes[end - 1] for end in forest.node_counts.cumsum().tolist()]
