"""The one kernel that turns a sequence of words into features, for text and for spaCy's tokens.

Its input is `codes`, an array of code points, and `spans`, of shape (position, channel). A
position is a word, or the boundary symbol at either end of a text. A channel is one spelling of
every word, such as its stem: a slice of `codes`, which is empty if the word has no such spelling.
In WORD_CHANNEL consecutive words are separated by one space, so a word n-gram is one slice.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ..vsa.hashing import U64, finalize_splitmix64, hash_slice, update_fnv1a
from ..vsa.jit import compile_inline, compile_subroutine
from ..vsa.ngram_products import pack_letters
from ..vsa.records import FEATURE_DTYPE

BOUNDARY_SYMBOL = "¦"
WORD_CHANNEL = 0
# Not a spelling: the range of characters or tokens that the word occupies in its source.
SOURCE_CHANNEL = 1
# The spellings that open and close a scope in the channel of a SCOPES spec.
SCOPE_START = "+"
SCOPE_END = "."
_SCOPE_START_CODE = ord(SCOPE_START)
_SCOPE_END_CODE = ord(SCOPE_END)


class ExtractionMode(IntEnum):
    """How a family's features are formed from the words that have a spelling in its channel."""

    # `min_length` to `max_length` words. Two or more can include a boundary symbol.
    WORD_NGRAMS = 0
    # The first `max_length` words, each with `decay` times the weight of the previous one.
    LEADING_WORDS = 1
    # Every word, with the weight 0.3 + 1 / rank.
    RANK_WEIGHTED = 2
    # Two words with one or two others between them.
    SKIP_BIGRAMS = 3
    # The `max_length` words after each SCOPE_START, up to any SCOPE_END.
    SCOPES = 4
    # Every word. Its `state` is a row of the word vectors, and is the symbol itself.
    VECTOR_ROWS = 5
    # `min_length` to `max_length` characters of a word with a space at either end.
    CHAR_NGRAMS = 6
    # The same, but a word that is too short for any n-gram is one itself.
    CHAR_NGRAMS_OR_WORD = 7
    # The same as CHAR_NGRAMS, continuing into the following words.
    CHAR_NGRAMS_ACROSS_WORDS = 8


# `state` is the FNV-1a state of `codes[start:end]`, so that no family hashes a word again.
SPAN_DTYPE = np.dtype([("start", "i4"), ("end", "i4"), ("state", "u8")], align=True)
NGRAM_SPEC_DTYPE = np.dtype(
    [
        ("mode", "i8"),
        ("family", "i8"),
        ("role", "i8"),
        ("channel", "i8"),
        ("min_length", "i8"),
        ("max_length", "i8"),
        # Whether a symbol is its packed letters, for EncodingKind.PRODUCT, instead of their hash.
        ("packs_letters", "i8"),
        ("decay", "f8"),
    ]
)

# The columns of `NgramOutput.locations`. A feature's name is a slice of `codes`; for a skip bigram
# it lacks the gap.
SOURCE_START, SOURCE_END, NAME_START, NAME_END, GAP_START, GAP_END = range(6)


class NgramOutput(NamedTuple):
    """Features, and for each a row of `locations` unless that array is empty."""

    features: np.ndarray
    locations: np.ndarray

    def truncate(self, feature_count: int) -> NgramOutput:
        """Return a view of the first `feature_count` features."""
        return NgramOutput(self.features[:feature_count], self.locations[:feature_count])

    def get_source_ranges(self) -> np.ndarray:
        """Return a copy of each feature's range in the source, of shape (feature_count, 2)."""
        return self.locations[:, SOURCE_START : SOURCE_END + 1].copy()


def allocate_ngram_output(capacity: int, *, with_locations: bool = True) -> NgramOutput:
    """Return uninitialized memory for `capacity` features."""
    locations = np.empty((capacity if with_locations else 0, GAP_END + 1), np.int32)
    return NgramOutput(np.empty(capacity, FEATURE_DTYPE), locations)


