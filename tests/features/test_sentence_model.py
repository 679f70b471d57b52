"""Sentence models. All but the slow test use a fake model, so that they need no PyTorch."""

import math
import sys
import zlib
from operator import eq

import numpy as np
import pytest
import spacy

from spacy_hdspace.features.families.sentence_embedding import SentenceEmbedding
from spacy_hdspace.features.sentence_model import SentenceModel
from spacy_hdspace.vsa import cosine
from tests.fake_transformer import embed_words
from tests.helpers import build_pipeline, build_trained_pipeline, generate_dataset

SENTENCE_ONLY = {"sentence_model": "fake", "defaults": False}
LONG_TEXT = " ".join(f"w{i}" for i in range(500))


def test_hypervectors_preserve_embedding_cosines(transformer):
    nlp = build_pipeline(encoder=SENTENCE_ONLY)[0]
    first, blank, second = nlp.pipe(["red fox", " ", "red hen"])
    expected = cosine(embed_words("red fox"), embed_words("red hen"))
    assert cosine(first._.hypervector, second._.hypervector) == pytest.approx(expected, abs=1e-5)
    assert not blank._.hypervector.any()


@pytest.mark.parametrize(
    ("texts", "expected_norms"), [([], []), ([" "], [0]), (["a", "", "b c"], [1, 0, 1])]
)
def test_embed_texts_returns_one_row_per_text(transformer, texts, expected_norms):
    embeddings = SentenceModel("fake").embed_texts(texts)
    assert embeddings.shape == (len(texts), 24)
    assert np.linalg.norm(embeddings, axis=1) == pytest.approx(expected_norms, abs=1e-6)


@pytest.mark.parametrize("is_fast", [True, False])
@pytest.mark.parametrize(("max_seq_length", "tokenizer_limit"), [(40, int(1e30)), (None, 40)])
def test_long_text_is_embedded_in_chunks_that_fit(
    transformer, is_fast, max_seq_length, tokenizer_limit
):
    transformer.max_seq_length = max_seq_length
    transformer.tokenizer.is_fast = is_fast
    transformer.tokenizer.model_max_length = tokenizer_limit
    SentenceModel("fake").embed_texts([LONG_TEXT])
    assert "".join(transformer.inputs) == LONG_TEXT
    assert max(len(chunk.split()) for chunk in transformer.inputs) <= 40 - 2


@pytest.mark.parametrize("max_seq_length", [None, math.inf])
def test_model_without_length_limit_gets_whole_text(transformer, max_seq_length):
    transformer.max_seq_length = max_seq_length
    SentenceModel("fake").embed_texts([LONG_TEXT])
    assert transformer.inputs == [LONG_TEXT]


def test_span_is_scored_with_its_own_embedding(transformer):
    nlp, clf = build_trained_pipeline(encoder=SENTENCE_ONLY)
    span = nlp("hello there what is my balance")[2:]
    assert clf.scores(span) == pytest.approx(clf.scores(nlp(span.text)), abs=1e-5)


def test_changed_weights_are_rejected(transformer, tmp_path):
    build_trained_pipeline(encoder=SENTENCE_ONLY)[0].to_disk(tmp_path)
    assert spacy.load(tmp_path)("what is my balance")._.hd_label == "balance"
    transformer.weights["0.model.encoder.weight"] = 2.0
    with pytest.raises(ValueError, match="weights of 'fake'"):
        spacy.load(tmp_path)("what is my balance")


@pytest.mark.parametrize(("bias", "is_ignored"), [(0.0, True), (0.5, False)])
def test_fingerprint_ignores_only_untrained_pooler(transformer, bias, is_ignored):
    transformer.weights |= {"0.model.pooler.dense.weight": 0.1, "0.model.pooler.dense.bias": bias}
    fingerprint = SentenceModel("fake").fingerprint
    transformer.weights["0.model.pooler.dense.weight"] = 0.2
    assert SentenceModel("fake").matches_fingerprint(fingerprint) == is_ignored


def test_format_1_fingerprint_with_pooler_verifies_and_is_kept(transformer):
    transformer.weights |= {"0.model.pooler.dense.weight": 0.1, "0.model.pooler.dense.bias": 0.0}
    samples = np.repeat(np.array([1.0, 0.1, 0.0], np.float32), 3)
    stored = f"{zlib.crc32(samples.tobytes()):08x}"
    family = SentenceEmbedding("fake", stored)
    assert family.load_model().fingerprint != stored
    assert family.fingerprint == stored


def test_missing_dependency_error_names_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(ImportError, match='"sentence" extra'):
        build_pipeline(encoder=SENTENCE_ONLY)[0]("text")


@pytest.mark.slow
def test_real_minilm_matches_library_and_survives_saving(tmp_path):
    sentence_transformers = pytest.importorskip("sentence_transformers")
    name = "sentence-transformers/all-MiniLM-L6-v2"
    nlp, _ = build_trained_pipeline(encoder={"sentence_model": name, "defaults": False})
    texts = ["How much money do I have?", "Someone took my wallet and my card."]
    expected = cosine(*sentence_transformers.SentenceTransformer(name).encode(texts))
    actual = cosine(*(doc._.hypervector for doc in nlp.pipe(texts)))
    assert actual == pytest.approx(expected, abs=1e-4)

    nlp.to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    assert loaded(texts[1]).cats == pytest.approx(nlp(texts[1]).cats, abs=1e-4)
    cats = loaded(texts[1]).cats
    assert max(cats, key=cats.get) == "card"

    # The prefix exceeds the model's 256 tokens, so truncation would make these equal.
    prefix = "The weather is mild today. " * 60
    first, second = (loaded(prefix + f"{text} " * 30)._.hypervector for text in texts)
    assert cosine(first, second) < 0.95


@pytest.mark.parametrize("multi_label", [False, True])
def test_texts_are_not_rejected_when_examples_fill_the_space(transformer, multi_label):
    """A narrow space stands for tens of thousands of examples, which use most coordinates."""
    texts, labels = generate_dataset(400)
    encoder = {"sentence_model": "fake", "width": 4096}
    _, clf = build_pipeline(encoder=encoder, multi_label=multi_label)
    expected = [[label] for label in labels] if multi_label else labels
    clf.learn(texts[:300], expected[:300])
    assert sum(map(eq, clf.predict_labels(texts[300:]), expected[300:])) > 50
