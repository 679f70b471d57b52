"""Each `.v2` family against the plain-Python oracle, and the pins that keep them frozen."""

import hashlib
import sys
import unicodedata
from functools import cache
from itertools import batched

import numpy as np
import pytest
import spacy
from hypothesis import example, given, settings
from hypothesis import strategies as st

from spacy_hdspace.text.extraction import is_wordless
from spacy_hdspace.vsa.hashing import hash_symbols
from tests.helpers import build_pipeline
from tests.text import oracle
from tests.text.helpers import (
    build_single_family_pipeline,
    build_v2_config,
    list_features,
    list_symbols,
)

CLASSES = {"card": "thing", "a": "article", "never": "time", "卡": "thing"}
FAMILY_CASES = [
    ("WordNgrams", oracle.list_word_ngrams, {"min_length": 2, "max_length": 2}),
    ("WordNgrams", oracle.list_word_ngrams, {"min_length": 1, "max_length": 8}),
    ("WordPairs", oracle.list_word_pairs, {}),
    ("Opening", oracle.list_opening_words, {}),
    ("Stems", oracle.list_stems, {"prefix_length": 5}),
    ("Stems", oracle.list_stems, {"prefix_length": 2}),
    ("Shapes", oracle.list_shapes, {}),
    *(
        (
            "Characters",
            oracle.list_character_ngrams,
            {"min_length": min_length, "max_length": max_length, "across_words": across_words},
        )
        for min_length, max_length in [(4, 4), (1, 3), (5, 8)]
        for across_words in (False, True)
    ),
    ("Negation", oracle.list_negated_words, {"window_size": 3, "cues": ["not", "n't", "不", "a"]}),
    ("LeadingClasses", oracle.list_leading_classes, {"classes": CLASSES}),
]


@pytest.fixture(scope="module")
def words_nlp():
    return build_single_family_pipeline("Words")


@pytest.fixture(scope="module")
def nlp():
    return build_pipeline(spacy.blank("xx"), build_v2_config())[0]


@cache
def build_case_pipeline(case_index):
    name, _, family_settings = FAMILY_CASES[case_index]
    return build_single_family_pipeline(name, **family_settings)


@settings(max_examples=400)
@given(oracle.TEXTS)
@example("wait… what‼!")
@example("\u0301a \u093f\u0301 n'tn't can'tx")
def test_words_match_oracle(words_nlp, text):
    assert list_symbols(words_nlp, text) == [word.accented for word in oracle.split_words(text)]


@pytest.mark.slow
def test_every_assigned_character_matches_oracle(nlp):
    characters = [
        character
        for character in map(chr, range(sys.maxunicode + 1))
        if unicodedata.category(character) not in ("Cn", "Co", "Cs") and character not in "<&ﾞﾟ"
    ]
    for batch in batched(characters, 500, strict=False):
        text = " ".join(f"{character}a{character}1" for character in batch)
        words = oracle.split_words(text)
        features = list_features(nlp, text)
        assert [f.symbol for f in features if f.role == "word"] == [w.accented for w in words]
        bigrams = oracle.list_word_ngrams([word.plain for word in words], 2, 2)
        assert [(f.symbol, f.weight) for f in features if f.role == "words"] == bigrams


@pytest.mark.parametrize("case_index", range(len(FAMILY_CASES)), ids=lambda i: FAMILY_CASES[i][0])
@settings(max_examples=60)
@given(text=oracle.TEXTS)
@example(text="a card, not a card: never a 1234567x card I don't a")
def test_family_matches_oracle(case_index, text):
    _, list_expected, family_settings = FAMILY_CASES[case_index]
    expected = list_expected([word.plain for word in oracle.split_words(text)], **family_settings)
    features = list_features(build_case_pipeline(case_index), text)
    assert [feature.symbol for feature in features] == [symbol for symbol, _ in expected]
    assert [feature.weight for feature in features] == pytest.approx([x for _, x in expected])


@given(st.lists(oracle.TEXTS, min_size=1, max_size=4))
def test_batch_has_hashed_features_of_each_text(nlp, texts):
    [batch] = nlp.get_pipe("hdspace").read_records(texts)
    for row, text in enumerate(texts):
        expected = hash_symbols(list_symbols(nlp, text))
        np.testing.assert_array_equal(batch.records.get_row(row)["symbol"], expected)


