"""The layer of the recursive autoencoder: from token vectors to the vectors of all tree nodes.

    parent = normalize(tanh(W [left; right] + b))
    [left'; right'] = W_decoder parent + b_decoder
    error = (n_left |left - left'|^2 + n_right |right - right'|^2) / (n_left + n_right)

n is the number of tokens below a node. The weighting and the normalization are those of Socher et
al. (2011), "Semi-Supervised Recursive Autoencoders for Predicting Sentiment Distributions".
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from thinc.api import Model, Ragged, glorot_uniform_init, to_numpy

from .tree_search import Forest, build_forest

_PARAMETER_NAMES = ("W", "b", "W_decoder", "b_decoder")
# Added to a squared norm, so that a zero vector can be normalized.
_EPSILON = 1e-8


class _Reconstruction(NamedTuple):
    # Shape (n, 2, width): the decoded children minus the children.
    residuals: np.ndarray
    # Shape (n, 2): each child's fraction of the parent's tokens.
    fractions: np.ndarray

    def compute_errors(self) -> np.ndarray:
        return np.vecdot(np.vecdot(self.residuals, self.residuals), self.fractions)


class _Weights(NamedTuple):
    W: np.ndarray
    b: np.ndarray
    W_decoder: np.ndarray
    b_decoder: np.ndarray

    @classmethod
    def from_model(cls, model: Model) -> Self:
        return cls(*(to_numpy(model.get_param(name)) for name in _PARAMETER_NAMES))

    def compute_activations(self, children: np.ndarray) -> np.ndarray:
        return np.tanh(children.reshape(-1, len(self.W)) @ self.W + self.b)

    def compose_children(self, children: np.ndarray) -> np.ndarray:
        return _normalize_rows(self.compute_activations(children))

    def reconstruct_children(
        self, parents: np.ndarray, children: np.ndarray, sizes: np.ndarray
    ) -> _Reconstruction:
        decoded = parents @ self.W_decoder + self.b_decoder
        fractions = sizes / sizes.sum(axis=1, keepdims=True)
        return _Reconstruction(
            decoded.reshape(children.shape) - children, fractions.astype(children.dtype)
        )

    def compute_errors(self, children: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        parents = self.compose_children(children)
        return self.reconstruct_children(parents, children, sizes).compute_errors()


def build_tree_encoder(
    width: int, reconstruction_weight: float, init_W: Callable = glorot_uniform_init
) -> Model[Ragged, Ragged]:
    """Build a layer that merges adjacent nodes by least reconstruction error.

    width (int): The width of the token vectors and of the nodes.
    reconstruction_weight (float): Backprop adds the gradient of the sum of all reconstruction
        errors, times this factor, to the gradient that it receives.
    init_W (Callable): A thinc initializer, for the random part of the initial weights.
    RETURNS (Model[Ragged, Ragged]): Maps a sentence of n tokens to 2n - 1 unit vectors: the
        leaves, then the parents in merge order.
    """
    return Model(
        "tree_encoder",
        _forward_tree,
        init=partial(_init_tree, init_W),
        dims={"nI": width, "nO": width},
        params=dict.fromkeys(_PARAMETER_NAMES),
        attrs={"reconstruction_weight": reconstruction_weight},
    )


def encode_forest(model: Model, X: Ragged) -> Forest:
    """Build the trees of a batch with a tree encoder. The search runs on the CPU."""
    weights = _Weights.from_model(model)
    leaves = _normalize_rows(to_numpy(X.data))
    return build_forest(
        leaves, to_numpy(X.lengths), weights.compose_children, weights.compute_errors
    )


def compute_node_errors(model: Model, forest: Forest) -> np.ndarray:
    """Compute the reconstruction error of each node of `forest`. That of a leaf is 0."""
    parents, children = forest.concatenate_steps()
    errors = np.zeros(len(forest.vectors))
    errors[parents] = _Weights.from_model(model).compute_errors(
        forest.vectors[children], forest.sizes[children]
    )
    return errors


def _init_tree(
    init_W: Callable, model: Model, X: Ragged | None = None, Y: Ragged | None = None
) -> None:
    width = model.get_dim("nO")
    ops = model.ops
    # A parent starts near the sum of its children, so that a leaf affects the root of a deep tree.
    identities = ops.xp.tile(ops.xp.eye(width, dtype="float32"), (2, 1))
    W = 0.5 * (identities + init_W(ops, (2 * width, width)))
    model.set_param("W", W)
    model.set_param("b", ops.alloc1f(width))
    model.set_param("W_decoder", W.T.copy())
    model.set_param("b_decoder", ops.alloc1f(2 * width))


def _forward_tree(model: Model, X: Ragged, is_train: bool) -> tuple[Ragged, Callable]:
    ops = model.ops
    forest = encode_forest(model, X)

    def backprop(dY: Ragged) -> Ragged:
        d_nodes = to_numpy(dY.data).copy()
        _backprop_reconstruction(model, forest, d_nodes)
        _backprop_composition(model, forest, d_nodes)
        dX = _backprop_normalization(d_nodes[forest.leaf_indices], to_numpy(X.data))
        return Ragged(ops.xp.asarray(dX), X.lengths)

    node_counts = ops.asarray1i(forest.node_counts.tolist())
    return Ragged(ops.xp.asarray(forest.vectors), node_counts), backprop


def _backprop_reconstruction(model: Model, forest: Forest, d_nodes: np.ndarray) -> None:
    """Add the gradient of the weighted reconstruction errors to the decoder and to `d_nodes`."""
    weights = _Weights.from_model(model)
    parents, children = forest.concatenate_steps()
    residuals, fractions = weights.reconstruct_children(
        forest.vectors[parents], forest.vectors[children], forest.sizes[children]
    )
    d_residuals = 2 * model.attrs["reconstruction_weight"] * fractions[..., None] * residuals
    d_decoded = d_residuals.reshape(-1, len(weights.b_decoder))
    model.inc_grad("W_decoder", model.ops.xp.asarray(forest.vectors[parents].T @ d_decoded))
    model.inc_grad("b_decoder", model.ops.xp.asarray(d_decoded.sum(axis=0)))
    d_nodes[parents] += d_decoded @ weights.W_decoder.T
    d_nodes[children] -= d_residuals


def _backprop_composition(model: Model, forest: Forest, d_nodes: np.ndarray) -> None:
    """Propagate `d_nodes` in place from the roots to the leaves, and to the encoder."""
    weights = _Weights.from_model(model)
    parents, children = forest.concatenate_steps()
    inputs = forest.vectors[children].reshape(-1, len(weights.W))
    activations = weights.compute_activations(inputs)
    d_affine = np.empty_like(activations)
    end = len(parents)
    for step in reversed(forest.steps):
        rows = slice(end - len(step.parents), end)
        d_activations = _backprop_normalization(d_nodes[step.parents], activations[rows])
        d_affine[rows] = d_activations * (1 - activations[rows] ** 2)
        d_nodes[step.children] += (d_affine[rows] @ weights.W.T).reshape(len(step.parents), 2, -1)
        end = rows.start
    model.inc_grad("W", model.ops.xp.asarray(inputs.T @ d_affine))
    model.inc_grad("b", model.ops.xp.asarray(d_affine.sum(axis=0)))


def _compute_norms(X: np.ndarray) -> np.ndarray:
    return np.sqrt(np.vecdot(X, X) + _EPSILON)[:, None]


def _normalize_rows(X: np.ndarray) -> np.ndarray:
    return X / _compute_norms(X)


def _backprop_normalization(dY: np.ndarray, X: np.ndarray) -> np.ndarray:
    norms = _compute_norms(X)
    Y = X / norms
    return (dY - Y * np.vecdot(dY, Y)[:, None]) / norms
