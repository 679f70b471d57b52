import gc
import weakref

import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from spacy.tokens import Doc

from spacy_hdspace.features.doc_data import encoding, records
from spacy_hdspace.features.doc_data.encoding import (
    build_token_share_matrix,
    collect_records,
    encode_docs,
)
from spacy_hdspace.features.doc_data.records import VERIFIED_TOKENS_PER_READ

SENTENCE = "The cat did not sit on mat {}. "


@pytest.fixture(scope="module")
def nlp():
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    sentence_starts = {"@hdspace_families": "spacy_hdspace.Constructions.v1"}
    sentence_starts["patterns"] = [{"label": "start", "pattern": [{"IS_SENT_START": True}]}]
    # This family makes the record depend on SENT_START, which the tests can modify.
    nlp.add_pipe("hdspace", config={"width": 256, "families": {"starts": sentence_starts}})
    return nlp


def make_long_doc(nlp, sentence_count=200):
    return nlp("".join(map(SENTENCE.format, range(sentence_count))))


def test_span_vector_is_made_of_the_features_inside_the_span(nlp):
    doc = make_long_doc(nlp)
    span = list(doc.sents)[150]
    features = [feature for _, feature in nlp.get_pipe("hdspace").features(doc)]
    expected_count = sum(span.start <= f.start and f.end <= span.end for f in features)
    batch = encode_docs([span, doc])
    assert np.diff(batch.records.offsets).tolist() == [expected_count, len(features)]
    assert_allclose(batch.vectors.to_dense(256)[0], span._.hypervector, atol=1e-6)


def test_collect_records_rejects_string(nlp):
    with pytest.raises(TypeError, match="Expected a Doc or Span"):
        collect_records(["text"])


@given(st.lists(st.tuples(st.integers(-1, 5), st.integers(1, 4)), max_size=8))
def test_token_share_matrix_splits_features_evenly(starts_and_lengths):
    ranges = [
        (start, start + (length if start >= 0 else 0)) for start, length in starts_and_lengths
    ]
    expected = np.zeros((9, len(ranges)))
    for column, (start, end) in enumerate(ranges):
        for token_index in range(start, end):
            expected[token_index, column] = 1 / (end - start)
    matrix = build_token_share_matrix(np.array(ranges, np.int8).reshape(-1, 2), 9)
    assert_allclose(matrix.toarray(), expected)


def test_token_vectors_of_long_doc_sum_to_doc_vector(nlp):
    doc = make_long_doc(nlp)
    assert_allclose(sum(token._.hv for token in doc), doc._.hypervector, atol=1e-4)


@pytest.mark.parametrize("unit", ["token", "sentence"])
def test_loop_over_long_doc_reads_linear_number_of_tokens(nlp, monkeypatch, unit):
    doc = make_long_doc(nlp, 500)
    items = list(doc if unit == "token" else doc.sents)
    read_lengths = []
    decoded_records = []
    read_annotation = records.read_annotation
    initialize_index = records.RecordIndex.__init__

    def count_tokens(tokens, attrs):
        read_lengths.append(len(tokens))
        return read_annotation(tokens, attrs)

    def count_decoding(index, record, token_count):
        decoded_records.append(record)
        initialize_index(index, record, token_count)

    monkeypatch.setattr(records, "read_annotation", count_tokens)
    monkeypatch.setattr(records.RecordIndex, "__init__", count_decoding)
    for item in items:
        encoding.compute_hypervector(item)
    assert len(doc) > 8 * VERIFIED_TOKENS_PER_READ
    assert sum(read_lengths) <= 2 * len(doc) + VERIFIED_TOKENS_PER_READ * len(items)
    assert len(decoded_records) <= 2


def merge_tokens(doc):
    with doc.retokenize() as retokenizer:
        retokenizer.merge(doc[1000:1002])


@pytest.mark.parametrize(
    "modify",
    [
        merge_tokens,
        lambda doc: doc._.set("hd_context", {"channel": "chat"}),
        lambda doc: setattr(doc[3], "is_sent_start", True),
    ],
    ids=["length", "context", "same token"],
)
def test_modified_long_doc_is_detected_on_next_read(nlp, modify):
    doc = make_long_doc(nlp)
    assert doc[3]._.hv.any()
    modify(doc)
    with pytest.raises(ValueError, match="stale"):
        _ = doc[3]._.hv
    with pytest.raises(ValueError, match="stale"):
        _ = doc[500:510]._.hypervector


def test_distant_modification_is_detected_within_bounded_reads(nlp):
    doc = make_long_doc(nlp)
    assert doc[3]._.hv.any()
    doc[1003].is_sent_start = True
    with pytest.raises(ValueError, match="stale"):
        _ = doc._.hypervector
    with pytest.raises(ValueError, match="stale"):
        for _ in range(len(doc) // VERIFIED_TOKENS_PER_READ + 1):
            _ = doc[3]._.hv


def test_encoding_again_replaces_cached_index(nlp):
    doc = make_long_doc(nlp)
    before = doc[3]._.hv
    doc[3].is_sent_start = True
    nlp.get_pipe("hdspace")(doc)
    uncached = Doc(nlp.vocab).from_bytes(doc.to_bytes())
    assert not np.allclose(doc[3]._.hv, before)
    assert_allclose(doc[3]._.hv, uncached[3]._.hv)


def test_cached_index_is_released_with_doc(nlp):
    doc = make_long_doc(nlp)
    index_reference = weakref.ref(records.get_record_index(doc[0]))
    del doc
    gc.collect()
    assert index_reference() is None
