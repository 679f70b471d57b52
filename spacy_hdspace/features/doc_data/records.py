"""Feature records as a Doc stores them: plain values in `user_data`, keyed by encoder name."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from spacy.tokens import Doc, Span, Token
from spacy.vocab import Vocab

from ...vsa.records import FEATURE_DTYPE, FeatureRecords
from ...vsa.space import Space
from ..encoder_spec import EncoderSpec
from .annotation import compute_fingerprint, read_annotation
from .context import CONTEXT_KEY

RECORDS_KEY = "hdspace.records"
# No CRC-32 is negative, so a record with this fingerprint is never taken as current.
_NOT_EXTRACTED = -1

# How many tokens one read of a span or token may spend on verifying the rest of its Doc,
# amortized. A Doc up to this length is therefore verified in full on every read.
VERIFIED_TOKENS_PER_READ = 512


class DocRecord(NamedTuple):
    """One Doc's features. Stored as a plain tuple, so the field order is part of the format."""

    space: str  # `Space.json`
    attrs: Sequence[int]  # the token attributes that `fingerprint` covers
    fingerprint: int
    features: bytes  # FEATURE_DTYPE items
    token_ranges: bytes  # a start and an end per feature: int8 in a short Doc, otherwise int32
    # `EncoderSpec.portable_json`. With it, features are extracted when they are first read, and
    # again whenever the Doc has changed.
    spec: str | None = None


class RecordIndex:
    """A decoded record, indexed by token so that slicing costs time in the span's length only.

    features (np.ndarray): The FEATURE_DTYPE items.
    token_ranges (np.ndarray): Each feature's start and end token, -1 for a document-level one.
    token_features (FeatureRecords | None): The cache of `encoding.split_features_by_token`.
    """

    def __init__(self, record: DocRecord, token_count: int) -> None:
        self.record = record
        self.token_count = token_count
        self.features = np.frombuffer(record.features, FEATURE_DTYPE)
        dtype = "i1" if len(record.token_ranges) == 2 * len(self.features) else "<i4"
        self.token_ranges = np.frombuffer(record.token_ranges, dtype).reshape(-1, 2)
        self.token_features: FeatureRecords | None = None

    @cached_property
    def has_document_features(self) -> bool:
        """Whether any feature has no token range, and is therefore in no slice."""
        return bool((self.token_ranges < 0).any())

    @cached_property
    def _sorted_indices(self) -> np.ndarray:
        return np.argsort(self.token_ranges[:, 0], kind="stable")

    @cached_property
    def _token_offsets(self) -> np.ndarray:
        starts = self.token_ranges[self._sorted_indices, 0]
        return np.searchsorted(starts, np.arange(self.token_count + 1))

    def slice_features(self, start: int, end: int) -> bytes:
        """Get the features whose token range lies within [start, end), in their original order."""
        offsets = self._token_offsets
        indices = np.sort(self._sorted_indices[offsets[start] : offsets[end]])
        return self.features[indices[self.token_ranges[indices, 1] <= end]].tobytes()


@dataclass
class _VerifiedState:
    """A long Doc as it was at its last full verification. Holds no reference to the Doc."""

    index: RecordIndex
    annotation: np.ndarray
    context: str | None
    remaining_reads: int

    def is_current(self, span: Span, record: DocRecord) -> bool:
        doc = span.doc
        return (
            record == self.index.record
            and len(doc) == len(self.annotation)
            and doc.user_data.get(CONTEXT_KEY) == self.context
            and read_annotation(span, record.attrs).tobytes()
            == self.annotation[span.start : span.end].tobytes()
        )


_verified_states: WeakKeyDictionary[Doc, dict[str, _VerifiedState]] = WeakKeyDictionary()

# A loop over the tokens of a short Doc shares one index, without memory being held per Doc.
_index_short_record = lru_cache(maxsize=1)(RecordIndex)


