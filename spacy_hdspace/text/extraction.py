"""Feature records from strings."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ..vsa.hashing import I64, to_code_points
from ..vsa.jit import compile_buffer_kernel
from .character_table import CHARACTER_TABLE, is_separator, register_characters
from .ngram_kernel import (
    SPAN_DTYPE,
    WORD_CHANNEL,
    ExtractionMode,
    NgramOutput,
    allocate_ngram_output,
)
from .preparation import compose_characters, encode_texts, remove_markup
from .segmentation_kernel import (
    ACCENTED_CHANNEL,
    CHANNEL_DTYPE,
    CHARACTER_DTYPE,
    FIRST_DERIVED_CHANNEL,
    LOOKUP_DTYPE,
    NEEDS_CHARACTERS,
    Spelling,
    TextBuffers,
    TextTables,
    extract_word_features,
    segment_text,
)
from .specs import CompiledSpecs, NgramSpec, TextSpec, build_lookup_table, pack_ngram_specs

WORD_SPEC = NgramSpec(ExtractionMode.WORD_NGRAMS, "word")

_WORD_BATCH_SIZE = 20_000


class TextFeatures(NamedTuple):
    """The features of several texts.

    output (NgramOutput): The features. Source ranges are character offsets in the composed text.
    offsets (np.ndarray): Text i has the features from `offsets[i]` to `offsets[i + 1]`.
    codes (np.ndarray): The code points that `output.locations` refers to for names.
    """

    output: NgramOutput
    offsets: np.ndarray
    codes: np.ndarray


class WordHashes(NamedTuple):
    """The indices of the strings that are one word each, and the symbols of those words."""

    indices: np.ndarray
    hashes: np.ndarray


def compile_text_specs(specs: Mapping[int, TextSpec]) -> CompiledSpecs:
    """Build the kernel's tables.

    specs (Mapping[int, TextSpec]): The specs, keyed by family index.
    RETURNS (CompiledSpecs): The tables, with an empty `vector_lookup`.
    """
    channel_indices = []
    channels: list[tuple[Spelling, int, int]] = []
    lookup = np.zeros(0, LOOKUP_DTYPE)
    lookup_values = ""
    for spec in specs.values():
        if spec.spelling is None:
            channel_indices.append(ACCENTED_CHANNEL if spec.keeps_accents else WORD_CHANNEL)
            continue
        channel_indices.append(FIRST_DERIVED_CHANNEL + len(channels))
        if spec.spelling != Spelling.LOOKUP:
            channels.append((spec.spelling, 0, spec.prefix_length))
            continue
        value_spans = {}
        for value in dict.fromkeys(spec.lookup.values()):
            value_spans[value] = (len(lookup_values), len(lookup_values) + len(value))
            lookup_values += value
        spans = np.array([value_spans[value] for value in spec.lookup.values()], np.int32)
        words = hash_single_words(list(spec.lookup))
        table = build_lookup_table(words.hashes, spans.reshape(-1, 2)[words.indices])
        channels.append((spec.spelling, len(lookup), len(table)))
        lookup = np.concatenate([lookup, table])
    ngram_specs = {family_index: spec.ngrams for family_index, spec in specs.items()}
    tables = TextTables(
        characters=CHARACTER_TABLE,
        channels=np.array(channels, CHANNEL_DTYPE),
        lookup=lookup,
        vector_lookup=np.zeros(1, LOOKUP_DTYPE),
        specs=pack_ngram_specs(ngram_specs, channel_indices),
    )
    return CompiledSpecs(tables, to_code_points(lookup_values))


@cache
def compile_word_specs() -> CompiledSpecs:
    """Return the specs of `WORD_SPEC` alone: each word, case-folded and without accents."""
    return compile_text_specs({0: TextSpec(WORD_SPEC)})


def hash_single_words(strings: Sequence[str], keeps_accents: bool = False) -> WordHashes:
    """Normalize the keys of a word list as the words of a text are.

    strings (Sequence[str]): The keys. One that is not exactly one word is left out.
    keeps_accents (bool): Whether to hash the words with their accents.
    RETURNS (WordHashes): The symbols.
    """
    spec = TextSpec(NgramSpec(ExtractionMode.WORD_NGRAMS, "word"), keeps_accents=keeps_accents)
    specs = compile_text_specs({0: spec})
    indices = [np.zeros(0, np.int64)]
    hashes = [np.zeros(0, np.uint64)]
    for start in range(0, len(strings), _WORD_BATCH_SIZE):
        extracted = extract_texts(specs, strings[start : start + _WORD_BATCH_SIZE])
        rows = np.flatnonzero(np.diff(extracted.offsets) == 1)
        indices.append(start + rows)
        hashes.append(extracted.output.features["symbol"][extracted.offsets[rows]])
    return WordHashes(np.concatenate(indices), np.concatenate(hashes))


def is_wordless(text: str) -> bool:
    """Return whether a text has only punctuation and whitespace, as `segment_text` finds."""
    if text[:1].isalnum() and text[:1].isascii():
        return False
    return all(map(is_separator, set(compose_characters(remove_markup(text)))))


def allocate_text_buffers(specs: CompiledSpecs, max_length: int, total_length: int) -> TextBuffers:
    """Return scratch memory for texts with the given largest and total number of characters."""
    channel_count = FIRST_DERIVED_CHANNEL + len(specs.tables.channels)
    codes = np.empty(len(specs.lookup_codes) + 2 * (total_length + 2) * channel_count, np.uint32)
    codes[: len(specs.lookup_codes)] = specs.lookup_codes
    return TextBuffers(
        characters=np.empty(max_length, CHARACTER_DTYPE),
        codes=codes,
        spans=np.empty((max_length + 2, channel_count), SPAN_DTYPE),
        positions=np.empty(max_length + 2, np.uint64),
    )


def extract_texts(specs: CompiledSpecs, texts: Sequence[str]) -> TextFeatures:
    """Normalize and segment texts, and extract their features.

    specs (CompiledSpecs): The families.
    texts (Sequence[str]): The texts.
    RETURNS (TextFeatures): The features.
    """
    data = encode_texts(texts)
    offsets = np.zeros(len(texts) + 1, np.int64)
    max_length = max(map(len, texts), default=0)
    # Pages that are not written take no memory, so a generous first guess costs nothing.
    for headroom in (2**exponent for exponent in range(1, 32)):
        total_length = len(data) + 2 * len(texts)
        buffers = allocate_text_buffers(specs, headroom * max_length, headroom // 2 * total_length)
        output = allocate_ngram_output(headroom * (total_length + 8 * max_length + 32))
        arguments = (specs.tables, buffers, output, data, len(specs.lookup_codes))
        while (code_count := _extract_rows(*arguments, offsets)) == NEEDS_CHARACTERS:
            register_characters(data)
        if code_count >= 0:
            break
    return TextFeatures(
        output=output.truncate(offsets[-1]),
        offsets=offsets,
        codes=buffers.codes[:code_count],
    )


@compile_buffer_kernel
def _extract_rows(
    tables: TextTables,
    buffers: TextBuffers,
    output: NgramOutput,
    data: bytes,
    next_code: int,
    offsets: np.ndarray,
) -> int:
    """Return the number of `buffers.codes` in use, or a negative status."""
    next_byte = I64(0)
    for row in range(len(offsets) - 1):
        text = segment_text(tables, buffers, data, next_byte, next_code)
        if text.position_count < 0:
            return text.position_count
        spans = buffers.spans[: text.position_count]
        offsets[row + 1], next_code = extract_word_features(
            tables, buffers, tables.specs, spans, text.next_code, output, offsets[row]
        )
        if offsets[row + 1] < 0:
            return offsets[row + 1]
        next_byte = text.next_byte
    return next_code
