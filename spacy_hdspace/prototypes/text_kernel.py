"""The kernel that takes a text from its bytes to its scores and label.

It computes what `extract_texts`, `encode_records` and `score_records` compute. The families that
depend on one word are read from a `WordCache`; the others run through the shared subroutines.
Repeated features and colliding coordinates are accounted for, so the result is exact.
"""

from typing import NamedTuple

import numpy as np

from ..text.ngram_kernel import NgramOutput
from ..text.segmentation_kernel import (
    ACCENTED_CHANNEL,
    NEEDS_MEMORY,
    TextBuffers,
    TextTables,
    extract_word_features,
    find_lookup_slot,
    segment_text,
)
from ..vsa.hash_table import clear_slots
from ..vsa.hashing import I64, U64
from ..vsa.jit import compile_buffer_kernel, compile_inline, compile_subroutine
from ..vsa.kernel_arguments import EncodingBuffers, EncodingParameters
from ..vsa.packed_arguments import unpack_argument
from ..vsa.summation_kernel import count_max_entries, sum_row
from ..vsa.weighting_kernel import weight_row
from .cached_families import SumBuffers, count_distinct_words, weight_cached_families
from .prediction import (
    LOW_COVERAGE,
    NO_FEATURES,
    UNKNOWN_CONTENT,
    WORDLESS,
    RejectionRule,
    select_best_label,
)
from .simd import prefetch_element
from .sparse_matmul import multiply_vector
from .weights import MAX_COVERAGE_WEIGHT, WeightTable
from .word_cache import (
    WORD_COUNT,
    SpecGroups,
    WordCache,
    add_word,
    complete_words,
    prefetch_row,
)
from .word_vector_block import WordVectorBlock, measure_block, score_block

# A status, beside NEEDS_MEMORY and NEEDS_CHARACTERS.
NEEDS_CACHE = -3


class ScoringBuffers(NamedTuple):
    """Scratch memory for one text."""

    # The index in the cache of the word at each position.
    text_words: np.ndarray
    # The uncached features after weighting, and their sum.
    weighted: np.ndarray
    entries: np.ndarray
    # The scores of the text, of the cached rows, and of the word vectors.
    scores: np.ndarray
    block_terms: np.ndarray


class Workspace(NamedTuple):
    """The kernel's parameters and memory. One thread at a time uses it."""

    text_tables: TextTables
    first_code: int
    groups: SpecGroups
    parameters: EncodingParameters
    # For each family, whether it carries a text's topic.
    is_content: np.ndarray
    weight_table: WeightTable
    block: WordVectorBlock
    rejection_rule: RejectionRule
    cache: WordCache
    text_buffers: TextBuffers
    ngrams: NgramOutput
    encoding_buffers: EncodingBuffers
    sum_buffers: SumBuffers
    buffers: ScoringBuffers


@compile_buffer_kernel
def score_texts(
    packed_workspace: np.ndarray,
    data: bytes,
    next_byte: int,
    first_row: int,
    best_labels: np.ndarray,
    results: np.ndarray,
) -> tuple[int, int, int]:
    """Fill `best_labels` and, unless it is empty, each row of `results`: scores, coverage, flags.

    Returns a status, and the row and byte to resume from if it is not 0. After NEEDS_CACHE, the
    word cache must be replaced.
    """
    workspace = unpack_argument(packed_workspace)
    tables = workspace.text_tables
    text_buffers = workspace.text_buffers
    rule = workspace.rejection_rule
    scores = workspace.buffers.scores
    column_count = len(workspace.weight_table.intercepts)
    for row in range(first_row, len(best_labels)):
        text = segment_text(tables, text_buffers, data, next_byte, workspace.first_code)
        if text.position_count < 0:
            return text.position_count, row, next_byte
        spans = text_buffers.spans[: text.position_count]
        status = _find_words(workspace, spans, text.next_code)
        if status < 0:
            return status, row, next_byte
        feature_count, _ = extract_word_features(
            tables,
            text_buffers,
            workspace.groups.uncached,
            spans,
            text.next_code,
            workspace.ngrams,
            I64(0),
        )
        if feature_count < 0:
            return feature_count, row, next_byte
        words = workspace.buffers.text_words[: len(spans) - 2]
        features = workspace.ngrams.features[:feature_count]
        coverage, flags = _score_words(workspace, words, features)
        if flags < 0:
            return flags, row, next_byte
        flags += WORDLESS * text.is_wordless
        best_labels[row] = select_best_label(scores[0], coverage, np.uint8(flags), rule)[0]
        if len(results):
            for column in range(column_count):
                results[row, column] = scores[0, column]
            results[row, column_count] = coverage
            results[row, column_count + 1] = flags
        next_byte = text.next_byte
    return 0, 0, 0