@compile_subroutine
def extract_ngrams(
    specs: np.ndarray,
    codes: np.ndarray,
    spans: np.ndarray,
    positions: np.ndarray,
    output: NgramOutput,
    count: int,
) -> int:
    """Write the features of one text to `output`, after its first `count`.

    `spans` starts and ends with a boundary symbol, and `positions` is uint64 scratch memory of
    at least its length. Returns the new count, or -1 if `output` may be too small.
    """
    last_position = len(spans) - 1
    text_length = spans[last_position, WORD_CHANNEL].start - spans[0, WORD_CHANNEL].start
    channel = -1
    word_count = 0
    for spec_index in range(len(specs)):
        spec = specs[spec_index]
        if spec.channel != channel:
            channel = spec.channel
            word_count = 0
            for position in range(U64(1), U64(last_position)):
                positions[U64(word_count + 1)] = position
                span = spans[position, U64(channel)]
                word_count += span.end > span.start
            positions[0] = 0
            positions[word_count + 1] = last_position
        if word_count == 0:
            continue
        words = positions[: word_count + 2]
        is_characters = spec.mode >= ExtractionMode.CHAR_NGRAMS
        start_count = text_length if is_characters else len(words)
        if count + start_count * (spec.max_length + 1) > len(output.features):
            return -1
        if is_characters:
            count = _extract_char_ngrams(spec, codes, spans, words, output, count)
        elif spec.mode == ExtractionMode.WORD_NGRAMS:
            count = _extract_word_ngrams(spec, codes, spans, words, output, count)
        elif spec.mode == ExtractionMode.SKIP_BIGRAMS:
            count = _extract_skip_bigrams(spec, codes, spans, words, output, count)
        elif spec.mode == ExtractionMode.SCOPES:
            count = _extract_scopes(spec, codes, spans, words, output, count)
        else:
            count = _extract_single_words(spec, codes, spans, words, output, count)
    return count


@compile_inline
def _write_feature(
    output: NgramOutput,
    index: int,
    spec: np.record,
    symbol: np.uint64,
    weight: float,
    spans: np.ndarray,
    first_position: int,
    last_position: int,
    name_start: int,
    name_end: int,
) -> int:
    feature = output.features[U64(index)]
    feature.symbol = symbol
    feature.role = spec.role
    feature.weight = weight
    feature.family = spec.family
    if len(output.locations):
        location = output.locations[U64(index)]
        location[SOURCE_START] = spans[first_position, SOURCE_CHANNEL].start
        location[SOURCE_END] = spans[last_position, SOURCE_CHANNEL].end
        location[NAME_START] = name_start
        location[NAME_END] = name_end
    return index + 1


@compile_inline
def compute_word_weight(spec: np.record, rank: int, previous_weight: float) -> float:
    """Return the weight of a single-word feature. From the first weight of 0 on, there are none."""
    if spec.mode == ExtractionMode.RANK_WEIGHTED:
        return 0.3 + 1 / rank
    if spec.mode != ExtractionMode.LEADING_WORDS or rank == 1:
        return 1.0
    return previous_weight * spec.decay if rank <= spec.max_length else 0.0


# In the functions below, `words` lists the positions that have a spelling in the spec's channel,
# between those of the two boundary symbols. Each returns the new number of features.


@compile_subroutine
def _extract_word_ngrams(
    spec: np.record,
    codes: np.ndarray,
    spans: np.ndarray,
    words: np.ndarray,
    output: NgramOutput,
    count: int,
) -> int:
    channel = U64(spec.channel)
    word_count = len(words) - 2
    for length in range(spec.min_length, spec.max_length + 1):
        margin = 1 if length == 1 else 0
        for first in range(margin, len(words) - length + 1 - margin):
            last = first + length - 1
            span = spans[words[U64(first)], channel]
            end = spans[words[U64(last)], channel].end
            symbol = finalize_splitmix64(update_fnv1a(span.state, codes, span.end, end))
            # A boundary symbol has no range in the source.
            first_word = words[U64(first if first else 1)]
            last_word = words[U64(last if last < word_count else word_count)]
            count = _write_feature(
                output, count, spec, symbol, 1.0, spans, first_word, last_word, span.start, end
            )
    return count


