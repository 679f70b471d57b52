"""A cleanup memory: nearest-neighbour lookup from a noisy vector to the names of stored ones."""

from collections.abc import Iterable

import numpy as np

from ..validation import check_int
from .algebra import normalize_l2
from .space import Space


class CleanupMemory:
    """A set of named vectors that can be searched by cosine similarity.

    Seeds are stored as their non-zero entries, so a whole vocabulary fits at any width.
    """

    def __init__(self, space: Space, names: Iterable[str] = ()) -> None:
        """Create a cleanup memory.

        space (Space): The space of the stored vectors and of the queries.
        names (Iterable[str]): Names to store with their seed vectors.
        """
        self.space = space
        self.seed_names = list(dict.fromkeys(names))
        self.coordinates, self.signs = space.get_seed_entries(self.seed_names)
        self.added: dict[str, np.ndarray] = {}

    def add(self, name: str, vector: np.ndarray) -> None:
        """Store a vector that is not a seed, such as a sequence.

        name (str): The vector's name. It replaces a stored vector of the same name.
        vector (np.ndarray): The vector, of shape (width,).
        RAISES (ValueError): If the vector's width is not `space.width`.
        """
        self.added[name] = self._normalize_vector(vector)

    def nearest(self, vector: np.ndarray, k: int = 1) -> list[tuple[str, float]]:
        """Find the stored vectors that are most similar to a query.

        vector (np.ndarray): The query, of shape (width,).
        k (int): The maximum number of results.
        RETURNS (list[tuple[str, float]]): (name, cosine) pairs, by descending cosine.
        RAISES (ValueError): If `k` is not positive or the query's width is not `space.width`.
        """
        check_int("k", k, 1)
        query = self._normalize_vector(vector)
        seed_norm = np.sqrt(self.space.nonzeros)
        seed_cosines = (query[self.coordinates] * self.signs).sum(axis=1) / seed_norm
        cosines = dict(zip(self.seed_names, seed_cosines.tolist()))
        cosines.update((name, float(stored @ query)) for name, stored in self.added.items())
        return sorted(cosines.items(), key=lambda item: -item[1])[:k]

    def _normalize_vector(self, vector: np.ndarray) -> np.ndarray:
        self.space.check_width(vector)
        return normalize_l2(vector)
