"""The text scorer, against every other interface and the documented score formula."""

import random
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest
import spacy
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from spacy.language import Language
from spacy.tokens import Doc

from spacy_hdspace.pipeline.record_reader import RecordReader
from spacy_hdspace.prototypes import text_scoring
from spacy_hdspace.vsa import cosine
from tests.helpers import LABELS, TEXTS, build_pipeline, build_trained_pipeline, generate_dataset
from tests.text import oracle
from tests.text.helpers import build_blank_with_vectors, build_family_config, build_v2_config

KNOWN_WORDS = [*" ".join(TEXTS).split(), "don't", "A12", "?", "<p>", "&amp;", "CÁRD", "aaaaaaa"]
PROBE_TEXTS = st.lists(st.sampled_from(KNOWN_WORDS), max_size=12).map(" ".join) | oracle.TEXTS
EXTRA_FAMILIES = {
    "short": build_family_config("Characters", min_length=1, max_length=3),
    "across": build_family_config("Characters", across_words=True),
    "ngrams": build_family_config("WordNgrams", min_length=1, max_length=3),
    "unigrams": build_family_config("WordNgrams", min_length=1, max_length=1),
    "second_words": build_family_config("Words"),
}
# The encoder's and the classifier's settings.
CASES = {
    "defaults": ({}, {}),
    "all_families": (build_v2_config(**EXTRA_FAMILIES), {"rarity": True}),
    "collisions": ({"width": 32}, {}),
    "plain": ({"plain": True, "width": 4096}, {"method": "centroid"}),
    "nonzeros": ({"nonzeros": 6, "width": 4096}, {}),
    "no_characters": ({"weights": {"characters": 0.0, "words": 0.0}, "width": 4096}, {}),
    "no_rejection": ({"width": 4096, "seed": 3}, {"reject": 0.0}),
    "multi_label": ({"width": 4096}, {"multi_label": True}),
    "none_examples": ({"width": 4096}, {}),
    "vectors": ({"width": 4096}, {}),
    "plain_vectors": ({"width": 64, "plain": True}, {}),
}


@cache
def build_case_pipeline(name):
    encoder, classifier = CASES[name]
    base = build_blank_with_vectors() if "vectors" in name else None
    nlp, clf = build_trained_pipeline(base, encoder, **classifier)
    if name == "none_examples":
        clf.learn_none(["what is the weather today", "how long is my sister"])
    return nlp, clf


def assert_agrees_with_records(nlp, clf, texts):
    """`classify` scores the Doc's stored record, so it does not use the text scorer."""
    labels = clf.predict_labels(texts)
    probabilities = clf.predict_probabilities(texts)
    for doc, label, row in zip(nlp.pipe(texts), labels, probabilities, strict=True):
        expected = clf.classify(doc)
        assert label == doc._.hd_label == expected["label"]
        assert_allclose(row, list(expected["cats"].values()), atol=1e-4)
        assert doc.cats == pytest.approx(expected["cats"], abs=1e-4)


@pytest.mark.parametrize("name", CASES)
@settings(max_examples=20)
@given(texts=st.lists(PROBE_TEXTS, max_size=5))
@example(texts=["", "?!", "card card CARD cards card", "aaaaaaaa aaaaa", "not not not my money"])
def test_all_interfaces_agree(name, texts):
    assert_agrees_with_records(*build_case_pipeline(name), texts)


@pytest.mark.parametrize("name", [name for name in CASES if name != "nonzeros"])
@settings(max_examples=10)
@given(text=PROBE_TEXTS)
@example(text="my my card, not my cards: transfer transfers")
def test_text_scores_equal_gain_times_cosine_plus_offset(name, text):
    nlp, clf = build_case_pipeline(name)
    vector = nlp(text)._.hypervector
    expected = [
        clf.gains[label] * cosine(vector, clf.prototypes[label]) + clf.offsets[label]
        for label in clf.labels
    ]
    [scores] = clf._get_predictor()._string_scorer.score_texts([text]).scores
    assert_allclose(scores[: len(expected)], expected, atol=1e-4)


