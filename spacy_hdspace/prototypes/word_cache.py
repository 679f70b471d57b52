"""What a model needs to know about each distinct word, computed when the word is first seen.

A score is linear in the features, so the character n-grams of a word add up to one row of label
scores, and so do the two coordinates of a feature such as its stem. The cache holds those rows
and the features' coordinates, each word's next to each other. It holds nothing about any text.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..text.ngram_kernel import ExtractionMode
from ..text.segmentation_kernel import LOOKUP_DTYPE
from ..vsa.hashing import I64, U64, compute_permutation, compute_seed_entry, permute_coordinate
from ..vsa.jit import compile_inline, compile_subroutine
from ..vsa.kernel_arguments import EncodingParameters
from .simd import LANES, prefetch_element
from .sparse_matmul import multiply_vector
from .weights import WeightTable

# The cache serves seeds of two entries, which have opposite signs.
NONZEROS = 2
SEED_SCALE = np.float32(NONZEROS**-0.5)

# The columns of `WordCache.words`. The features of the word in the i-th cached family are those
# from column FEATURE_OFFSETS + i to the next column.
OCCURRENCE_COUNT, FEATURE_OFFSETS = range(2)
# The items of `WordCache.sizes`.
WORD_COUNT, _FEATURE_COUNT, _ROW_COUNT = range(3)
_FEATURES_PER_WORD = 10
ROWS_PER_WORD = 4
_HUGE_PAGE_SIZE = 2**21

CACHED_FEATURE_DTYPE = np.dtype(
    [
        ("symbol", "u8"),
        # The coordinates of the positive and the negative entry of its seed.
        ("positive", "u4"),
        ("negative", "u4"),
        # Their rows and coverage weights in the model.
        ("positive_row", "i4"),
        ("negative_row", "i4"),
        ("positive_coverage", "u2"),
        ("negative_coverage", "u2"),
        # The row of `WordCache.rows` that sums the word's features in this family.
        ("cached_row", "i4"),
    ],
    align=True,
)


class SpecGroups(NamedTuple):
    """The text families, as NGRAM_SPEC_DTYPE arrays, by what their features depend on."""

    # Families with at most one feature per word, and then at most one of character n-grams.
    cached: np.ndarray
    single_word_count: int
    uncached: np.ndarray


class WordCache(NamedTuple):
    """The `end` of a slot is an index into `words`, whose row 0 is unused."""

    slots: np.ndarray
    words: np.ndarray
    features: np.ndarray
    rows: np.ndarray
    sizes: np.ndarray


def group_specs(specs: np.ndarray) -> SpecGroups:
    """Select the families whose features depend on one word alone."""
    modes = specs["mode"]
    is_single_word = np.isin(modes, [ExtractionMode.LEADING_WORDS, ExtractionMode.RANK_WEIGHTED])
    is_single_word |= (modes == ExtractionMode.WORD_NGRAMS) & (specs["max_length"] == 1)
    characters = np.flatnonzero(modes == ExtractionMode.CHAR_NGRAMS_OR_WORD)[:1]
    cached = np.append(np.flatnonzero(is_single_word), characters)
    return SpecGroups(specs[cached], int(is_single_word.sum()), np.delete(specs, cached))


def allocate_word_cache(capacity: int, groups: SpecGroups, column_count: int) -> WordCache:
    """Return an empty cache for `capacity` words, a power of two, and `column_count` scores."""
    word_size = FEATURE_OFFSETS + len(groups.cached) + 1
    return WordCache(
        slots=allocate_huge_pages((2 * capacity,), LOOKUP_DTYPE),
        words=np.zeros((capacity, word_size), np.uint32),
        features=allocate_huge_pages((_FEATURES_PER_WORD * capacity,), CACHED_FEATURE_DTYPE),
        rows=allocate_huge_pages((ROWS_PER_WORD * capacity, column_count), np.float32),
        sizes=np.array([1, 0, 0]),
    )


def allocate_huge_pages(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """Return zeros that start on a huge page, which one page fault maps instead of 512.

    NumPy requests huge pages for an array of at least two.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 2 * _HUGE_PAGE_SIZE, np.uint8)
    start = -memory.ctypes.data % _HUGE_PAGE_SIZE
    return memory[start : start + size].view(dtype).reshape(shape)


