"""A vocabulary's word vectors with their mean and fingerprint, computed once per table."""

import weakref
import zlib
from typing import Any, NamedTuple

import numpy as np
from spacy.vocab import Vocab
from thinc.api import to_numpy

from ...vsa.algebra import normalize_l2
from ...vsa.records import NO_WORD_VECTORS, WordVectors
from ...vsa.space import Space

# Tables are sorted by frequency, so the mean of the first rows approximates that of running text.
_MEAN_ROW_COUNT = 1000
_FINGERPRINT_ROW_COUNT = 4096


class PreparedWordVectors(NamedTuple):
    """Word vectors, and the fingerprint that a space stores. It is "" if there are none."""

    fingerprint: str
    vectors: WordVectors


class _CacheEntry(NamedTuple):
    fingerprint: str
    mean: np.ndarray
    # None if the table needs no conversion, so that the cache does not keep the table alive.
    converted_table: np.ndarray | None


# Keyed by the table's id, its length, and the number of rows that the entry describes.
_cache: dict[tuple[int, int, int], _CacheEntry] = {}


def has_word_vectors(vocab: Vocab) -> bool:
    """Whether the vocabulary has a table with one row per word. Floret vectors have none."""
    return bool(getattr(vocab.vectors, "key2row", None)) and vocab.vectors.size > 0


def has_floret_vectors(vocab: Vocab) -> bool:
    """Whether the vocabulary computes word vectors from a table of character n-grams."""
    return getattr(vocab.vectors, "mode", None) == "floret" and vocab.vectors.size > 0


def get_table_fingerprint(vocab: Vocab) -> str:
    """Get the cached fingerprint of the vocabulary's whole vector table."""
    data = vocab.vectors.data
    return _get_cache_entry(data, len(data)).fingerprint


def check_has_word_vectors(vocab: Vocab) -> None:
    """Raise ValueError unless the vocabulary has a table with one row per word."""
    if not has_word_vectors(vocab):
        raise ValueError(
            "A Vectors family needs word vectors, and this pipeline has none. Use a pipeline "
            "such as en_core_web_md, use FloretVectors for floret vectors, or remove the family."
        )


def count_used_rows(vocab: Vocab) -> int:
    """Count the rows up to the last one that has a word. `set_vector` allocates rows in advance."""
    vectors: Any = vocab.vectors
    return len(vectors.data) if vectors.is_full else int(max(vectors.key2row.values())) + 1


def prepare_word_vectors(
    vocab: Vocab, row_count: int | None = None, *, refresh: bool = False
) -> PreparedWordVectors:
    """Get a vocabulary's word vectors in the form that the encoding kernels read.

    vocab (Vocab): Any vocabulary.
    row_count (int | None): How many leading rows the fingerprint and the mean cover; by default
        all. The returned table is always complete.
    refresh (bool): Whether to bypass the cache, as a new space must: `set_vector` edits in place.
    RETURNS (PreparedWordVectors): The vectors, and a fingerprint of the table's shape and a
        sample of its rows.
    """
    if not has_word_vectors(vocab):
        return PreparedWordVectors("", NO_WORD_VECTORS)
    data: Any = vocab.vectors.data
    entry = _get_cache_entry(data, row_count or len(data), refresh=refresh)
    table = data if entry.converted_table is None else entry.converted_table
    return PreparedWordVectors(entry.fingerprint, WordVectors(table, entry.mean))


def get_word_vectors(space: Space, vocab: Vocab) -> WordVectors:
    """Get the word vectors that a space was set up with. Rows may have been appended since.

    space (Space): An encoder's space.
    vocab (Vocab): The vocabulary that should hold the vectors.
    RETURNS (WordVectors): The vectors, or an empty table if the space uses none.
    RAISES (ValueError): If the vocabulary's vectors have another fingerprint than the space's.
    """
    expected = space.word_vectors_fingerprint
    if not expected:
        return NO_WORD_VECTORS
    actual, vectors = prepare_word_vectors(vocab, parse_row_count(expected))
    if actual != expected:
        raise ValueError(
            f"The encoder was set up with word vectors {expected}, but this vocabulary has "
            f"{actual or 'none'}. Use the vocabulary of the pipeline that holds the encoder, or "
            "set up a new encoder for these vectors."
        )
    return vectors


def check_word_vectors(space: Space, vocab: Vocab) -> None:
    """Check, without the cache, that a saved copy of the vocabulary would match a space.

    space (Space): An encoder's space.
    vocab (Vocab): The vocabulary that is about to be saved with the encoder.
    RAISES (ValueError): If rows that the space's fingerprint covers were modified or removed.
    """
    expected = space.word_vectors_fingerprint
    if not expected:
        return
    actual = "none"
    if has_word_vectors(vocab):
        actual = _analyze_table(vocab.vectors.data, parse_row_count(expected)).fingerprint
    if actual != expected:
        raise ValueError(
            f"The word vectors changed from {expected} to {actual} after the encoder was set up, "
            "for example through vocab.set_vector, so the saved pipeline could not be used. "
            "Restore the vectors, or replace the encoder and call the classifier's `reencode`."
        )


def parse_row_count(fingerprint: str) -> int:
    """Get the number of rows that a fingerprint of word vectors covers."""
    return int(fingerprint.partition("x")[0])


def _get_cache_entry(data: Any, row_count: int, *, refresh: bool = False) -> _CacheEntry:
    key = (id(data), len(data), row_count)
    entry = None if refresh else _cache.get(key)
    if entry is None:
        entry = _analyze_table(data, row_count)
        _cache[key] = entry
        weakref.finalize(data, _cache.pop, key, None)
    return entry


def _analyze_table(data: Any, row_count: int | None) -> _CacheEntry:
    table = np.ascontiguousarray(to_numpy(data), np.float32)
    rows = table[:row_count]
    stride = max(1, len(rows) // _FINGERPRINT_ROW_COUNT)
    checksum = zlib.crc32(rows[::stride].tobytes() + rows[:_MEAN_ROW_COUNT].tobytes())
    return _CacheEntry(
        fingerprint=f"{rows.shape[0]}x{rows.shape[1]}:{checksum:08x}",
        mean=normalize_l2(rows[:_MEAN_ROW_COUNT]).mean(axis=0),
        converted_table=None if table is data else table,
    )
