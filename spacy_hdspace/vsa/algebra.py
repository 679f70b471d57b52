"""The operations of Karlgren and Kanerva's section 2, on NumPy arrays.

Vectors have shape (width,). Seeds and permutations belong to a `Space`.
"""

from collections.abc import Sequence

import numpy as np

from .space import Space


def _stack_vectors(vectors: Sequence[np.ndarray]) -> np.ndarray:
    shapes = {np.shape(vector) for vector in vectors}
    if len(shapes) != 1:
        raise ValueError(
            f"vectors must be one or more arrays of equal shape, got shapes {sorted(shapes)}."
        )
    return np.array(vectors, np.float32)


def bundle(*vectors: np.ndarray, weights: Sequence[float] | None = None) -> np.ndarray:
    """Compute the weighted sum w1 A + w2 B + ..., which is similar to each input.

    *vectors (np.ndarray): One or more vectors of equal shape.
    weights (Sequence[float] | None): One weight per vector. By default each weight is 1.
    RETURNS (np.ndarray): The sum, as float32. It is not normalized.
    RAISES (ValueError): If there is no vector, the shapes differ or a weight is missing.
    """
    if weights is None:
        return _stack_vectors(vectors).sum(axis=0)
    if len(weights) != len(vectors):
        raise ValueError(
            f"weights must have one value per vector, got {len(weights)} weights for "
            f"{len(vectors)} vectors."
        )
    return np.asarray(weights, np.float32) @ _stack_vectors(vectors)


def bind(*vectors: np.ndarray) -> np.ndarray:
    """Compute the elementwise product A * B * ..., which is dissimilar to each input.

    A dense seed is its own inverse, so binding with it a second time undoes the first.

    *vectors (np.ndarray): One or more vectors of equal shape.
    RETURNS (np.ndarray): The product, as float32.
    RAISES (ValueError): If there is no vector or the shapes differ.
    """
    return _stack_vectors(vectors).prod(axis=0)


def sequence(
    space: Space, vectors: Sequence[np.ndarray], *, role: str = "next", product: bool = False
) -> np.ndarray:
    """Encode the sequence (a, b, c) as P(P(A)) + P(B) + C, where P is a role's permutation.

    space (Space): The space that defines the permutation.
    vectors (Sequence[np.ndarray]): The elements, in order.
    role (str): The role whose permutation is P.
    product (bool): Whether to compute P(P(A)) * P(B) * C instead of the sum.
    RETURNS (np.ndarray): The vector of the sequence.
    RAISES (ValueError): If `vectors` is empty or a vector's width is not `space.width`.
    """
    permuted = [
        space.permute(vector, role, distance_from_end)
        for distance_from_end, vector in enumerate(reversed(vectors))
    ]
    return bind(*permuted) if product else bundle(*permuted)


def pair(space: Space, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Encode an ordered pair as the sum of its permuted elements. Pairs can be nested.

    space (Space): The space that defines the permutations.
    first (np.ndarray): The element to bind to the role "first".
    second (np.ndarray): The element to bind to the role "second".
    RETURNS (np.ndarray): The vector of the pair.
    RAISES (ValueError): If a vector's width is not `space.width`.
    """
    return bundle(space.permute(first, "first"), space.permute(second, "second"))


def normalize_l2(vectors: np.ndarray) -> np.ndarray:
    """Scale the last axis to unit L2 norm, as float32. A zero vector stays zero."""
    vectors = np.asarray(vectors, np.float32)
    norms = np.sqrt(np.einsum("...i,...i", vectors, vectors, dtype=np.float64))[..., None]
    return vectors / np.where(norms > 0, norms, 1).astype(np.float32)


def cosine(a: np.ndarray, b: np.ndarray) -> float:
    """Compute the cosine similarity A . B / (|A| |B|).

    a (np.ndarray): The first vector.
    b (np.ndarray): The second vector.
    RETURNS (float): The cosine, or 0 if either vector is zero.
    RAISES (ValueError): If the shapes differ.
    """
    unit_a, unit_b = normalize_l2(_stack_vectors([a, b]))
    return float(np.einsum("i,i", unit_a, unit_b, dtype=np.float64))
