"""Features of the text on a Doc: token ranges, and records that are extracted when read."""

import subprocess
import sys
import unicodedata

import numpy as np
import pytest
import spacy
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from spacy.tokens import Doc, DocBin

from spacy_hdspace.features.encoder_spec import EncoderSpec
from tests.helpers import TEXTS, build_pipeline, build_trained_pipeline
from tests.text import oracle
from tests.text.helpers import build_blank_with_vectors, build_single_family_pipeline

WIDTH = 512
MARKUP = ["<p>", "</b>", "<a ", "b=c>", "&amp;", "&eacute;", "&#769;", "&", "e", "\u0301", "\u1100"]


@pytest.fixture(scope="module")
def nlp():
    return build_trained_pipeline(encoder={"width": WIDTH})[0]


@pytest.mark.parametrize(
    ("tokens", "expected"),
    [
        (["<", "p", ">", "my ", "card", "</p>"], [("my", 3, 4), ("card", 4, 5)]),
        (["caf", "&", "eacute", ";", " ", "x"], [("café", 0, 2), ("x", 5, 6)]),
        (["R&amp;D", " ", "lab"], [("r", 0, 1), ("&", 0, 1), ("d", 0, 1), ("lab", 2, 3)]),
        (
            [unicodedata.normalize("NFD", token) for token in ("đổi", " ", "한국", " ", "é")],
            [("đổi", 0, 1), ("한국", 2, 3), ("é", 4, 5)],
        ),
        (["银行", "卡", "ok"], [("银", 0, 1), ("行", 0, 1), ("卡", 1, 2), ("ok", 2, 3)]),
        (["\u200f", "ﬁ", "ne", " ", "DON'T"], [("fine", 1, 3), ("do", 4, 5), ("n't", 4, 5)]),
        (["😀", " ", "ｶﾞｲﾄﾞ", " ", "x"], [("😀", 0, 1), ("ガイド", 2, 3), ("x", 4, 5)]),
    ],
    ids=["tags", "split_reference", "reference", "nfd", "chinese", "expansion", "half_width"],
)
def test_word_has_range_of_tokens_that_hold_its_characters(tokens, expected):
    nlp = build_single_family_pipeline("Words")
    doc = Doc(nlp.vocab, tokens, spaces=[False] * len(tokens))
    features = nlp.get_pipe("hdspace").features(doc)
    assert [(f.symbol, f.start, f.end) for _, f in features] == expected


@settings(max_examples=80)
@given(
    st.lists(
        st.lists((oracle.TEXTS | st.sampled_from(MARKUP)).filter(bool), max_size=5), min_size=1
    ).map(lambda batch: batch[:3]),
    st.booleans(),
)
@example([["e", "\u0301", "x"], ["\u1100", "\u1161", "\u11a8"], ["\u0958", "a"]], False)
@example([["&#", "769;", "\u0344"], ["ｶ", "ﾞ", "\ufdfa"]], False)
def test_token_vectors_sum_to_vector_of_text_under_any_tokenization(nlp, batch, has_spaces):
    docs = [Doc(nlp.vocab, tokens, spaces=[has_spaces] * len(tokens)) for tokens in batch]
    docs = list(nlp.pipe(docs))
    # This extracts the deferred records in one batch.
    vectors = nlp.get_pipe("hdspace").to_matrix(docs)
    for doc, vector in zip(docs, vectors):
        assert_allclose(vector, nlp(doc.text)._.hypervector, atol=1e-6)
        assert_allclose(sum((token._.hv for token in doc), np.zeros(WIDTH)), vector, atol=1e-5)


def test_explanation_attributes_nothing_to_markup(nlp):
    doc = nlp("<p> my <b> card </b> </p>")
    explanation = nlp.get_pipe("hdspace_textcat").explain(doc)
    strongest = np.argmax([token["margin"] for token in explanation.tokens])
    assert (explanation.label, doc[strongest].text) == ("card", "card")
    assert not doc[0]._.hv.any()
    assert not doc[-1]._.hv.any()


def test_record_is_extracted_once_and_only_when_read(nlp, monkeypatch):
    batch_sizes = []
    extract_features = EncoderSpec.extract_features

    def count_docs(spec, docs, vocab):
        batch_sizes.append(len(docs))
        return extract_features(spec, docs, vocab)

    monkeypatch.setattr(EncoderSpec, "extract_features", count_docs)
    docs = list(nlp.pipe(TEXTS))
    assert all(doc._.hd_label for doc in docs)
    assert batch_sizes == []
    nlp.get_pipe("hdspace").to_matrix(docs)
    assert all(doc[0]._.hv.any() for doc in docs)
    assert batch_sizes == [len(TEXTS)]


def test_deferred_record_keeps_its_settings_after_encoder_is_replaced():
    nlp, _ = build_pipeline(encoder={"width": WIDTH})
    expected = nlp(TEXTS[0])._.hypervector
    doc = nlp(TEXTS[0])
    nlp.replace_pipe("hdspace", "hdspace", config={"width": 64})
    np.testing.assert_array_equal(doc._.hypervector, expected)


def test_deferred_record_with_word_vectors_survives_docbin():
    nlp, _ = build_trained_pipeline(build_blank_with_vectors(), {"width": WIDTH})
    stored = DocBin(docs=nlp.pipe(TEXTS), store_user_data=True).to_bytes()
    for doc in DocBin().from_bytes(stored).get_docs(build_blank_with_vectors().vocab):
        np.testing.assert_array_equal(doc._.hypervector, nlp(doc.text)._.hypervector)
    with pytest.raises(ValueError, match="word vectors"):
        _ = next(DocBin().from_bytes(stored).get_docs(spacy.blank("en").vocab))._.hypervector


READ_DOCBIN = """
import sys, numpy, spacy
from spacy.tokens import DocBin
docs = DocBin().from_disk(sys.argv[1]).get_docs(spacy.blank("xx").vocab)
numpy.save(sys.argv[2], [[doc._.hypervector, doc[-1]._.hv] for doc in docs])
"""


@pytest.mark.slow
def test_deferred_record_is_read_in_a_process_without_the_encoder(nlp, tmp_path):
    docs = list(nlp.pipe(["<p>Ya pague\u0301</p>", "我的卡", TEXTS[0]]))
    DocBin(docs=docs, store_user_data=True).to_disk(tmp_path / "docs.spacy")
    paths = [tmp_path / "docs.spacy", tmp_path / "vectors.npy"]
    subprocess.run([sys.executable, "-c", READ_DOCBIN, *paths], check=True)
    expected = [[doc._.hypervector, doc[-1]._.hv] for doc in docs]
    assert_allclose(np.load(paths[1]), expected, atol=1e-6)
