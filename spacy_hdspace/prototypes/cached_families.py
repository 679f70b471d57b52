"""Weights and sums the features of a text's words from the `WordCache`, as `weight_row` would."""

from typing import NamedTuple

import numpy as np

from ..text.ngram_kernel import ExtractionMode, compute_word_weight
from ..vsa.hash_table import allocate_slots, clear_slots, find_slot
from ..vsa.hashing import I64, U64
from ..vsa.jit import compile_inline, compile_subroutine
from ..vsa.kernel_arguments import EncodingParameters
from ..vsa.ragged import ENTRY_DTYPE
from ..vsa.weighting_kernel import compute_damping, compute_family_scale
from .simd import prefetch_element
from .word_cache import (
    FEATURE_OFFSETS,
    NONZEROS,
    OCCURRENCE_COUNT,
    SEED_SCALE,
    SpecGroups,
    WordCache,
    allocate_huge_pages,
    prefetch_row,
    write_seed_terms,
)

# A distinct feature of a text: its index in the cache, its occurrences and their weight, and how
# much weight the rows of its words contain.
_TEXT_FEATURE_DTYPE = np.dtype(
    [("index", "u4"), ("count", "i4"), ("weight", "f4"), ("summed_weight", "f4")], align=True
)
# A smaller difference between two weights is a rounding error.
_MIN_CORRECTION = np.float32(1e-5)


class SumBuffers(NamedTuple):
    """Scratch memory for one text."""

    # The distinct features, and a hash table of the current family's.
    features: np.ndarray
    symbols: np.ndarray
    slots: np.ndarray
    distinct_words: np.ndarray
    word_counts: np.ndarray
    # Where each cached family starts in `features`, and where the last one ends.
    family_offsets: np.ndarray
    # The two sparse vectors to multiply: by the cached rows, and by the model's weights.
    cached_terms: np.ndarray
    model_terms: np.ndarray
    # The dense hypervector before normalization. It is 0 between texts.
    vector: np.ndarray


def allocate_sum_buffers(groups: SpecGroups, capacity: int, width: int) -> SumBuffers:
    """Return memory for `capacity` cached features and as many other entries."""
    return SumBuffers(
        features=np.empty(capacity, _TEXT_FEATURE_DTYPE),
        symbols=np.empty(capacity, np.uint64),
        slots=allocate_slots(capacity),
        distinct_words=np.empty(capacity, np.uint32),
        word_counts=np.empty(capacity, np.int32),
        family_offsets=np.zeros(len(groups.cached) + 1, np.int64),
        cached_terms=np.empty(capacity, ENTRY_DTYPE),
        model_terms=np.empty((1 + NONZEROS) * capacity, ENTRY_DTYPE),
        vector=allocate_huge_pages((width,), np.float32),
    )


@compile_inline
def count_distinct_words(
    cache: WordCache, words: np.ndarray, buffers: SumBuffers
) -> tuple[int, int]:
    """Fill `distinct_words` and `word_counts`. Returns the word and feature counts."""
    word_count = 0
    for position in range(U64(len(words))):
        word = cache.words[words[position]]
        buffers.distinct_words[U64(word_count)] = words[position]
        word_count += word[OCCURRENCE_COUNT] == 0
        word[OCCURRENCE_COUNT] += 1
    feature_count = 0
    for i in range(U64(word_count)):
        word = cache.words[buffers.distinct_words[i]]
        buffers.word_counts[i] = word[OCCURRENCE_COUNT]
        word[OCCURRENCE_COUNT] = 0
        first_feature = I64(word[FEATURE_OFFSETS])
        feature_count += I64(word[U64(len(word) - 1)]) - first_feature
        # These loads complete while the uncached families are summed.
        for offset in (0, 2, 4):
            prefetch_element(cache.features, first_feature + offset)
    return word_count, feature_count