@compile_subroutine
def add_word(
    cache: WordCache, specs: np.ndarray, parameters: EncodingParameters, features: np.ndarray
) -> int:
    """Cache the coordinates of a word, given its `features` in the cached families' `specs`.

    Returns the word's index, or 0 if the cache is full. `complete_words` does the rest.
    """
    sizes = cache.sizes
    index = sizes[WORD_COUNT]
    first_feature = sizes[_FEATURE_COUNT]
    if (
        index == len(cache.words)
        or first_feature + len(features) > len(cache.features)
        or sizes[_ROW_COUNT] + len(specs) > len(cache.rows)
    ):
        return 0
    sizes[WORD_COUNT] += 1
    sizes[_FEATURE_COUNT] += len(features)
    width = parameters.width
    seed = parameters.seed
    position = 0
    cache.words[index, FEATURE_OFFSETS] = first_feature
    for spec_index in range(len(specs)):
        spec = specs[spec_index]
        stride, shift = compute_permutation(spec.role, width, seed)
        start = position
        while position < len(features) and features[U64(position)].family == spec.family:
            symbol = features[U64(position)].symbol
            first, sign = compute_seed_entry(symbol, I64(0), width, I64(NONZEROS), seed)
            second, _ = compute_seed_entry(symbol, I64(1), width, I64(NONZEROS), seed)
            # The sign is random, so a branch on it would be mispredicted half the time.
            positive = second + (first - second) * (sign > 0)
            feature = cache.features[U64(first_feature + position)]
            feature.symbol = symbol
            feature.positive = permute_coordinate(positive, stride, shift, width)
            feature.negative = permute_coordinate(first + second - positive, stride, shift, width)
            feature.cached_row = sizes[_ROW_COUNT]
            position += 1
        sizes[_ROW_COUNT] += position > start
        cache.words[index, FEATURE_OFFSETS + spec_index + 1] = first_feature + position
    return index


@compile_subroutine
def complete_words(
    cache: WordCache, first_word: int, table: WeightTable, terms: np.ndarray
) -> None:
    """Look up the model's weights for the words from `first_word` on, and sum their rows.

    Doing this for all new words of a text together lets their cache misses overlap. `terms` is
    scratch memory for two entries per feature of a word.
    """
    features = cache.features[
        I64(cache.words[first_word, FEATURE_OFFSETS]) : cache.sizes[_FEATURE_COUNT]
    ]
    for i in range(U64(len(features))):
        features[i].positive_row = table.coordinate_to_row[features[i].positive]
        features[i].negative_row = table.coordinate_to_row[features[i].negative]
    for i in range(U64(len(features))):
        feature = features[i]
        prefetch_row(table.weights, feature.positive_row)
        prefetch_row(table.weights, feature.negative_row)
        feature.positive_coverage = table.coverage_weights[U64(feature.positive_row)]
        feature.negative_coverage = table.coverage_weights[U64(feature.negative_row)]
    term_count = 0
    for i in range(len(features)):
        feature = features[U64(i)]
        write_seed_terms(terms, term_count, feature, np.float32(1))
        term_count += NONZEROS
        if i + 1 == len(features) or features[U64(i + 1)].cached_row != feature.cached_row:
            row = cache.rows[U64(feature.cached_row)]
            multiply_vector(terms, I64(0), term_count, table.weights, row)
            term_count = 0


@compile_inline
def write_seed_terms(terms: np.ndarray, index: int, feature: np.record, weight: np.float32) -> None:
    """Write a feature's seed as two entries whose coordinates are rows of the model."""
    terms[U64(index)].coordinate = feature.positive_row
    terms[U64(index)].value = weight * SEED_SCALE
    terms[U64(index + 1)].coordinate = feature.negative_row
    terms[U64(index + 1)].value = -weight * SEED_SCALE


@compile_inline
def prefetch_row(weights: np.ndarray, row: np.int32) -> None:
    """Start loading a row. The hardware prefetcher continues after the first two cache lines."""
    prefetch_element(weights, row * weights.shape[1])
    if weights.shape[1] > LANES:
        prefetch_element(weights, row * weights.shape[1] + LANES)
