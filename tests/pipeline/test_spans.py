"""A span's result is that of its text alone, at a cost that does not depend on its Doc."""

from itertools import combinations

import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc

from spacy_hdspace.pipeline.span_docs import copy_span_to_doc
from tests.helpers import LABELS, TEXTS, build_pipeline, build_trained_pipeline


def build_sentence_pipeline(**config):
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    return build_pipeline(nlp, spans="sents", **config)


@pytest.fixture(scope="module")
def pipeline():
    nlp, clf = build_sentence_pipeline()
    clf.learn(TEXTS, LABELS)
    return nlp, clf


@given(st.lists(st.sampled_from([*TEXTS, "I don't know, send it"]), min_size=1, max_size=12))
def test_sentence_result_equals_that_of_its_text_alone(pipeline, texts):
    nlp, clf = pipeline
    sentences = list(nlp(" ".join(f"{text}?" for text in texts)).sents)
    assert len(sentences) == len(texts)
    for sentence, alone in zip(sentences, nlp.pipe(f"{text}?" for text in texts)):
        assert sentence._.hd_label == alone._.hd_label
        expected_cats = pytest.approx(alone.cats, abs=1e-5)
        assert sentence._.hd_results["hdspace_textcat"]["cats"] == expected_cats
        assert clf.classify(sentence)["cats"] == expected_cats
        assert clf.scores(sentence) == pytest.approx(clf.scores(alone), abs=1e-5)


def test_learned_span_equals_its_text_alone(pipeline):
    nlp, clf = build_pipeline()
    doc = nlp("red apple and blue car")
    ids = clf.learn([doc[:2], doc[3:]], ["fruit", "vehicle"])
    assert clf.find_examples(["red apple", "blue car"]) == [ids[:1], ids[1:]]


def test_reading_sentences_never_scans_the_whole_doc(pipeline):
    nlp, clf = pipeline
    scan_count = 0

    class CountingDoc(Doc):
        def to_array(self, attrs):
            nonlocal scan_count
            scan_count += 1
            return super().to_array(attrs)

        @property
        def ents(self):
            nonlocal scan_count
            scan_count += 1
            return super().ents

        def __iter__(self):
            nonlocal scan_count
            scan_count += 1
            return super().__iter__()

    doc = nlp(CountingDoc(nlp.vocab, words=100 * ["I", "lost", "my", "card", "."]))
    sentences = list(doc.sents)
    assert 0 < scan_count < 10
    scan_count = 0
    assert [sentence._.hd_label for sentence in sentences] == ["card"] * 100
    assert [clf.classify(sentence)["label"] for sentence in sentences] == ["card"] * 100
    assert scan_count == 0


@pytest.mark.parametrize("method", ["refined", "centroid"])
def test_sentences_get_multiple_labels(method):
    nlp, clf = build_sentence_pipeline(multi_label=True, method=method)
    both = ["transfer money to my card", "a card transfer"]
    labels = [*([label] for label in LABELS), *[["card", "transfer"]] * 2, []]
    clf.learn([*TEXTS, *both, "hello"], labels)
    assert clf.predict_labels([both[1], "hello"]) == [["card", "transfer"], []]
    texts = ["I lost my card yesterday. Show my account balance.", "", both[0]]
    expected = [[sentence._.hd_results for sentence in nlp(text).sents] for text in texts]
    assert [[span._.hd_results for span in doc.sents] for doc in nlp.pipe(texts)] == expected
    assert [sentence._.hd_label for sentence in nlp(texts[0]).sents] == [["card"], ["balance"]]


def test_span_group_is_classified():
    nlp, clf = build_pipeline(spans="parts")
    clf.learn(["red apple", "blue car"], ["fruit", "vehicle"])
    with pytest.raises(ValueError, match=r"doc.spans\['parts'\]"):
        nlp("a car")
    doc = nlp.make_doc("a blue car hit an apple")
    doc.spans["parts"] = [doc[1:3], doc[5:]]
    assert [span._.hd_label for span in nlp(doc).spans["parts"]] == ["vehicle", "fruit"]
    assert clf.classify(doc[2:3])["label"] == "vehicle"
    with pytest.raises(ValueError, match="No classifier has labelled this span"):
        _ = doc[2:3]._.hd_label


def test_overlapping_parsed_spans_equal_docs_with_the_same_context(load_english):
    nlp, clf = build_trained_pipeline(load_english(), spans="parts")
    doc = nlp.make_doc("I think that my new card was sent to Paris.")
    doc._.hd_context = {"channel": "chat"}
    doc.spans["parts"] = [doc[3:6], doc[3:]]
    for span in nlp(doc).spans["parts"]:
        alone = span.as_doc()
        alone._.hd_context = doc._.hd_context
        cats = span._.hd_results["hdspace_textcat"]["cats"]
        assert clf.classify(clf.encoder(alone))["cats"] == pytest.approx(cats, abs=1e-6)


def test_copied_span_has_the_parse_of_as_doc(english):
    doc = english("A hearing is scheduled on the issue today. Ann Lee didn't come, I think.")
    attrs = ["ORTH", "NORM", "TAG", "POS", "MORPH", "LEMMA", "HEAD", "DEP"]
    for start, end in combinations(range(len(doc) + 1), 2):
        copy = copy_span_to_doc(doc[start:end])
        assert copy.text == doc[start:end].text
        np.testing.assert_array_equal(copy.to_array(attrs), doc[start:end].as_doc().to_array(attrs))


def test_span_that_splits_an_entity_or_is_empty_is_classified(load_english):
    nlp, clf = build_trained_pipeline(load_english())
    doc = nlp("Barack Obama lost his card in New York")
    assert [entity.text for entity in doc.ents] == ["Barack Obama", "New York"]
    assert clf.classify(doc[1:-1])["label"] == "card"
    assert clf.classify(doc[2:2])["label"] is None


def test_families_that_read_whitespace_see_no_trailing_space():
    characters = {"@hdspace_families": "spacy_hdspace.Characters.v1", "across_words": True}
    nlp, clf = build_trained_pipeline(encoder={"families": {"characters": characters}})
    span = nlp("so my card was lost")[1:3]
    np.testing.assert_allclose(*clf.predict_probabilities([span, "my card"]), atol=1e-6)