def defer_records(name: str, spec: EncoderSpec, docs: Sequence[Doc]) -> None:
    """Store only the settings, from which each Doc's features are extracted when they are read.

    name (str): The name of the encoder component.
    spec (EncoderSpec): The encoder's settings, which must have a `text_extractor`.
    docs (Sequence[Doc]): The Docs.
    """
    record = (spec.space.json, spec.attr_ids, _NOT_EXTRACTED, b"", b"", spec.portable_json)
    for doc in docs:
        _store_record(doc, name, record)


def attach_records(name: str, spec: EncoderSpec, docs: Sequence[Doc], vocab: Vocab) -> None:
    """Extract each Doc's features, and store their record in its `user_data`.

    name (str): The name of the encoder component.
    spec (EncoderSpec): The encoder's settings.
    docs (Sequence[Doc]): At least one annotated Doc. All must share a vocabulary.
    vocab (Vocab): The vocabulary that holds the word vectors.
    """
    batch, extraction = spec.extract_features(docs, vocab)
    feature_bytes = extraction.records.items.view(np.uint8).data
    token_ranges = extraction.token_ranges
    # In a Doc of fewer than 128 tokens, a token index fits in one byte.
    int8_ranges = token_ranges.astype(np.int8).tobytes()
    space_json = spec.space.json
    item_size = FEATURE_DTYPE.itemsize
    bounds = pairwise(extraction.records.offsets.tolist())
    for doc, annotation, (start, end) in zip(batch.docs, batch.annotations, bounds):
        record = (
            space_json,
            batch.attrs,
            compute_fingerprint(annotation, doc.user_data.get(CONTEXT_KEY)),
            feature_bytes[start * item_size : end * item_size].tobytes(),
            int8_ranges[2 * start : 2 * end]
            if len(annotation) < 128
            else token_ranges[start:end].tobytes(),
            spec.portable_json,
        )
        _store_record(doc, name, record)


def _store_record(doc: Doc, name: str, record: tuple) -> None:
    user_data = doc.user_data
    # A new dict, because `as_doc` and `copy` may share the old one with another Doc.
    previous = user_data.get(RECORDS_KEY)
    user_data[RECORDS_KEY] = {**previous, name: record} if previous else {name: record}


def extract_deferred_records(docs: Iterable[Doc], name: str | None = None) -> None:
    """Extract in batches the features that `get_doc_record` would extract one Doc at a time."""
    batches = defaultdict(list)
    for doc in docs:
        record = read_record(doc, name)
        if record.spec and record.fingerprint == _NOT_EXTRACTED:
            batches[name or _get_first_name(doc), record.spec, doc.vocab].append(doc)
    for (encoder_name, spec, vocab), batch in batches.items():
        attach_records(encoder_name, EncoderSpec.from_portable_json(spec), batch, vocab)


def is_encoded_from_text(doc: Doc, name: str, space: Space) -> bool:
    """Whether the encoder `name` gave the Doc a record in `space`, and the Doc has no context."""
    user_data = doc.user_data
    record = user_data.get(RECORDS_KEY, {}).get(name)
    return bool(record) and record[0] == space.json and CONTEXT_KEY not in user_data


def get_doc_record(doc: Doc, name: str | None = None) -> DocRecord:
    """Get a Doc's record, verified against all of its tokens.

    doc (Doc): An encoded Doc.
    name (str | None): The encoder's name. None selects the first encoder that ran.
    RETURNS (DocRecord): The record.
    RAISES (ValueError): If the Doc has no record, or was modified after it was encoded.
    """
    record = read_record(doc, name)
    return _verify_record(doc, name, record, read_annotation(doc, record.attrs))


