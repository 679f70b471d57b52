"""From encoded Docs, spans and tokens to feature records and hypervectors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from spacy.tokens import Doc, Span, Token
from spacy.vocab import Vocab
lazy from scipy.sparse import csc_array, csr_array

from ...vsa.encoding import compute_normalized_features, encode_records, sum_feature_vectors
from ...vsa.ragged import SparseVectors
from ...vsa.records import FeatureRecords
from ...vsa.space import Space
from .records import (
    DocRecord,
    RecordIndex,
    concatenate_records,
    extract_deferred_records,
    get_doc_record,
    get_record_index,
)
from .word_vector_cache import get_word_vectors


class RecordBatch(NamedTuple):
    """The feature records of several Docs or spans, one row each, and their space."""

    space: Space
    records: FeatureRecords


class EncodedBatch(NamedTuple):
    """A `RecordBatch` with the unit vector of each row. A row without features is zero."""

    space: Space
    records: FeatureRecords
    vectors: SparseVectors


def collect_records(
    items: Sequence[Doc | Span],
    *,
    encoder_name: str | None = None,
    expected_space: Space | None = None,
    space_source: str = "the first text",
) -> RecordBatch:
    """Collect the feature records of encoded Docs and spans.

    A span's row is the slice of its Doc's record, without document-level features such as
    context. It costs time in its own length, not in its Doc's.

    items (Sequence[Doc | Span]): Encoded Docs, or spans of them. May be empty only if
        expected_space is given.
    encoder_name (str | None): The encoder's name. None selects the first encoder that ran.
    expected_space (Space | None): The space of every record. Defaults to the first item's.
    space_source (str): Completes "other settings than ..." in the error message.
    RETURNS (RecordBatch): One row per item.
    RAISES (TypeError): If an item is neither a Doc nor a Span.
    RAISES (ValueError): If a record is missing, stale or in another space.
    """
    extract_deferred_records((item for item in items if isinstance(item, Doc)), encoder_name)
    doc_records = []
    for item in items:
        if isinstance(item, Doc):
            doc_records.append(get_doc_record(item, encoder_name))
        elif isinstance(item, Span):
            index = get_record_index(item, encoder_name)
            features = index.slice_features(item.start, item.end)
            doc_records.append(index.record._replace(features=features))
        else:
            raise TypeError(f"Expected a Doc or Span, got {item!r:.60}. Pass nlp(text).")
    space = expected_space or Space.from_json(doc_records[0].space)
    return RecordBatch(space, concatenate_records(doc_records, space, space_source))


def encode_docs(
    items: Sequence[Doc | Span],
    *,
    encoder_name: str | None = None,
    expected_space: Space | None = None,
    space_source: str = "the first text",
) -> EncodedBatch:
    """Compute the unit hypervectors of encoded Docs and spans.

    items (Sequence[Doc | Span]): At least one item. They must share their word vectors.
    encoder_name, expected_space, space_source: See `collect_records`.
    RETURNS (EncodedBatch): The space, and one record and one vector per item.
    RAISES (TypeError): If an item is neither a Doc nor a Span.
    RAISES (ValueError): If a record is missing, stale or in another space, or if the vocabulary
        has other word vectors than the space.
    """
    space, records = collect_records(
        items,
        encoder_name=encoder_name,
        expected_space=expected_space,
        space_source=space_source,
    )
    word_vectors = get_word_vectors(space, items[0].vocab)
    return EncodedBatch(space, records, encode_records(space, records, word_vectors))


def compute_hypervector(item: Doc | Span | Token, encoder_name: str | None = None) -> np.ndarray:
    """Compute the dense hypervector of a Doc, span or token.

    item (Doc | Span | Token): An encoded Doc, or part of one.
    encoder_name (str | None): The encoder's name. None selects the first encoder that ran.
    RETURNS (np.ndarray): float32 values of shape (width,): a unit vector for a Doc or span, and
        for a token its share of the Doc's vector.
    RAISES (ValueError): If the Doc's record is missing or stale.
    """
    if not isinstance(item, Token):
        batch = encode_docs([item], encoder_name=encoder_name)
        return batch.vectors.to_dense(batch.space.width)[0]
    index = get_record_index(item, encoder_name)
    space = Space.from_json(index.record.space)
    word_vectors = get_word_vectors(space, item.vocab)
    if index.token_features is None:
        index.token_features = split_features_by_token(index.record, len(item.doc), item.vocab)
    features = FeatureRecords.from_single_row(index.token_features.get_row(item.i))
    vectors, norms = sum_feature_vectors(space, features, word_vectors)
    vectors.items["value"] *= norms[0]
    return vectors.to_dense(space.width)[0]


def build_token_share_matrix(token_ranges: np.ndarray, token_count: int) -> csr_array:
    """Build the matrix that splits each feature evenly over the tokens in its range.

    `matrix @ values` turns one value per feature into one per token.

    token_ranges (np.ndarray): Each feature's start and end token, of shape (feature_count, 2).
        A document-level feature has the range (-1, -1), and gets an empty column.
    token_count (int): The length of the Doc.
    RETURNS (csr_array): float64 fractions of shape (token_count, feature_count), with the
        features of each row in ascending order.
    """
    starts, ends = token_ranges.astype(np.int64).T
    lengths = ends - starts
    offsets = np.append(0, lengths.cumsum())
    token_indices = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)
    fractions = 1 / np.repeat(lengths, lengths)
    return csc_array((fractions, token_indices, offsets), (token_count, len(lengths))).tocsr()


def split_features_by_token(record: DocRecord, token_count: int, vocab: Vocab) -> FeatureRecords:
    """Split a Doc's weighted features over its tokens.

    record (DocRecord): The Doc's record.
    token_count (int): The length of the Doc.
    vocab (Vocab): The Doc's vocabulary.
    RETURNS (FeatureRecords): One row per token, whose plain sum is `token._.hv`.
        Document-level features are in no row.
    RAISES (ValueError): If vocab has other word vectors than the record's space.
    """
    space = Space.from_json(record.space)
    features = compute_normalized_features(
        space, FeatureRecords.from_bytes([record.features]), get_word_vectors(space, vocab)
    )
    shares = build_token_share_matrix(RecordIndex(record, token_count).token_ranges, token_count)
    # In ascending order the word vectors of a role stay adjacent, and are projected once.
    token_features = features.take(shares.indices)
    token_features["weight"] *= shares.data
    return FeatureRecords(token_features, shares.indptr.astype(np.int64))