@given(oracle.TEXTS | st.text(".!? \u0301\u00ad$", max_size=4))
def test_wordless_text_has_only_punctuation(text):
    categories = {unicodedata.category(word.accented[0])[0] for word in oracle.split_words(text)}
    assert is_wordless(text) == (categories <= {"P"})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I DON’T pay $12.50!!!!", "i do n't pay $ 12 . 50 ! !"),
        ("KIRIK İade Straße ＡＢ１", "kirik iade strasse ab1"),
        ("我的卡 クレジットカードです", "我 的 卡 クレジットカード で す"),
        ("ไม่ได้เงิน", "ไม่ ได้ เงิ น"),
        ("हिन्दी 한국어", "हिन्दी 한국어"),
        ("<p class='a'>caf&eacute;<br/>R&amp;D&nbsp;x</P>", "café r & d x"),
        ("<style>p {color: red}</style><!-- note -->card", "card"),
        ("<unk> vector<int> x <a and b> y", "< unk > vector < int > x < a and b > y"),
        ("&lt;p&gt; AT&T; &#x1F600;", "< p > at & t ; 😀"),
    ],
)
def test_words_match_examples(words_nlp, text, expected):
    assert list_symbols(words_nlp, text) == expected.split()


def test_default_negation_cues_cover_several_languages():
    nlp = build_single_family_pipeline("Negation")
    text = "I can't pay, nicht gut. NÃO quero; не знаю! 不要。fine"
    assert list_symbols(nlp, text) == ["pay", "gut", "quero", "знаю", "要"]


def test_vectors_family_prefers_lower_case_key_and_keeps_accents():
    nlp = spacy.blank("en")
    for row, word in enumerate(["Apple", "apple", "PARIS", "Paris", "café", "New York"]):
        nlp.vocab.set_vector(word, np.eye(6, dtype="f")[row])
    encoder = build_single_family_pipeline("Vectors", nlp).get_pipe("hdspace")
    [batch] = encoder.read_records(["APPLE paris cafe CAFE\u0301 new york"])
    expected = [nlp.vocab.vectors.find(key=word) for word in ("apple", "PARIS", "café")]
    assert batch.records.items["symbol"].tolist() == expected


@pytest.mark.parametrize(
    ("name", "family_settings", "message"),
    [
        ("WordNgrams", {"min_length": 3}, "max_length .* got 2"),
        ("Characters", {"max_length": 9}, "max_length .* got 9"),
        ("Stems", {"prefix_length": 0}, "prefix_length .* got 0"),
        ("Negation", {"window_size": 0}, "window_size .* got 0"),
        ("LeadingClasses", {"classes": "german_nouns"}, "classes .* got 'german_nouns'"),
        ("Vectors", {}, "word vectors"),
    ],
)
def test_invalid_setting_raises(name, family_settings, message):
    with pytest.raises(ValueError, match=message):
        build_single_family_pipeline(name, **family_settings)("text")


# Saved models depend on the values below. Do not update them: add a `.v3` family instead.


def test_settings_digest_is_pinned(nlp):
    assert nlp.get_pipe("hdspace").space.settings_digest == "0b410ea1f0dd4aa1"


def test_features_are_pinned(nlp):
    text = "Which <b>cities</b> DON'T bill A12 &amp; café?"
    assert [(f.role, f.symbol) for f in list_features(nlp, text) if f.role != "characters"] == [
        (role, symbol)
        for role, symbols in {
            "word": "which|cities|do|n't|bill|a12|&|café|?",
            "words": "¦ which|which cities|cities do|do n't|n't bill|bill a12|a12 &|& cafe|"
            "cafe ?|? ¦",
            "pair": "which do|which n't|cities n't|cities bill|do bill|do a12|n't a12|n't &|"
            "bill &|bill cafe|a12 cafe|a12 ?|& ?",
            "opening": "which|cities|do|n't|bill|a12|&|cafe",
            "stem": "which|citie|bill|cafe",
            "shape": "xdd",
            "negated": "bill|a12|&|cafe",
            "leading_class": "city",
        }.items()
        for symbol in symbols.split("|")
    ]


def test_records_of_all_scripts_and_word_lists_are_pinned(nlp):
    encoder = nlp.get_pipe("hdspace")
    listed_words = sorted({*family.text_spec.lookup for family in encoder.spec.families})
    texts = [*oracle.SCRIPT_ALPHABETS, *(f"{word} x" for word in listed_words)]
    items = np.concatenate([batch.records.items for batch in encoder.read_records(texts)])
    fields = [items[name].tolist() for name in ("family", "role", "symbol", "weight")]
    assert hashlib.sha256(repr(fields).encode()).hexdigest()[:16] == "404c8571fbbb04f8"