def get_record_index(item: Span | Token, name: str | None = None) -> RecordIndex:
    """Get the indexed record of the item's Doc, in amortized time proportional to the item.

    Every call verifies the Doc's length, its context and the item's own tokens. The other tokens
    are verified once per `len(doc) // VERIFIED_TOKENS_PER_READ` calls, so a loop over all tokens
    or sentences takes linear time.

    item (Span | Token): Part of an encoded Doc.
    name (str | None): The encoder's name. None selects the first encoder that ran.
    RETURNS (RecordIndex): The index of the whole Doc's record.
    RAISES (ValueError): If the Doc has no record, or was modified after it was encoded.
    """
    doc = item.doc
    if len(doc) <= VERIFIED_TOKENS_PER_READ:
        return _index_short_record(get_doc_record(doc, name), len(doc))
    record = read_record(doc, name)
    states = _verified_states.setdefault(doc, {})
    state = states.get(record.space)
    span = doc[item.i : item.i + 1] if isinstance(item, Token) else item
    if state and state.remaining_reads > 0 and state.is_current(span, record):
        state.remaining_reads -= 1
        return state.index
    # Discarded first, so that every later read of a stale Doc raises too.
    states.pop(record.space, None)
    annotation = read_annotation(doc, record.attrs)
    record = _verify_record(doc, name, record, annotation)
    index = state.index if state and state.index.record == record else RecordIndex(record, len(doc))
    states[record.space] = _VerifiedState(
        index=index,
        annotation=annotation,
        context=doc.user_data.get(CONTEXT_KEY),
        remaining_reads=len(doc) // VERIFIED_TOKENS_PER_READ,
    )
    return index


def _get_first_name(doc: Doc) -> str:
    return next(iter(doc.user_data.get(RECORDS_KEY, ())), "")


def read_record(doc: Doc, name: str | None) -> DocRecord:
    """Get a Doc's record as it is stored: possibly stale, or without its features."""
    records = doc.user_data.get(RECORDS_KEY, {})
    stored = records.get(name or _get_first_name(doc))
    if stored is None:
        raise ValueError(
            f"This Doc has no record from the encoder {name or 'hdspace'!r}. Run the encoder "
            "again: it must be enabled and come before the classifier, and a DocBin keeps records "
            "only with store_user_data=True."
        )
    space, attrs, *other_fields = stored
    return DocRecord(space, tuple(attrs), *other_fields)


def _verify_record(
    doc: Doc, name: str | None, record: DocRecord, annotation: np.ndarray
) -> DocRecord:
    """Return `record` if it is current, or else a new one if it has the settings for that."""
    if record.fingerprint == compute_fingerprint(annotation, doc.user_data.get(CONTEXT_KEY)):
        return record
    if record.spec is None:
        raise ValueError(
            "The tokens, annotation or context of this Doc changed after it was encoded, so its "
            "record is stale; run the encoder again, after any component that changes them."
        )
    spec = EncoderSpec.from_portable_json(record.spec)
    attach_records(name or _get_first_name(doc), spec, [doc], doc.vocab)
    return read_record(doc, name)


def check_record_space(record: DocRecord, expected_space: Space, space_source: str) -> None:
    """Check that a record was encoded in the expected space.

    record (DocRecord): The record to check.
    expected_space (Space): The space that it must have been encoded in.
    space_source (str): Completes "other settings than ..." in the error message.
    RAISES (ValueError): If the record's space differs from expected_space.
    """
    if record.space == expected_space.json:
        return
    actual_space = Space.from_json(record.space)
    if actual_space != expected_space:
        raise ValueError(
            f"This Doc was encoded with other settings than {space_source} "
            f"({expected_space.describe_differences(actual_space)}). Encode it with the same "
            "settings, or pass a classifier its examples in the new ones with `reencode`."
        )


def concatenate_records(
    records: Sequence[DocRecord], expected_space: Space, space_source: str
) -> FeatureRecords:
    """Concatenate the feature records of several Docs.

    records (Sequence[DocRecord]): One record per Doc.
    expected_space (Space): The space that every record must have been encoded in.
    space_source (str): Completes "other settings than ..." in the error message.
    RETURNS (FeatureRecords): One row per Doc.
    RAISES (ValueError): If a record's space differs from expected_space.
    """
    for record in {record.space: record for record in records}.values():
        check_record_space(record, expected_space, space_source)
    return FeatureRecords.from_bytes([record.features for record in records])
