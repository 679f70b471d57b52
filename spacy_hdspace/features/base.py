"""The interface of a feature family, and the form in which it returns its features."""

from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike
from spacy.vocab import Vocab

from ..vsa.hashing import compute_offsets, hash_role, hash_symbols
from ..vsa.jit import compile_kernel
from ..vsa.records import FEATURE_DTYPE
from ..vsa.space import EncodingKind
from .extraction.token_batch import TokenBatch

# A `Feature` as a plain tuple, which is faster to create: role, symbol, start, end, weight.
type FeatureTuple = tuple[str, str, int, int, float]
# A feature of one token with weight 1: position in the batch, role, symbol.
type TokenFeature = tuple[int, str, str]


class Family:
    """The base class of feature families.

    Each also implements `FeatureSource`, `TextSource` or `TokenSource`.

    A built-in family is a dataclass of JSON-compatible settings, listed in `builtin.py`.

    kind (EncodingKind): How its symbols become vectors.
    uses_lemmas (bool): Whether it reads lemmas if the pipeline has them, and words otherwise.
    uses_lexemes (bool): Whether it may read lexical attributes such as LOWER and IS_PUNCT.
    """

    kind: ClassVar[EncodingKind] = EncodingKind.SEED
    uses_lemmas: ClassVar[bool] = False
    uses_lexemes: ClassVar[bool] = False

    @property
    def reads(self) -> Sequence[str]:
        """The token attributes that the family depends on, besides ORTH."""
        return ()

    def prepare(self, vocab: Vocab) -> None:
        """Acquire resources and check the settings. Called for a new encoder, not a loaded one.

        vocab (Vocab): The pipeline's vocabulary.
        RAISES (ValueError): If the family cannot work in this pipeline.
        """


class ExtractedFeatures(NamedTuple):
    """The features of a batch. Doc d has those from `offsets[d]` to `offsets[d + 1]`."""

    features: np.ndarray  # FEATURE_DTYPE items
    offsets: np.ndarray
    token_ranges: np.ndarray  # int32, (feature_count, 2): start and end token within the Doc
    get_names: Callable[[np.ndarray], Iterable[tuple[str, str]]]  # indices to (role, symbol)

    @classmethod
    def from_arrays(
        cls,
        *,
        offsets: np.ndarray,
        role_ids: ArrayLike,
        symbols: np.ndarray,
        weights: ArrayLike,
        token_ranges: np.ndarray,
        get_name: Callable[[int], tuple[str, str]],
    ) -> Self:
        """Build from hashed symbols. `role_ids` and `weights` are broadcast to their length."""
        features = np.empty(len(symbols), FEATURE_DTYPE)
        features["role"] = role_ids
        features["symbol"] = symbols
        features["weight"] = weights
        return cls(features, offsets, token_ranges, lambda indices: map(get_name, indices.tolist()))

    @classmethod
    def from_rows(cls, rows: Sequence[Sequence[FeatureTuple]]) -> Self | None:
        """Build from one list of features per Doc. Returns None if all lists are empty."""
        features = [*row for row in rows]
        if not features:
            return None
        roles, symbols, starts, ends, weights = zip(*features)
        return cls.from_arrays(
            offsets=compute_offsets(rows),
            role_ids=list(map(hash_role, roles)),
            symbols=hash_symbols(symbols),
            weights=weights,
            token_ranges=np.array([starts, ends], np.int32).T.copy(),
            get_name=lambda index: (roles[index], symbols[index]),
        )

    @classmethod
    def from_tokens(cls, batch: TokenBatch, features: Iterable[TokenFeature]) -> Self | None:
        """Build from single-token features in any order. Returns None if there are none."""
        features = sorted(features)
        if not features:
            return None
        positions, roles, symbols = zip(*features)
        offsets, token_ranges = locate_positions(
            batch.boundary_indices, np.array(positions, np.int64)
        )
        return cls.from_arrays(
            offsets=offsets,
            role_ids=list(map(hash_role, roles)),
            symbols=hash_symbols(symbols),
            weights=1,
            token_ranges=token_ranges,
            get_name=lambda index: (roles[index], symbols[index]),
        )


@runtime_checkable
class FeatureSource(Protocol):
    """A family that extracts its own features."""

    def extract_features(self, batch: TokenBatch) -> ExtractedFeatures | None:
        """Extract the features of a batch. May return None if no Doc has any."""


@compile_kernel
def locate_positions(
    boundary_indices: np.ndarray, positions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Convert ascending batch positions to offsets by Doc, and token ranges within each Doc."""
    offsets = np.zeros(len(boundary_indices), np.int64)
    token_ranges = np.empty((len(positions), 2), np.int32)
    index = 0
    for doc_index in range(len(boundary_indices) - 1):
        while index < len(positions) and positions[index] < boundary_indices[doc_index + 1]:
            token_index = positions[index] - boundary_indices[doc_index] - 1
            token_ranges[index, 0] = token_index
            token_ranges[index, 1] = token_index + 1
            index += 1
        offsets[doc_index + 1] = index
    return offsets, token_ranges
