"""Edge cases of the classifier and the encoder, and pipelines with several of them."""

import numpy as np
import pytest
import spacy

from tests.helpers import LABELS, TEXTS, build_pipeline, build_trained_pipeline, generate_dataset


@pytest.fixture(scope="module", params=["blank", "parser"])
def load_base(request, load_english):
    return load_english if request.param == "parser" else lambda: spacy.blank("en")


@pytest.fixture(scope="module")
def pipeline(load_base):
    return build_trained_pipeline(load_base())


@pytest.mark.parametrize("method", ["refined", "centroid"])
@pytest.mark.parametrize("row_count", [2, 3, 4])
def test_one_or_two_examples_per_label_suffice(method, row_count):
    texts = ["yes", "no", "yes please", "no thanks"][:row_count]
    labels = ["y", "n", "y", "n"][:row_count]
    _, clf = build_pipeline(method=method)
    clf.learn(texts, labels)
    assert clf.predict_labels(texts) == labels


def test_adding_examples_of_two_labels_preserves_accuracy_on_the_others():
    _, clf = build_pipeline()
    clf.learn(*generate_dataset(960, labels=32))
    added = [
        row for row in zip(*generate_dataset(3200, labels=32, seed=2)) if row[1] in ("L0", "L1")
    ]
    texts, labels = map(np.array, generate_dataset(640, labels=32, seed=1))
    is_other = ~np.isin(labels, ["L0", "L1"])
    accuracy_before = np.mean(clf.predict_labels(texts[is_other]) == labels[is_other])
    clf.learn(*zip(*added))
    assert accuracy_before > 0.65
    assert np.mean(clf.predict_labels(texts[is_other]) == labels[is_other]) > accuracy_before - 0.05


@pytest.mark.parametrize("text", ["qwzx vbnm", "???", "", " \n"])
def test_nonsense_is_rejected(pipeline, text):
    nlp, _ = pipeline
    doc = nlp(text)
    assert doc._.hd_label is None
    assert sum(doc.cats.values()) == pytest.approx(1)


def test_learned_punctuation_gets_its_label():
    nlp, clf = build_trained_pipeline()
    clf.learn(["???"], ["confused"])
    assert nlp("???")._.hd_label == "confused"


def test_trailing_newline_barely_changes_scores(pipeline):
    nlp, clf = pipeline
    plain, with_newline = nlp.pipe(["send a new card", "send a new card\n"])
    assert plain._.hd_label == with_newline._.hd_label == "card"
    assert clf.scores(with_newline) == pytest.approx(clf.scores(plain), abs=0.05)


def test_repeated_sentence_keeps_its_label(pipeline):
    nlp, clf = pipeline
    doc = nlp("Where is my new card? " * 50)
    assert doc._.hd_label == "card"
    assert np.isfinite(list(clf.scores(doc).values())).all()


def test_very_long_token_and_text_are_classified():
    nlp, _ = build_trained_pipeline()
    assert nlp("x" * 100_000)._.hd_label is None
    assert nlp("where is my new card " * 10_000)._.hd_label == "card"


def test_negation_generalizes_to_another_verb(load_base):
    _, clf = build_pipeline(load_base())
    clf.learn(["I want to cancel", "I don't want to cancel"], ["yes", "no"])
    assert clf.predict_labels(["I want to upgrade", "I don't want to upgrade"]) == ["yes", "no"]


@pytest.mark.parametrize("method", ["refined", "centroid"])
def test_empty_texts_can_be_learned_and_scored(load_base, method):
    nlp, clf = build_pipeline(load_base(), method=method)
    clf.learn(["", " ", *TEXTS], ["card", "blank", *LABELS])
    assert clf.scores(nlp("")) == clf.offsets
    assert nlp("what is my balance")._.hd_label == "balance"
    assert clf.explain(nlp("")).features == []


def test_untrained_classifier_writes_nothing():
    nlp, _ = build_pipeline()
    doc = nlp("a text")
    assert (doc.cats, doc._.hd_label, doc._.hd_results) == ({}, None, {})


def test_labels_and_patterns_with_config_syntax_survive_saving(tmp_path):
    labels = ["$5.00 ${x}", "a.b c", "100% %(y)s"]
    pattern = [{"ORTH": {"IN": ["$", "%", "."]}}]
    patterns = [{"label": label, "pattern": pattern} for label in labels[1:]]
    nlp, clf = build_pipeline(encoder={"patterns": patterns})
    clf.learn(["pay $", "a dot .", "full %"], labels)
    nlp.to_disk(tmp_path)
    doc = spacy.load(tmp_path)("pay $")
    assert doc.cats == nlp("pay $").cats
    assert doc._.hd_label == labels[0]


def test_two_classifiers_and_a_textcat_keep_separate_results():
    nlp = spacy.blank("en")
    textcat = nlp.add_pipe("textcat")
    textcat.add_label("spam")
    textcat.add_label("ham")
    nlp.initialize()
    nlp, first = build_trained_pipeline(nlp)
    small_encoder = nlp.add_pipe("hdspace", name="small", config={"width": 512})
    second = nlp.add_pipe("hdspace_textcat", name="tone", config={"encoder": "small"})
    second.learn(["thanks a lot", "this is awful"], ["glad", "cross"])
    doc = nlp("my card is awful")
    assert set(doc.cats) == {"spam", "ham", "glad", "cross", *first.labels}
    labels = {name: result["label"] for name, result in doc._.hd_results.items()}
    assert labels == {"hdspace_textcat": "card", "tone": "cross"}
    assert doc._.hd_label == "card"
    assert len(doc._.hypervector) == 2**18
    assert len(small_encoder.vector(doc)) == 512
    for label in ("spam", "card"):
        with pytest.raises(ValueError, match="would both write"):
            second.learn(["x"], [label])
    without_cats = nlp.add_pipe("hdspace_textcat", name="third", config={"set_cats": False})
    without_cats.learn(["x", "y"], ["spam", "card"])
    assert nlp("my card is awful").cats == doc.cats


def test_to_matrix_stacks_hypervectors(pipeline):
    nlp, clf = pipeline
    encoder = clf.encoder
    docs = list(nlp.pipe(["", *TEXTS[:3]]))
    expected = [doc._.hypervector for doc in docs]
    np.testing.assert_array_equal(encoder.to_matrix(docs), expected)
    np.testing.assert_array_equal(encoder.to_matrix(iter(docs), sparse=True).toarray(), expected)
    unencoded = [nlp(doc.text, disable=["hdspace", "hdspace_textcat"]) for doc in docs]
    np.testing.assert_array_equal(encoder.to_matrix(docs[:2] + unencoded[2:]), expected)
    assert not any(doc.user_data for doc in unencoded)
    assert encoder.to_matrix([]).shape == (0, 2**18)
    with pytest.raises(ValueError, match="sparse=True"):
        encoder.to_matrix(docs * 1100)
