"""ParaphraseClassifier as its users call it."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import spacy
from numpy.testing import assert_allclose, assert_array_equal
from spacy.vectors import Vectors

from spacy_hdspace import Feature, families
from spacy_hdspace.paraphrase import ParaphraseClassifier

EDGE_PAIRS = [("", ""), ("", "kab"), ("kab", "kab"), ("kab", "lob lob lob lob"), (" ", "\n")]
CAT_PAIRS = [("the cat sat", "the cat sat down"), ("the cat sat", "dogs bark at night")]


@families("test_paraphrase.Length.v1")
def make_length_family():
    return lambda doc: [Feature("length", str(len(doc)))]


def build_vector_pipeline(seed=0):
    """Create 200 random words, of which word i and word i + 100 have the same vector."""
    nlp = spacy.blank("xx")
    rng = np.random.default_rng(seed)
    words = ["".join(rng.choice(list("bcdfghklmnp"), 6)) for _ in range(200)]
    table = np.tile(rng.normal(size=(100, 300)).astype("float32"), (2, 1))
    keys = list(map(nlp.vocab.strings.add, words))
    nlp.vocab.vectors = Vectors(strings=nlp.vocab.strings, data=table, keys=keys)
    return nlp, words


@pytest.fixture(scope="module", params=[False, True], ids=["families", "autoencoder"])
def classifier(request, generate_pairs):
    classifier = ParaphraseClassifier(spacy.blank("xx"), use_autoencoder=request.param)
    return classifier.train(*generate_pairs(60))


def test_classifies_unseen_pairs_with_equal_bags_of_words(classifier, generate_pairs):
    pairs, labels = generate_pairs(40, seed=1)
    assert classifier.predict(pairs) == labels


def test_threshold_is_compared_with_score(classifier, generate_pairs):
    pairs, _ = generate_pairs(8, seed=1)
    assert classifier.predict(pairs, threshold=classifier.score(pairs).max()).count(True) == 1
    with pytest.raises(ValueError, match="threshold must be"):
        classifier.predict(pairs, threshold=50)


def test_score_is_independent_of_batch_and_order_within_pair(classifier, generate_pairs):
    pairs = EDGE_PAIRS + generate_pairs(260, seed=2)[0]
    scores = classifier.score(iter(pairs))
    assert np.isfinite(scores).all()
    assert_allclose(classifier.score([pair[::-1] for pair in pairs]), scores, rtol=1e-4)
    for row in [*range(8), -1]:
        assert_allclose(classifier.score([pairs[row]]), scores[row], rtol=1e-4)


def test_no_pairs_give_no_scores(classifier):
    assert classifier.predict([]) == []


def test_docs_spans_and_array_rows_equal_strings(classifier):
    first, second = CAT_PAIRS[0]
    span = classifier.nlp(f"{second} and more")[:4]
    expected = classifier.score(CAT_PAIRS[:1])
    assert_allclose(classifier.score([(classifier.nlp(first), span)]), expected, rtol=1e-5)
    assert_array_equal(classifier.score(np.array(CAT_PAIRS[:1])), expected)


def test_loaded_classifier_has_equal_scores(classifier, tmp_path):
    pairs = EDGE_PAIRS + CAT_PAIRS
    classifier.to_disk(tmp_path / "model.bin")
    loaded = ParaphraseClassifier(spacy.blank("xx")).from_disk(tmp_path / "model.bin")
    assert_array_equal(loaded.score(pairs), classifier.score(pairs))
    assert_array_equal(pickle.loads(pickle.dumps(loaded)).score(pairs), classifier.score(pairs))


def test_training_is_deterministic(classifier, generate_pairs):
    copy = ParaphraseClassifier(classifier.nlp).from_bytes(classifier.to_bytes())
    assert copy.train(*generate_pairs(60)).to_bytes() == classifier.to_bytes()


def test_learns_which_differing_words_matter(generate_pairs):
    texts = [first for first, _ in generate_pairs(120)[0]]
    labels = [index % 2 == 0 for index in range(len(texts))]
    pairs = [
        (f"so {text}", f"so {'truly' if label else 'maybe'} {text}")
        for text, label in zip(texts, labels)
    ]
    classifier = ParaphraseClassifier(spacy.blank("xx")).train(pairs[:100], labels[:100])
    assert classifier.predict(pairs[100:]) == labels[100:]


@pytest.mark.parametrize("use_autoencoder", [False, True])
def test_word_vectors_match_unseen_synonyms(use_autoencoder):
    nlp, words = build_vector_pipeline()
    labels = [index % 2 == 0 for index in range(100)]
    pairs = [(words[i], words[100 + (i if label else i - 2)]) for i, label in enumerate(labels)]
    classifier = ParaphraseClassifier(nlp, use_autoencoder=use_autoencoder)
    assert classifier.train(pairs[:90], labels[:90]).predict(pairs[90:]) == labels[90:]
    with pytest.raises(ValueError, match="^The encoder was set up with word vectors"):
        ParaphraseClassifier(build_vector_pipeline(seed=1)[0]).from_bytes(classifier.to_bytes())


def test_chinese_needs_no_setting():
    pairs = [("我想喝茶", "我要喝茶"), ("我想喝茶", "明天下雨"), ("他在看书", "他正在看书")]
    pairs.append(("他在看书", "火车晚点了"))
    classifier = ParaphraseClassifier(spacy.blank("zh")).train(pairs, [1, 0, 1, 0])
    assert classifier.predict([("猫在睡觉", "猫正在睡觉"), ("猫在睡觉", "价格很高")]) == [1, 0]


def test_parser_adds_families_and_is_then_required(load_english):
    classifier = ParaphraseClassifier(load_english()).train(CAT_PAIRS, [True, False])
    assert {"roles", "content_links"} <= set(classifier.families)
    assert classifier.predict(CAT_PAIRS) == [True, False]
    with pytest.raises(ValueError, match="parser"):
        ParaphraseClassifier(spacy.blank("en")).from_bytes(classifier.to_bytes()).score(CAT_PAIRS)


def test_other_classifiers_of_pipeline_are_neither_run_nor_changed():
    nlp = spacy.blank("xx")
    names = ["hdspace", "hdspace_textcat", "textcat"]
    for name in names:
        nlp.add_pipe(name)
    assert ParaphraseClassifier(nlp).train(CAT_PAIRS, [1, 0]).predict(CAT_PAIRS) == [True, False]
    assert nlp.pipe_names == names


def test_encoder_config_selects_families_and_is_saved():
    config = {
        "defaults": False,
        "families": {"length": {"@hdspace_families": "test_paraphrase.Length.v1"}},
    }
    pairs = [("a b", "c d"), ("a", "a b")] * 10
    trained = ParaphraseClassifier(spacy.blank("xx"), encoder_config=config)
    trained.train(pairs, [True, False] * 10)
    loaded = ParaphraseClassifier(trained.nlp).from_bytes(trained.to_bytes())
    assert loaded.families == ("length",)
    assert loaded.predict([("x y z", "u v w"), ("x y z", "x y z z")]) == [True, False]


@pytest.mark.parametrize(
    ("pairs", "labels", "error", "message"),
    [
        (("ab", "cd"), [1, 0], TypeError, r"pairs\[0\] must be a tuple of two texts"),
        ([("a", "b", 1)], [1], TypeError, r"pairs\[0\] must be"),
        ([("a", "b"), ("a", None)], [1, 0], TypeError, "row 1 must be a string"),
        (CAT_PAIRS, [1], ValueError, "got 1 for 2 pairs"),
        (CAT_PAIRS, ["1", "0"], ValueError, r"labels\[0\] must be True"),
        (CAT_PAIRS, [1, float("nan")], ValueError, r"labels\[1\] must be True"),
        (CAT_PAIRS, [1, 1], ValueError, "both True and False"),
        ([], [], ValueError, "both True and False"),
    ],
)
def test_invalid_training_data_leaves_model_unchanged(classifier, pairs, labels, error, message):
    expected = classifier.to_bytes()
    with pytest.raises(error, match=message):
        classifier.train(pairs, labels)
    assert classifier.to_bytes() == expected


def test_autoencoder_refuses_text_above_token_limit():
    classifier = ParaphraseClassifier(spacy.blank("xx"), use_autoencoder=True)
    classifier.train(CAT_PAIRS, [True, False])
    assert len(classifier.score([("a " * 1000, "a")])) == 1
    with pytest.raises(ValueError, match="row 260 has 1,001 tokens"):
        classifier.score([("a", "b")] * 260 + [("a", "a " * 1001)])


def test_untrained_classifier_is_refused():
    with pytest.raises(ValueError, match="not trained"):
        ParaphraseClassifier(spacy.blank("xx")).score(CAT_PAIRS)


def test_other_language_is_refused(classifier):
    with pytest.raises(ValueError, match="language 'de'"):
        ParaphraseClassifier(spacy.blank("de")).from_bytes(classifier.to_bytes())


def test_blank_pipeline_imports_neither_paraphrase_nor_autoencoder():
    code = (
        "import sys, spacy; spacy.blank('xx')\n"
        "assert not {'spacy_hdspace.paraphrase', 'spacy_hdspace.layers.tree_encoder'}"
        " & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