@compile_inline
def _find_words(workspace: Workspace, spans: np.ndarray, next_code: int) -> int:
    """Fill `text_words`, adding new words to the cache. Returns a status."""
    cache = workspace.cache
    specs = workspace.groups.cached
    first_new_word = cache.sizes[WORD_COUNT]
    status = 0
    for position in range(1, len(spans) - 1):
        key = _get_word_key(spans, position)
        prefetch_element(cache.slots, I64(key & U64(len(cache.slots) - 1)))
    for position in range(1, len(spans) - 1):
        key = _get_word_key(spans, position)
        slot = cache.slots[find_lookup_slot(cache.slots, key)]
        if slot.end == 0:
            # Its neighbours stand for the boundaries, which these families do not read.
            feature_count, _ = extract_word_features(
                workspace.text_tables,
                workspace.text_buffers,
                specs,
                spans[position - 1 : position + 2],
                next_code,
                workspace.ngrams,
                I64(0),
            )
            if feature_count < 0:
                status = feature_count
                break
            features = workspace.ngrams.features[:feature_count]
            slot.key = key
            slot.end = add_word(cache, specs, workspace.parameters, features)
            if slot.end == 0:
                return NEEDS_CACHE
        workspace.buffers.text_words[U64(position - 1)] = slot.end
        prefetch_element(cache.words, slot.end * cache.words.shape[1])
    if cache.sizes[WORD_COUNT] > first_new_word:
        terms = workspace.sum_buffers.model_terms
        complete_words(cache, first_new_word, workspace.weight_table, terms)
    return status


@compile_inline
def _get_word_key(spans: np.ndarray, position: int) -> np.uint64:
    state = spans[U64(position), ACCENTED_CHANNEL].state
    return state ^ state >> U64(32)