@pytest.mark.parametrize("name", ["defaults", "all_families", "vectors"])
def test_small_workspace_limits_change_no_result(name, monkeypatch):
    limits = {
        "_INITIAL_TEXT_LENGTH": 4,
        "_MAX_TEXT_LENGTH": 256,
        "_MAX_WORD_COUNT": 32,
    }
    for constant, value in limits.items():
        monkeypatch.setattr(text_scoring, constant, value)
    nlp, clf = build_case_pipeline.__wrapped__(name)
    unknown_texts, _ = generate_dataset(40)
    # The long texts exceed both maximums, the last one with a single word.
    texts = [
        *TEXTS,
        *unknown_texts,
        " ".join(unknown_texts + TEXTS),
        "".join(TEXTS[0].split()) * 50,
    ]
    random.Random(0).shuffle(texts)
    assert_agrees_with_records(nlp, clf, [*texts, "\ufdfa" * 40])
    assert clf.predict_labels(TEXTS) == LABELS


def test_many_labels_agree():
    nlp, clf = build_pipeline()
    texts, labels = generate_dataset(450, labels=131)
    clf.learn(texts[:400], labels[:400])
    assert_agrees_with_records(nlp, clf, texts[400:])


@pytest.mark.parametrize("build_base", [lambda: spacy.blank("en"), build_blank_with_vectors])
def test_strings_need_no_doc_and_add_no_string(build_base, monkeypatch):
    nlp = build_base()
    nlp.add_pipe("sentencizer")
    nlp, clf = build_pipeline(nlp)
    monkeypatch.delattr(RecordReader, "_build_docs")
    monkeypatch.delattr(Language, "make_doc")
    string_count = len(nlp.vocab.strings)
    clf.learn(TEXTS, LABELS)
    assert clf.predict_labels(f"my new card x{row}" for row in range(2500)) == ["card"] * 2500
    assert clf.predict_probabilities(["quorple balance"]).argmax() == clf.labels.index("balance")
    assert clf.evaluate(["a quorple card"], ["card"]).accuracy == 1
    assert len(nlp.vocab.strings) == string_count


def test_threads_get_results_of_one_thread(monkeypatch):
    monkeypatch.setattr(text_scoring, "_MAX_WORD_COUNT", 16)
    _, clf = build_pipeline()
    texts, labels = generate_dataset(1200)
    clf.learn(texts[:200], labels[:200])
    # Each batch has characters of a block that the character table may not have yet.
    batches = [[f"{text} {chr(0x20000 + 128 * i)}" for text in texts[i::24]] for i in range(24)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(clf.predict_probabilities, batches))
    for batch, result in zip(batches, results):
        assert_allclose(result, clf.predict_probabilities(batch), atol=1e-6)


def test_call_uses_one_model_while_another_thread_learns():
    _, clf = build_trained_pipeline()
    probes = [TEXTS[0]] * 2500

    def relabel_example():
        for label in ["balance", "card"] * 5:
            clf.learn([TEXTS[0]], [label], ids=[0])

    def predict_until_done(writer):
        while True:
            probabilities = clf.predict_probabilities(probes)
            assert_allclose(probabilities, probabilities[[0] * len(probes)], atol=1e-6)
            if writer.done():
                return

    with ThreadPoolExecutor(3) as pool:
        writer = pool.submit(relabel_example)
        readers = [pool.submit(predict_until_done, writer) for _ in range(2)]
    for future in (writer, *readers):
        future.result()
    assert clf.predict_labels(probes[:1]) == ["card"]


def test_changed_model_is_not_served_from_word_cache():
    nlp, clf = build_trained_pipeline()
    clf.predict_labels(TEXTS)
    clf.learn(["my new mortgage", "a mortgage card"], ["loan", "loan"])
    assert_agrees_with_records(nlp, clf, [*TEXTS, "mortgage"])


class ReplacingTokenizer:
    def __init__(self, vocab):
        self.vocab = vocab

    def __call__(self, text):
        return Doc(self.vocab, words=text.replace("plastic", "card").split())


def test_user_tokenizer_is_run():
    nlp, clf = build_trained_pipeline()
    assert clf.predict_labels(["plastic"]) == [None]
    nlp.tokenizer = ReplacingTokenizer(nlp.vocab)
    assert clf.predict_labels(["plastic"]) == ["card"]
    assert_agrees_with_records(nlp, clf, ["my plastic", "balance"])


@Language.component("length_context")
def set_length_context(doc):
    doc._.hd_context = {"is_padded": doc.text.endswith("  ")}
    return doc


def test_component_that_sets_context_is_run():
    nlp = spacy.blank("en")
    nlp.add_pipe("length_context")
    nlp, clf = build_pipeline(nlp)
    texts = ["it is down", "it is down  "]
    clf.learn(texts, ["bare", "padded"])
    assert clf.predict_labels(texts) == ["bare", "padded"]
    assert_agrees_with_records(nlp, clf, texts)
