"""The `where` argument of a search: features that a text must have."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...vsa.algebra import normalize_l2
from ...vsa.hashing import hash_role, hash_symbols
from ...vsa.ragged import ENTRY_DTYPE, SparseVectors
from ...vsa.space import Space
from ..terms.rows import compute_term_keys

type Where = Mapping[str, str | Sequence[str]]


class RequiredFeature(NamedTuple):
    """One condition of a `where` filter."""

    role: str
    symbol: str


def parse_where(where: Where | None) -> list[RequiredFeature]:
    """Return the distinct features in `where`. Raises ValueError if it is malformed."""
    if where is None:
        return []
    if isinstance(where, Mapping):
        features = [
            RequiredFeature(role, symbol)  # type: ignore[arg-type]
            for role, symbols in where.items()
            for symbol in (symbols if isinstance(symbols, list | tuple) and symbols else [symbols])
        ]
        if all(isinstance(name, str) for feature in features for name in feature):
            return list(dict.fromkeys(features))
    raise ValueError(
        "where must map roles to a string or a non-empty list of strings, such as "
        f'{{"agent": "dog", "tense": "past"}}, got {where!r:.80}.'
    )


def compute_filter_keys(features: Sequence[RequiredFeature]) -> np.ndarray:
    """Return the term key of each feature."""
    roles = np.array([hash_role(feature.role) for feature in features], np.uint32)
    return compute_term_keys(roles, hash_symbols([feature.symbol for feature in features]))


def encode_filter(space: Space, features: Sequence[RequiredFeature]) -> SparseVectors:
    """Return the normalized sum of one or more features, as a single row."""
    seeds = [space.get_seed_entries([feature.symbol], feature.role) for feature in features]
    coordinates, signs = (np.concatenate(arrays).ravel() for arrays in zip(*seeds))
    distinct_coordinates, entry_indices = np.unique(coordinates, return_inverse=True)
    entries = np.empty(len(distinct_coordinates), ENTRY_DTYPE)
    entries["coordinate"] = distinct_coordinates
    entries["value"] = normalize_l2(np.bincount(entry_indices, signs))
    return SparseVectors.from_single_row(entries)