@compile_inline
def _score_words(
    workspace: Workspace, words: np.ndarray, uncached_features: np.ndarray
) -> tuple[np.float32, int]:
    """Fill the first row of `scores`. Returns the coverage, and the flags or NEEDS_MEMORY."""
    parameters = workspace.parameters
    table = workspace.weight_table
    block = workspace.block
    encoding_buffers = workspace.encoding_buffers
    buffers = workspace.buffers
    cache = workspace.cache
    sums = workspace.sum_buffers

    distinct_count, cached_feature_count = count_distinct_words(cache, words, sums)
    count = weight_row(parameters, encoding_buffers, uncached_features, buffers.weighted)
    # The block's features are the last, and `weight_row` has left their sum in its buffer.
    block_terms = buffers.block_terms[:0]
    while count and buffers.weighted[count - 1].family == block.family:
        block_terms = buffers.block_terms[:]
        count -= 1
    block_scale = encoding_buffers.family_scales[block.family]
    block_scores = buffers.scores[2]
    score_block(block, encoding_buffers.word_vector_sum, block_scale, block_terms, block_scores)
    weighted = buffers.weighted[:count]
    capacity = count_max_entries(parameters, weighted)
    if capacity > len(buffers.entries) or cached_feature_count >= len(sums.features):
        return np.float32(0), NEEDS_MEMORY
    entries = buffers.entries[:capacity]
    # The dense vector merges entries of one coordinate, unless they would overflow `entries`.
    is_full = capacity == parameters.width
    slots = encoding_buffers.slots
    table_size = clear_slots(slots, capacity) if is_full else 0
    entry_count = sum_row(parameters, encoding_buffers, weighted, entries, I64(0), table_size)
    for i in range(U64(entry_count)):
        prefetch_element(table.coordinate_to_row, I64(entries[i].coordinate))
        prefetch_element(sums.vector, I64(entries[i].coordinate))

    feature_count, cached_count, model_count = weight_cached_families(
        parameters, workspace.groups, cache, words, distinct_count, sums, entry_count
    )
    squared_norm, coverage = _measure_vector(
        table, block, block_terms, cache.features, sums, entries[:entry_count], feature_count
    )
    scores = buffers.scores[0]
    cached_scores = buffers.scores[1]
    multiply_vector(sums.cached_terms, I64(0), cached_count, cache.rows, cached_scores)
    multiply_vector(sums.model_terms, I64(0), model_count, table.weights, scores)
    scale = np.float32(1) / np.sqrt(squared_norm) if squared_norm > 0 else np.float32(0)
    for column in range(U64(len(table.intercepts))):
        product = scores[column] + cached_scores[column] + block_scores[column]
        scores[column] = product * scale + table.intercepts[column]
    if coverage >= LOW_COVERAGE:
        return coverage, 0

    # A text with little coverage is measured again with its content families alone.
    flags = NO_FEATURES * (squared_norm == 0)
    count = 0
    for i in range(U64(len(weighted))):
        weighted[U64(count)] = weighted[i]
        count += workspace.is_content[weighted[i].family]
    table_size = clear_slots(slots, capacity) if is_full else 0
    entry_count = sum_row(
        parameters, encoding_buffers, weighted[:count], entries, I64(0), table_size
    )
    if not workspace.is_content[block.family]:
        block_terms = block_terms[:0]
    for spec_index in range(len(workspace.groups.cached)):
        if not workspace.is_content[workspace.groups.cached[spec_index].family]:
            start = U64(sums.family_offsets[spec_index])
            for i in range(start, U64(sums.family_offsets[spec_index + 1])):
                sums.features[i].weight = 0
    squared_norm, content_coverage = _measure_vector(
        table, block, block_terms, cache.features, sums, entries[:entry_count], feature_count
    )
    if squared_norm > 0 and content_coverage < workspace.rejection_rule.min_content_coverage:
        flags += UNKNOWN_CONTENT
    return coverage, flags


@compile_subroutine
def _measure_vector(
    table: WeightTable,
    block: WordVectorBlock,
    block_terms: np.ndarray,
    cached_features: np.ndarray,
    sums: SumBuffers,
    entries: np.ndarray,
    feature_count: int,
) -> tuple[np.float32, np.float32]:
    """Return the squared norm and the coverage of the sum of a text's three parts.

    They are `block_terms`, `entries` and `sums.features`. The model terms of `entries` are
    written too.
    """
    vector = sums.vector
    for i in range(U64(len(entries))):
        coordinate = np.uint32(entries[i].coordinate)
        row = table.coordinate_to_row[coordinate]
        prefetch_row(table.weights, row)
        prefetch_element(table.coverage_weights, I64(row))
        sums.model_terms[i].coordinate = row
        sums.model_terms[i].value = entries[i].value
        vector[coordinate] += entries[i].value
    for i in range(U64(feature_count)):
        feature = cached_features[sums.features[i].index]
        weight = sums.features[i].weight
        vector[feature.positive] += weight
        vector[feature.negative] -= weight
    squared_norm, covered = measure_block(block, block_terms, vector)

    # A coordinate that several features share is counted once, since reading clears it.
    for i in range(U64(feature_count)):
        feature = cached_features[sums.features[i].index]
        positive = _pop_square(vector, feature.positive)
        negative = _pop_square(vector, feature.negative)
        positive_covered = positive * np.float32(feature.positive_coverage)
        squared_norm += positive + negative
        covered += positive_covered + negative * np.float32(feature.negative_coverage)
    for i in range(U64(len(entries))):
        square = _pop_square(vector, np.uint32(entries[i].coordinate))
        coverage_weight = table.coverage_weights[np.uint32(sums.model_terms[i].coordinate)]
        squared_norm += square
        covered += square * np.float32(coverage_weight)
    if squared_norm <= 0:
        return np.float32(0), np.float32(0)
    return squared_norm, covered / (squared_norm * np.float32(MAX_COVERAGE_WEIGHT))


@compile_inline
def _pop_square(vector: np.ndarray, coordinate: np.uint32) -> np.float32:
    value = vector[coordinate]
    vector[coordinate] = 0
    return value * value
