"""The same text, written differently, gets the same label."""

import html
import re
import unicodedata

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from spacy_hdspace.text import preparation
from spacy_hdspace.vsa import cosine
from tests.helpers import build_pipeline

# Model-written examples.
EXAMPLES = {
    "I don't want to cancel": "keep",
    "please don't cancel my plan": "keep",
    "I want to cancel": "cancel",
    "please cancel my plan": "cancel",
    "ürün kırık geldi": "broken",
    "iade istiyorum": "refund",
    "Ya pagué.": "paid",
    "đổi mật khẩu": "password",
    "я ещё жду заказ...": "waiting",
    "我的银行卡丢了": "lost",
    "我想查询余额": "balance",
    "カードをなくしました": "lost",
    "残高を確認したいです": "balance",
}
VARIANTS = {
    "upper_case": str.upper,
    "title_case": str.title,
    "turkish_upper_case": lambda text: text.replace("i", "İ").upper(),
    "curly_apostrophe": lambda text: text.replace("'", "’"),
    "ellipsis": lambda text: text.replace("...", "…"),
    "soft_hyphens": "\u00ad".join,
    "zero_width_spaces": "\u200b".join,
    "direction_marks": "\u202b\u200f{}\u202c".format,
    "byte_order_mark": "\ufeff{}".format,
    "nfd": lambda text: unicodedata.normalize("NFD", text),
    "full_width": lambda text: re.sub("[!-~]", lambda m: chr(ord(m[0]) + 0xFEE0), text),
    "whitespace": lambda text: f"\n {text.replace(' ', '\u00a0\t')} \r\n",
    "paragraph": "<p>{}</p>".format,
    "nested_tags": '<div class="a b"><span style="x:y">{}</span><br/></div>'.format,
    "escaped": lambda text: html.escape(text).replace(" ", "&nbsp;"),
    "numeric_references": lambda text: text.encode("ascii", "xmlcharrefreplace").decode(),
}


@pytest.fixture(scope="module")
def pipeline():
    nlp, clf = build_pipeline(spacy.blank("xx"), {"width": 2**14})
    clf.learn(EXAMPLES.keys(), EXAMPLES.values())
    return nlp, clf


@pytest.mark.parametrize("variant", VARIANTS)
def test_variant_gets_result_and_vector_of_plain_text(pipeline, variant):
    nlp, clf = pipeline
    texts = list(map(VARIANTS[variant], EXAMPLES))
    assert clf.predict_labels(texts) == list(EXAMPLES.values())
    assert_allclose(clf.predict_probabilities(texts), clf.predict_probabilities([*EXAMPLES]), 1e-4)
    for doc, expected in zip(nlp.pipe(texts), nlp.pipe(EXAMPLES)):
        assert doc._.hd_label == expected._.hd_label
        assert_allclose(doc._.hypervector, expected._.hypervector, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "accented"),
    [("doi mat khau", "đổi mật khẩu"), ("urun kirik geldi", "ürün kırık geldi")],
)
def test_text_without_accents_is_close_but_distinct(pipeline, text, accented):
    nlp, clf = pipeline
    assert clf.predict_labels([text]) == [EXAMPLES[accented]]
    assert 0.75 < cosine(nlp(text)._.hypervector, nlp(accented)._.hypervector) < 0.999


def test_unspaced_text_matches_by_its_characters(pipeline):
    texts = ["银行卡丢了怎么办", "请帮我查询余额", "昨日カードをなくした", "残高を確認する"]
    assert pipeline[1].predict_labels(texts) == ["lost", "balance"] * 2


@given(st.text("<>&;#/ =px1amb!-", max_size=30))
def test_markup_removal_keeps_character_offsets(text):
    assert len(preparation.remove_markup(text)) == len(text)


# Quadratic time on a million characters would take hours, so the tests below need no timer.


@pytest.mark.parametrize(
    "unit", ["<", "<a ", "<a b=", "<!--", "<script>", "&", "&#1", "\u0301\u0316"]
)
def test_repeated_markup_is_read_at_maximum_length(unit):
    text = unit * (999_000 // len(unit))
    assert preparation.encode_texts([text]).count(b"<") == text.count("<") * (unit != "<script>")


@pytest.mark.slow
@pytest.mark.parametrize("unit", ["<a ", "not ", "n't", "x", "\u0301\u0316", "\ufdfa"])
def test_repetitive_text_is_scored_at_maximum_length(pipeline, unit):
    repeat_count = 999_000 // len(unicodedata.normalize("NFKC", unit))
    assert pipeline[1].predict_probabilities([unit * repeat_count]).sum() == pytest.approx(1, 1e-4)


@pytest.mark.parametrize("prefix", ["<a", "<a b=", "<script>", "<!--", "<!doctype", "&", "&#"])
@pytest.mark.parametrize("filler", " =x1")
def test_long_unclosed_markup_is_kept(prefix, filler):
    text = prefix + filler * 999_000
    assert preparation.remove_markup(text)[len(prefix) :] == text[len(prefix) :]