@compile_subroutine
def weight_cached_families(
    parameters: EncodingParameters,
    groups: SpecGroups,
    cache: WordCache,
    words: np.ndarray,
    distinct_count: int,
    buffers: SumBuffers,
    model_count: int,
) -> tuple[int, int, int]:
    """Fill `buffers.features` with the cached features of `words`, and write their terms.

    Each weight is then the value of the feature's positive entry. Returns the numbers of distinct
    features, of cached terms, and of model terms, which start after the first `model_count`.
    """
    distinct_words = buffers.distinct_words[:distinct_count]
    end = I64(0)
    cached_count = I64(0)
    for spec_index in range(len(groups.cached)):
        spec = groups.cached[spec_index]
        column = U64(FEATURE_OFFSETS + spec_index)
        start = end
        first_term = cached_count
        is_single_word = spec_index < groups.single_word_count
        if is_single_word:
            is_unordered = spec.mode == ExtractionMode.WORD_NGRAMS
            source = distinct_words if is_unordered else words
            end = _merge_single_words(spec, cache, column, source, is_unordered, buffers, start)
        else:
            end, cached_count = _merge_ngrams(
                parameters.plain, cache, column, distinct_words, buffers, start, cached_count
            )
        buffers.family_offsets[spec_index + 1] = end
        if end == start:
            continue
        features = buffers.features[start:end]
        squared_norm = np.float32(0)
        for i in range(U64(len(features))):
            features[i].weight *= compute_damping(I64(features[i].count), parameters.plain)
            squared_norm += features[i].weight * features[i].weight
        scale = np.float32(compute_family_scale(parameters, spec.family, np.float64(squared_norm)))
        for i in range(U64(first_term), U64(cached_count)):
            buffers.cached_terms[i].value *= scale
        for i in range(U64(len(features))):
            feature = cache.features[features[i].index]
            weight = features[i].weight
            features[i].weight = weight * (scale * SEED_SCALE)
            if is_single_word:
                prefetch_row(cache.rows, feature.cached_row)
                buffers.cached_terms[U64(cached_count)].coordinate = feature.cached_row
                buffers.cached_terms[U64(cached_count)].value = weight * scale
                cached_count += 1
            else:
                # An n-gram that several words share is damped more than their rows assume.
                correction = weight - features[i].summed_weight
                write_seed_terms(buffers.model_terms, model_count, feature, correction * scale)
                model_count += NONZEROS * (abs(correction) > _MIN_CORRECTION)
    return end, cached_count, model_count


@compile_inline
def _merge_single_words(
    spec: np.record,
    cache: WordCache,
    column: np.uint64,
    words: np.ndarray,
    is_distinct: bool,
    buffers: SumBuffers,
    end: int,
) -> int:
    """Append a family's distinct features after the first `end`, and return their new number."""
    table_size = 0
    rank = 0
    weight = 1.0
    for position in range(U64(len(words))):
        index = cache.words[words[position], column]
        if index == cache.words[words[position], column + U64(1)]:
            continue
        rank += 1
        weight = compute_word_weight(spec, rank, weight)
        if weight == 0:
            break
        if rank == 1:
            table_size = clear_slots(buffers.slots, len(words))
        count = buffers.word_counts[position] if is_distinct else np.int32(1)
        total = np.float32(count * weight)
        end = _merge_feature(cache, buffers, table_size, end, index, count, total, np.float32(0))
    return end


@compile_inline
def _merge_ngrams(
    plain: bool,
    cache: WordCache,
    column: np.uint64,
    words: np.ndarray,
    buffers: SumBuffers,
    end: int,
    cached_count: int,
) -> tuple[int, int]:
    """Append the distinct n-grams, and one cached term per distinct word. Returns both counts."""
    ngram_count = 0
    for i in range(U64(len(words))):
        ngram_count += I64(cache.words[words[i], column + U64(1)] - cache.words[words[i], column])
    table_size = clear_slots(buffers.slots, ngram_count)
    for i in range(U64(len(words))):
        word = cache.words[words[i]]
        count = buffers.word_counts[i]
        weight = np.float32(count) * compute_damping(I64(count), plain)
        row = cache.features[word[column]].cached_row
        prefetch_row(cache.rows, row)
        buffers.cached_terms[U64(cached_count)].coordinate = row
        buffers.cached_terms[U64(cached_count)].value = weight
        cached_count += 1
        for index in range(U64(word[column]), U64(word[column + U64(1)])):
            end = _merge_feature(
                cache, buffers, table_size, end, np.uint32(index), count, np.float32(count), weight
            )
    return end, cached_count


@compile_inline
def _merge_feature(
    cache: WordCache,
    buffers: SumBuffers,
    table_size: int,
    end: int,
    index: np.uint32,
    count: np.int32,
    weight: np.float32,
    summed_weight: np.float32,
) -> int:
    """Add occurrences of the cached feature at `index`. Returns the number of distinct features."""
    cached = cache.features[index]
    slot = find_slot(buffers.slots, table_size, buffers.symbols, cached.symbol)
    if buffers.slots[slot] >= 0:
        feature = buffers.features[U64(buffers.slots[slot])]
        feature.count += count
        feature.weight += weight
        feature.summed_weight += summed_weight
        return end
    buffers.slots[slot] = end
    buffers.symbols[U64(end)] = cached.symbol
    feature = buffers.features[U64(end)]
    feature.index = index
    feature.count = count
    feature.weight = weight
    feature.summed_weight = summed_weight
    return end + 1
