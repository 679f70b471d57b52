"""The kernels that normalize UTF-8 text, split it into words, and spell each word's channels."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from ..vsa.hashing import FNV_OFFSET_BASIS, FNV_PRIME, I64, U64, finalize_splitmix64, update_fnv1a
from ..vsa.jit import compile_inline, compile_subroutine
from .character_table import (
    CODE_POINT_MASK,
    CONTINUES_SHIFT,
    EXPANSION_STARTS,
    HAS_NEXT,
    IS_DIGIT,
    IS_IGNORED,
    IS_MARK,
    IS_PUNCTUATION,
    IS_SPACE,
    JOIN_CLASS_MASK,
    NO_JOIN,
    OFFERS_SHIFT,
    UNACCENTED_SHIFT,
)
from .ngram_kernel import (
    BOUNDARY_SYMBOL,
    SOURCE_CHANNEL,
    WORD_CHANNEL,
    NgramOutput,
    extract_ngrams,
)
from .preparation import TEXT_SEPARATOR

# Why a kernel stopped before a text. Its caller removes the cause and resumes.
NEEDS_MEMORY = -1
NEEDS_CHARACTERS = -2

ACCENTED_CHANNEL = SOURCE_CHANNEL + 1
FIRST_DERIVED_CHANNEL = ACCENTED_CHANNEL + 1
# A shorter word is most often a function word, in any language.
MIN_STEMMED_LENGTH = 4

_SEPARATOR_BYTE = TEXT_SEPARATOR[0]
_BOUNDARY_CODE = ord(BOUNDARY_SYMBOL)
_SPACE, _APOSTROPHE, _LETTER_D, _LETTER_N, _LETTER_T, _LETTER_X = map(ord, " 'dntx")
_SPELLING_MASK = (1 << CONTINUES_SHIFT) - 1
_JOIN_MASK = JOIN_CLASS_MASK << CONTINUES_SHIFT | IS_MARK
_MAX_SHAPE_RUN = 4


class Spelling(IntEnum):
    """How a derived channel is computed from a word."""

    # The first `length` characters of a word of at least MIN_STEMMED_LENGTH.
    PREFIX = 0
    # For a word with a digit: "d" for each digit and "x" for each other character.
    SHAPE = 1
    # The span that the word's hash has in `lookup[start : start + length]`.
    LOOKUP = 2
    # The accented word, if `vector_lookup` has it. The start of its slot is its state.
    VECTOR_LOOKUP = 3


# A normalized character: its entry in the character table, and its index in the source text.
CHARACTER_DTYPE = np.dtype([("entry", "i8"), ("source_index", "i8")])
CHANNEL_DTYPE = np.dtype([("spelling", "i8"), ("start", "i8"), ("length", "i8")])
# A slot of an open-addressing hash table. An empty slot has an empty span.
LOOKUP_DTYPE = np.dtype([("key", "u8"), ("start", "i4"), ("end", "i4")])


class TextTables(NamedTuple):
    """The read-only data that defines the features of a text."""

    characters: np.ndarray
    channels: np.ndarray
    lookup: np.ndarray
    vector_lookup: np.ndarray
    specs: np.ndarray


class TextBuffers(NamedTuple):
    """Scratch memory. `codes` starts with the values of `TextTables.lookup`."""

    characters: np.ndarray
    codes: np.ndarray
    spans: np.ndarray
    positions: np.ndarray


class Segmentation(NamedTuple):
    """The result of `segment_text`."""

    # The number of `TextBuffers.spans` in use, or NEEDS_MEMORY or NEEDS_CHARACTERS.
    position_count: int
    next_byte: int
    next_code: int
    is_wordless: bool


@compile_subroutine
def segment_text(
    tables: TextTables, buffers: TextBuffers, data: bytes, first_byte: int, first_code: int
) -> Segmentation:
    """Split the text that starts at `data[first_byte]` into words.

    Their spellings are written to `buffers.codes` from `first_code` on.
    """
    length, next_byte = _normalize_text(tables.characters, data, first_byte, buffers.characters)
    # Each character can be a word with a space after it.
    channel_size = 2 * length + 4
    if first_code + channel_size * (2 + len(tables.channels)) > len(buffers.codes):
        length = length if length < 0 else NEEDS_MEMORY
    if length < 0:
        return Segmentation(length, first_byte, first_code, False)
    position_count, is_wordless = _segment_words(
        buffers.characters[:length], buffers.codes, first_code, channel_size, buffers.spans
    )
    return Segmentation(position_count, next_byte, first_code + 2 * channel_size, is_wordless)


@compile_subroutine
def extract_word_features(
    tables: TextTables,
    buffers: TextBuffers,
    specs: np.ndarray,
    spans: np.ndarray,
    next_code: int,
    output: NgramOutput,
    feature_count: int,
) -> tuple[int, int]:
    """Append to `output` the features of `specs` for the words between the ends of `spans`.

    Returns the new number of features or NEEDS_MEMORY, and the next free index of the codes.
    """
    for spec_index in range(len(specs)):
        if specs[spec_index].channel >= FIRST_DERIVED_CHANNEL:
            index = specs[spec_index].channel - FIRST_DERIVED_CHANNEL
            next_code = _derive_channel(tables, index, buffers.codes, next_code, spans)
    count = extract_ngrams(specs, buffers.codes, spans, buffers.positions, output, feature_count)
    return count if count >= 0 else NEEDS_MEMORY, next_code


@compile_subroutine
def _normalize_text(
    table: np.ndarray, data: bytes, byte_index: int, characters: np.ndarray
) -> tuple[int, int]:
    """Return the number of characters written, or a status, and the start of the next text."""
    length = 0
    source_index = 0
    previous = 0
    second_previous = 0
    while byte_index < len(data) and data[byte_index] != _SEPARATOR_BYTE:
        code_point = I64(data[byte_index])
        byte_index += 1
        if code_point >= 0x80:
            continuation_count = 1 + (code_point >= 0xE0) + (code_point >= 0xF0)
            code_point &= 0x3F >> continuation_count
            for _ in range(continuation_count):
                code_point = code_point << 6 | data[byte_index] & 0x3F
                byte_index += 1
        entry = table[U64(code_point)]
        if entry == 0:
            return NEEDS_CHARACTERS, byte_index
        next_index = 0
        while entry & IS_IGNORED == 0:
            character = entry & ~HAS_NEXT
            # A row of dashes or dots says no more than two of them.
            is_third = (character == previous) & (character == second_previous)
            if not (is_third and character & _JOIN_MASK == 0):
                if length == len(characters):
                    return NEEDS_MEMORY, byte_index
                characters[U64(length)].entry = character
                characters[U64(length)].source_index = source_index
                length += 1
                second_previous = previous
                previous = character
            if entry & HAS_NEXT == 0:
                break
            next_index = next_index + 1 if next_index else table[EXPANSION_STARTS + code_point]
            entry = table[next_index]
        source_index += 1
    return length, byte_index + 1


@compile_subroutine
def _segment_words(
    characters: np.ndarray, codes: np.ndarray, first_code: int, channel_size: int, spans: np.ndarray
) -> tuple[int, bool]:
    """Fill the word, source and accented channels.

    Returns the number of positions, and whether the text has only punctuation.
    """
    word_end = _write_boundary(codes, first_code, spans[0, WORD_CHANNEL])
    accented_end = first_code + channel_size
    position = U64(1)
    shared_flags = IS_PUNCTUATION
    index = I64(0)
    while index < len(characters):
        entry = characters[U64(index)].entry
        # An accent without a base character has no unaccented spelling.
        if entry & IS_SPACE or entry >> UNACCENTED_SHIFT & CODE_POINT_MASK == 0:
            index += 1
            continue
        first_index = index
        word_start = word_end
        accented_start = accented_end
        state = FNV_OFFSET_BASIS
        accented_state = FNV_OFFSET_BASIS
        shared_flags &= entry
        word_flags = 0
        offered_class = NO_JOIN
        while True:
            accented = entry & CODE_POINT_MASK
            if _starts_clitic(characters, index, accented):
                if index > first_index:
                    break
                for offset in range(1, 3):
                    following = characters[index + offset]
                    following.entry = following.entry & _SPELLING_MASK | IS_MARK
            unaccented = entry >> UNACCENTED_SHIFT & CODE_POINT_MASK
            if unaccented:
                codes[U64(word_end)] = unaccented
                word_end += 1
                state = (state ^ U64(unaccented)) * FNV_PRIME
            if accented:
                codes[U64(accented_end)] = accented
                accented_end += 1
                accented_state = (accented_state ^ U64(accented)) * FNV_PRIME
            word_flags |= entry
            if entry & IS_MARK == 0:
                offered_class = entry >> OFFERS_SHIFT & JOIN_CLASS_MASK
            index += 1
            entry = characters[U64(index)].entry if index < len(characters) else IS_SPACE
            continues = entry >> CONTINUES_SHIFT & JOIN_CLASS_MASK == offered_class
            if not (continues & (offered_class != NO_JOIN)) | (entry & IS_MARK != 0):
                break
        _write_span(spans[position, WORD_CHANNEL], word_start, word_end, state)
        _write_span(spans[position, ACCENTED_CHANNEL], accented_start, accented_end, accented_state)
        source_start = characters[U64(first_index)].source_index
        source_end = characters[U64(index - 1)].source_index + 1
        # The source has no spelling to hash, so its state holds the flags of the characters.
        _write_span(spans[position, SOURCE_CHANNEL], source_start, source_end, U64(word_flags))
        codes[U64(word_end)] = _SPACE
        word_end += 1
        position += U64(1)
        # Skipping a space here takes no branch.
        index += (entry & IS_SPACE) != 0
    _write_boundary(codes, word_end, spans[position, WORD_CHANNEL])
    return I64(position) + 1, shared_flags != 0


@compile_inline
def _starts_clitic(characters: np.ndarray, index: int, code_point: int) -> bool:
    """Whether the `code_point` at `index` starts "n't", which is a word of its own."""
    # An apostrophe is much rarer than an "n", so this order is easier to predict.
    return (
        index + 2 < len(characters)
        and characters[U64(index + 1)].entry & CODE_POINT_MASK == _APOSTROPHE
        and characters[U64(index + 2)].entry & CODE_POINT_MASK == _LETTER_T
        and code_point == _LETTER_N
    )


@compile_inline
def _write_span(span: np.record, start: int, end: int, state: np.uint64) -> None:
    span.start = start
    span.end = end
    span.state = state


@compile_inline
def _write_boundary(codes: np.ndarray, index: int, span: np.record) -> int:
    codes[index] = _BOUNDARY_CODE
    codes[index + 1] = _SPACE
    _write_span(span, index, index + 1, (FNV_OFFSET_BASIS ^ U64(_BOUNDARY_CODE)) * FNV_PRIME)
    return index + 2


@compile_subroutine
def _derive_channel(
    tables: TextTables, index: int, codes: np.ndarray, next_code: int, spans: np.ndarray
) -> int:
    """Fill the channel that `tables.channels[index]` describes. Returns the next free code."""
    spelling = tables.channels[index].spelling
    max_length = tables.channels[index].length
    lookup = tables.lookup[tables.channels[index].start :][:max_length]
    source_channel = WORD_CHANNEL
    if spelling == Spelling.VECTOR_LOOKUP:
        lookup = tables.vector_lookup
        source_channel = ACCENTED_CHANNEL
    for position in range(U64(1), U64(len(spans) - 1)):
        word = spans[position, U64(source_channel)]
        start = I64(word.start)
        end = start
        state = FNV_OFFSET_BASIS
        if spelling == Spelling.PREFIX:
            length = word.end - start
            if length >= MIN_STEMMED_LENGTH:
                end += length if length < max_length else max_length
        elif spelling == Spelling.SHAPE:
            if spans[position, SOURCE_CHANNEL].state & U64(IS_DIGIT):
                end = _write_shape(tables.characters, codes, start, I64(word.end), next_code)
                start = next_code
                next_code = end
        else:
            slot = lookup[find_lookup_slot(lookup, finalize_splitmix64(word.state))]
            if spelling == Spelling.VECTOR_LOOKUP:
                end = I64(word.end) if slot.end else start
                state = U64(slot.start)
            else:
                start = I64(slot.start)
                end = I64(slot.end)
        if spelling != Spelling.VECTOR_LOOKUP:
            state = update_fnv1a(state, codes, start, end)
        _write_span(spans[position, U64(FIRST_DERIVED_CHANNEL + index)], start, end, state)
    return next_code


@compile_subroutine
def _write_shape(table: np.ndarray, codes: np.ndarray, start: int, end: int, target: int) -> int:
    """Write the shape of `codes[start:end]` at `target`, and return its end."""
    previous = 0
    run_length = 0
    for i in range(U64(start), U64(end)):
        letter = _LETTER_D if table[codes[i]] & IS_DIGIT else _LETTER_X
        run_length = run_length + 1 if letter == previous else 1
        previous = letter
        if run_length <= _MAX_SHAPE_RUN:
            codes[target] = letter
            target += 1
    return target


@compile_inline
def find_lookup_slot(table: np.ndarray, key: np.uint64) -> np.uint64:
    """Return the slot of a LOOKUP_DTYPE table that holds `key`, or the empty one where it belongs.

    The table's length is a power of two.
    """
    mask = U64(len(table) - 1)
    slot = key & mask
    while table[slot].key != key and table[slot].end != 0:
        slot = (slot + U64(1)) & mask
    return slot