@compile_subroutine
def _extract_single_words(
    spec: np.record,
    codes: np.ndarray,
    spans: np.ndarray,
    words: np.ndarray,
    output: NgramOutput,
    count: int,
) -> int:
    weight = 1.0
    for rank in range(1, len(words) - 1):
        weight = compute_word_weight(spec, rank, weight)
        if weight == 0:
            break
        word = words[U64(rank)]
        span = spans[word, U64(spec.channel)]
        is_row = spec.mode == ExtractionMode.VECTOR_ROWS
        symbol = span.state if is_row else finalize_splitmix64(span.state)
        count = _write_feature(
            output, count, spec, symbol, weight, spans, word, word, span.start, span.end
        )
    return count


@compile_subroutine
def _extract_skip_bigrams(
    spec: np.record,
    codes: np.ndarray,
    spans: np.ndarray,
    words: np.ndarray,
    output: NgramOutput,
    count: int,
) -> int:
    for first in range(1, len(words) - 3):
        first_word = words[U64(first)]
        head = spans[first_word, U64(spec.channel)]
        state = update_fnv1a(head.state, codes, head.end, np.int32(head.end + 1))
        for second in range(first + 2, first + 4 if first + 4 < len(words) else len(words) - 1):
            last_word = words[U64(second)]
            tail = spans[last_word, U64(spec.channel)]
            symbol = finalize_splitmix64(update_fnv1a(state, codes, tail.start, tail.end))
            if len(output.locations):
                output.locations[U64(count), GAP_START] = head.end + 1
                output.locations[U64(count), GAP_END] = tail.start
            count = _write_feature(
                output, count, spec, symbol, 1.0, spans, first_word, last_word, head.start, tail.end
            )
    return count


@compile_subroutine
def _extract_scopes(
    spec: np.record,
    codes: np.ndarray,
    spans: np.ndarray,
    words: np.ndarray,
    output: NgramOutput,
    count: int,
) -> int:
    for rank in range(1, len(words) - 1):
        word = words[U64(rank)]
        is_cue = codes[spans[word, U64(spec.channel)].start] == _SCOPE_START_CODE
        remaining_count = spec.max_length if is_cue else 0
        while remaining_count and word < U64(len(spans) - 2):
            word += U64(1)
            marker = spans[word, U64(spec.channel)]
            if marker.end > marker.start and codes[marker.start] == _SCOPE_END_CODE:
                break
            span = spans[word, WORD_CHANNEL]
            if span.end > span.start:
                remaining_count -= 1
                symbol = finalize_splitmix64(span.state)
                count = _write_feature(
                    output, count, spec, symbol, 1.0, spans, word, word, span.start, span.end
                )
    return count


@compile_subroutine
def _extract_char_ngrams(
    spec: np.record,
    codes: np.ndarray,
    spans: np.ndarray,
    words: np.ndarray,
    output: NgramOutput,
    count: int,
) -> int:
    channel = U64(spec.channel)
    crosses_words = spec.mode == ExtractionMode.CHAR_NGRAMS_ACROSS_WORDS
    keeps_short_words = spec.mode == ExtractionMode.CHAR_NGRAMS_OR_WORD
    packs_letters = spec.packs_letters
    text_end = spans[len(spans) - 1, channel].start
    for length in range(spec.min_length, spec.max_length + 1):
        for rank in range(1, len(words) - 1):
            word = words[U64(rank)]
            # An n-gram starts at the space before the word or at one of its characters.
            start = spans[word, channel].start - 1
            word_end = spans[word, channel].end
            limit = text_end if crosses_words else word_end + 1
            end = start + length
            if keeps_short_words and length == spec.min_length:
                end = end if end < limit else limit
            last_rank = rank
            while end <= limit and start < word_end:
                while crosses_words and spans[words[last_rank], channel].end + 1 < end:
                    last_rank += 1
                symbol = (
                    pack_letters(codes, start, end)
                    if packs_letters
                    else hash_slice(codes, start, end)
                )
                last_word = words[U64(last_rank)]
                name_range = (np.int32(start), np.int32(end))
                count = _write_feature(
                    output, count, spec, symbol, 1.0, spans, word, last_word, *name_range
                )
                start += 1
                end += 1
    return count
