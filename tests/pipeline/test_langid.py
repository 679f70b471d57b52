from pathlib import Path

import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.cli.train import train
from spacy.tokens import DocBin
from spacy.util import load_config, load_model_from_config

from spacy_hdspace.vsa import Space, sequence
from spacy_hdspace.vsa.hashing import hash_role, to_code_points
from spacy_hdspace.vsa.ngram_products import pack_letters, sum_ngram_products
from spacy_hdspace.vsa.records import FEATURE_DTYPE, FeatureRecords
from spacy_hdspace.vsa.space import EncodingKind, FamilySpec

CONFIGS = Path(__file__).parent.parent.parent / "configs"
# Model-written. The last sentence of each language is held out.
SENTENCES = {
    "en": [
        "the children are playing in the garden",
        "we will travel to the mountains this weekend",
        "she is reading the newspaper with her brother",
        "they are walking with the children this evening",
    ],
    "de": [
        "die kinder spielen im garten",
        "wir fahren am wochenende in die berge",
        "sie liest die zeitung mit ihrem bruder",
        "wir gehen mit den kindern in die schule",
    ],
    "ru": [
        "дети играют в саду",
        "мы поедем в горы на выходных",
        "она читает газету со своим братом",
        "они читают книгу со своими детьми",
    ],
}
ROWS = [(text, language) for language, texts in SENTENCES.items() for text in texts[:-1]]


def compute_product(space, letters):
    seeds = [space.seed_vector(letter, dense=True) for letter in letters]
    return sequence(space, seeds, role="characters", product=True)


def compute_both_sums(width, rows):
    """Sum rows of (letters, weight) with the kernel and with the paper's formula."""
    space = Space(width, seed=3, families=(FamilySpec("letters", int(EncodingKind.PRODUCT), 1.0),))
    records = []
    expected = np.zeros((len(rows), width))
    for total, row in zip(expected, rows):
        items = [
            (pack_letters(to_code_points(x), 0, len(x)), hash_role("characters"), w, 0)
            for x, w in row
        ]
        records.append(np.array(items, FEATURE_DTYPE).tobytes())
        for letters, weight in row:
            total += weight * compute_product(space, letters) / np.sqrt(width)
    return sum_ngram_products(space, FeatureRecords.from_bytes(records)), expected


weighted_ngrams = st.tuples(
    st.text("ab ж", min_size=1, max_size=4), st.sampled_from([1.0, 1.0, 2.0, -0.3])
)


@given(
    st.integers(16, 1100), st.lists(st.lists(weighted_ngrams, max_size=12), min_size=1, max_size=3)
)
def test_packed_products_equal_paper_formula(width, rows):
    np.testing.assert_allclose(*compute_both_sums(width, rows), atol=1e-5)


@pytest.mark.parametrize("repeat_count", [254, 255, 256, 600])
def test_long_texts_do_not_overflow_the_counters(repeat_count):
    np.testing.assert_allclose(*compute_both_sums(100, [[("book", 1.0)] * repeat_count]), rtol=1e-5)


def test_paper_config_scores_by_cosine_of_plain_sums():
    nlp = load_model_from_config(load_config(CONFIGS / "langid_paper.cfg"), auto_fill=True)
    clf = nlp.get_pipe("hdspace_textcat")
    space = nlp.get_pipe("hdspace").space
    clf.learn(["the other mother"], ["en"])
    first, second = (
        sum(compute_product(space, text[i : i + 4]) for i in range(len(text) - 3))
        for text in (" the other mother ", " another ")
    )
    cosine = first @ second / np.linalg.norm(first) / np.linalg.norm(second)
    assert clf.scores(nlp("Another")) == {"en": pytest.approx(cosine, abs=1e-5)}


@pytest.mark.parametrize("config", ["langid.cfg", "langid_paper.cfg"])
def test_spacy_train_creates_language_identifier(config, tmp_path):
    blank = spacy.blank("xx")
    corpus = DocBin()
    for text, language in ROWS:
        doc = blank(text)
        doc.cats = {other: float(other == language) for other in SENTENCES}
        corpus.add(doc)
    corpus.to_disk(path := str(tmp_path / "train.spacy"))
    train(CONFIGS / config, tmp_path, overrides={"paths.train": path, "paths.dev": path})
    nlp = spacy.load(tmp_path / "model-best")
    assert len(nlp.get_pipe("hdspace_textcat").example_labels) == len(ROWS)
    assert [nlp(texts[-1])._.hd_label for texts in SENTENCES.values()] == list(SENTENCES)
