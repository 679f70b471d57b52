"""`predict_labels` and `predict_probabilities`, with `nlp.pipe` as the oracle."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc

from spacy_hdspace.pipeline import isolated_vocab
from spacy_hdspace.pipeline.texts import TextWithContext
from tests.helpers import LABELS, TEXTS, build_pipeline, build_trained_pipeline

WORDS = st.sampled_from([*" ".join(TEXTS).split(), "don't", "?!", "\n", "Paris", "…", "$"])
TEXT_LISTS = st.lists(st.text(max_size=12) | st.lists(WORDS, max_size=8).map(" ".join), max_size=6)


@pytest.fixture(scope="module", params=["blank", "multi_label", "parser", "v1"])
def pipeline(request, load_english):
    base = load_english() if request.param == "parser" else None
    encoder = {"defaults": "v1"} if request.param == "v1" else None
    return build_trained_pipeline(base, encoder, multi_label=request.param == "multi_label")


@given(TEXT_LISTS)
def test_predictions_equal_those_of_nlp_pipe(pipeline, texts):
    nlp, clf = pipeline
    labels = clf.predict_labels(iter(texts))
    probabilities = clf.predict_probabilities(iter(texts))
    docs = list(nlp.pipe(texts))
    assert labels == [doc._.hd_label for doc in docs]
    assert probabilities.dtype == np.float32
    assert probabilities.shape == (len(texts), len(clf.labels))
    expected = [doc.cats[label] for doc in docs for label in clf.labels]
    np.testing.assert_allclose(probabilities.ravel(), expected, atol=1e-4)


def test_predicted_words_are_not_retained(pipeline):
    nlp, clf = pipeline
    string_count = len(nlp.vocab.strings)
    clf.predict_labels(["Zyxwquorbs were calling about a card"])
    assert len(nlp.vocab.strings) == string_count
    assert b"yxwquorb" not in pickle.dumps(nlp)


def test_mixed_input_types_give_equal_results_in_order(pipeline):
    nlp, clf = pipeline
    doc = nlp.make_doc(TEXTS[5])
    texts = [TEXTS[0], doc, nlp(TEXTS[10]), nlp.make_doc(TEXTS[1])[:], np.str_(TEXTS[6])]
    expected = clf.predict_probabilities(map(str, texts))
    np.testing.assert_allclose(clf.predict_probabilities(texts), expected, atol=1e-4)
    assert not doc.user_data
    assert not doc.has_annotation("DEP")


def test_text_with_context_equals_a_doc_with_context():
    nlp, clf = build_pipeline()
    texts = [TextWithContext("it is down", {"at": at}) for at in ("23:50", "10:30")]
    ids = clf.learn(texts, ["night", "day"])
    doc = nlp.make_doc("it is down")
    doc._.hd_context = {"at": "23:50"}
    assert clf.predict_labels([*texts, doc]) == ["night", "day", "night"]
    assert clf.find_examples([doc, "it is down"]) == [ids[:1], []]
    assert build_pipeline()[1].learn([doc], ["night"]) == ids[:1]


def test_stream_is_read_in_batches_with_a_bounded_vocabulary(monkeypatch):
    monkeypatch.setattr(isolated_vocab, "MAX_LEXEME_COUNT", 1500)
    _, clf = build_trained_pipeline(encoder={"defaults": "v1"})
    read_counts = []
    vocab_sizes = []
    tokenize_texts = isolated_vocab.IsolatedVocab.tokenize_texts

    def record_vocab_size(self, texts):
        docs = tokenize_texts(self, texts)
        read_counts.append(len(docs))
        vocab_sizes.append(len(docs[0].vocab))
        return docs

    monkeypatch.setattr(isolated_vocab.IsolatedVocab, "tokenize_texts", record_vocab_size)
    assert clf.predict_labels(f"my new card x{row}" for row in range(6000)) == ["card"] * 6000
    assert max(read_counts) <= 1000
    assert max(vocab_sizes) <= 2500


def test_untrained_classifier_predicts_none():
    _, clf = build_pipeline()
    assert clf.predict_labels(["a", "b"]) == [None, None]
    assert clf.predict_probabilities(["a", "b"]).shape == (2, 0)


@pytest.mark.parametrize(
    ("texts", "error", "message"),
    [
        ("one text", TypeError, "must be a list"),
        (["a", None], TypeError, "row 1 must be a string"),
        (["a", "b\ud800"], ValueError, "row 1 must be valid Unicode"),
        (["x" * 1_000_001], ValueError, "nlp.max_length"),
    ],
    ids=["string", "none", "surrogate", "too_long"],
)
def test_invalid_texts_raise(texts, error, message):
    with pytest.raises(error, match=message):
        build_trained_pipeline()[1].predict_labels(texts)


def test_tokenizer_function_predicts_strings_but_learns_only_docs():
    nlp, clf = build_pipeline()
    nlp.tokenizer = lambda text: Doc(nlp.vocab, words=text.split())
    with pytest.raises(ValueError, match="no `vocab` attribute"):
        clf.learn(TEXTS, LABELS)
    clf.learn(map(nlp.make_doc, TEXTS), LABELS)
    assert clf.predict_labels(TEXTS) == LABELS


def test_tokenizer_change_after_first_use_is_applied():
    nlp, clf = build_trained_pipeline(encoder={"defaults": "v1"})
    assert clf.predict_labels(["mybalance"]) == [nlp("mybalance")._.hd_label]
    nlp.tokenizer.add_special_case("mybalance", [{"ORTH": "my"}, {"ORTH": "balance"}])
    expected = list(nlp("my balance").cats.values())
    np.testing.assert_allclose(clf.predict_probabilities(["mybalance"])[0], expected, atol=1e-4)
