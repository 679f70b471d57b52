"""The `.v1` lexical families, which read spaCy's tokens."""

from itertools import pairwise, takewhile

import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc

from tests.helpers import build_pipeline, extract_symbols


@pytest.fixture(scope="module")
def nlp():
    characters = {"@hdspace_families": "spacy_hdspace.Characters.v1", "shortest": 2, "longest": 4}
    return build_pipeline(encoder={"defaults": "v1", "families": {"characters": characters}})[0]


@given(st.lists(st.text("abÉ猫😀", min_size=1, max_size=5) | st.just("\n"), max_size=7))
def test_ngrams_match_plain_python(nlp, tokens):
    doc = Doc(nlp.vocab, tokens)
    words = [token.lower() for token in tokens if token != "\n"]
    padded = ["¦", *words, "¦"] if words else []
    assert extract_symbols(nlp, doc, "word") == words
    assert extract_symbols(nlp, doc, "opening") == words[:8]
    assert extract_symbols(nlp, doc, "words") == [f"{a} {b}" for a, b in pairwise(padded)]
    pairs = [f"{a} {b}" for i, a in enumerate(words) for b in words[i + 2 : i + 4]]
    assert extract_symbols(nlp, doc, "pair") == pairs
    ngrams = [f" {w} "[i : i + n] for w in words for n in (2, 3, 4) for i in range(len(w) + 3 - n)]
    assert sorted(extract_symbols(nlp, doc, "characters")) == sorted(ngrams)


def test_shapes_stems_and_negation_match_examples(nlp):
    text = "NASA mailed a@b.org about https://x.org, not about cancelling 12.50 euros. Fine"
    assert extract_symbols(nlp, text, "shape") == ["XX", "e-mail", "url", "dd.dd"]
    assert extract_symbols(nlp, "The cancelling of orders", "stem") == ["cance", "order"]
    assert extract_symbols(nlp, text, "negated") == ["about", "cancelling", "12.50", "euros"]
    assert extract_symbols(nlp, "It is not good, but cheap", "negated") == ["good"]


@pytest.mark.parametrize("lang", ["xx", "de", "zh", "ar"])
def test_blank_pipeline_classifies_any_script(lang):
    nlp, clf = build_pipeline(spacy.blank(lang), {"defaults": "v1"})
    clf.learn(["guten Morgen", "早上好", "صباح الخير"], ["de", "zh", "ar"])
    assert [nlp(text)._.hd_label for text in ("Morgen", "早上好", "صباح")] == ["de", "zh", "ar"]


def test_vector_ignores_whitespace_and_case(nlp):
    expected = nlp("don't book a table")._.hypervector
    np.testing.assert_allclose(nlp(" Don’t  book a table\n")._.hypervector, expected, atol=1e-6)


@given(st.lists(st.lists(st.sampled_from(["not", "good", "7", ",", "\n"]), max_size=9), min_size=1))
def test_negation_matches_plain_python_and_stays_in_its_doc(nlp, batch):
    extraction = nlp.get_pipe("hdspace").extract_features(
        [Doc(nlp.vocab, tokens) for tokens in batch]
    )
    names = extraction.get_names(np.arange(len(extraction.token_ranges)))
    for tokens, (start, end) in zip(batch, pairwise(extraction.records.offsets)):
        words = [token for token in tokens if token != "\n"]
        scopes = [words[i + 1 : i + 5] for i, word in enumerate(words) if word == "not"]
        expected = [word for scope in scopes for word in takewhile(",".__ne__, scope)]
        assert [symbol for role, symbol in names[start:end] if role == "negated"] == expected


@pytest.mark.parametrize("token_count", [127, 128, 300])
def test_token_ranges_are_stored_correctly_around_int8_limit(token_count):
    words = [f"w{i}" for i in range(token_count)]
    only_words = {"words": {"@hdspace_families": "spacy_hdspace.Words.v1"}}
    nlp = build_pipeline(encoder={"defaults": False, "families": only_words})[0]
    span_vector = nlp(" ".join(words))[-2:]._.hypervector
    np.testing.assert_allclose(span_vector, nlp(" ".join(words[-2:]))._.hypervector, atol=1e-6)


def test_token_cache_eviction_changes_no_vector(nlp, monkeypatch):
    text = "one two three four five one two 12:30 not six"
    expected = nlp(text)._.hypervector
    monkeypatch.setattr("spacy_hdspace.features.extraction.token_extractor._MAX_CACHED_TOKENS", 3)
    np.testing.assert_array_equal(nlp(text.title())._.hypervector, expected)
