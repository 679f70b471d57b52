import numpy as np
import pytest
import spacy
from spacy.vectors import Vectors

import spacy_hdspace
from tests.conftest import skip_or_fail_test
from tests.helpers import TEXTS, build_pipeline, build_trained_pipeline


def assign_floret_vectors(nlp, seed=0):
    table = np.random.default_rng(seed).normal(size=(500, 16)).astype(np.float32)
    nlp.vocab.vectors = Vectors(data=table, mode="floret", minn=2, maxn=3)
    return nlp


def test_features_are_the_sum_of_centred_unit_vectors():
    nlp, _ = build_pipeline(assign_floret_vectors(spacy.blank("en")))

    def embed_words(words):
        vectors = np.array([nlp.vocab[word].vector for word in words])
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    centre = embed_words(nlp.Defaults.stop_words).mean(axis=0)
    expected = (embed_words(["lost", "card", "card"]) - centre).sum(axis=0)
    features = nlp.get_pipe("hdspace").features(nlp("Lost card  card"))
    actual = [feature.weight for family, feature in features if family == "vectors"]
    np.testing.assert_allclose(
        actual / np.linalg.norm(actual), expected / np.linalg.norm(expected), atol=0.005
    )


def test_saved_pipeline_predicts_the_same_alone_and_in_a_batch(tmp_path):
    nlp, clf = build_trained_pipeline(assign_floret_vectors(spacy.blank("en")))
    texts = ["", *TEXTS, " "]
    spacy_hdspace.save(nlp, tmp_path / "model")
    loaded = spacy.load(tmp_path / "model").get_pipe("hdspace_textcat")
    actual = np.vstack([loaded.predict_probabilities([text]) for text in texts])
    np.testing.assert_allclose(actual, clf.predict_probabilities(texts), atol=1e-5)


def test_replaced_vectors_are_refused():
    nlp, _ = build_trained_pipeline(assign_floret_vectors(spacy.blank("en")))
    with pytest.raises(ValueError, match="was set up with floret vectors"):
        assign_floret_vectors(nlp, seed=1)("my card")


@pytest.mark.slow
def test_swedish_vectors_classify_words_that_were_not_learned():
    if not spacy.util.is_package("sv_core_news_md"):
        skip_or_fail_test("sv_core_news_md is not installed: run `make install`")
    _, clf = build_pipeline(spacy.load("sv_core_news_md"), reject=0)
    clf.learn(
        ["hund", "katt", "häst", "bil", "buss", "tåg", "äpple", "bröd", "ost"],
        ["animal"] * 3 + ["vehicle"] * 3 + ["food"] * 3,
    )
    actual = clf.predict_labels(["kanin", "varg", "taxi", "spårvagn", "smör", "potatis"])
    assert actual == ["animal", "animal", "vehicle", "vehicle", "food", "food"]


def test_unknown_words_are_rejected_although_they_have_vectors():
    _, clf = build_trained_pipeline(assign_floret_vectors(spacy.blank("en")))
    assert clf.predict_labels(["qwzx vbnm", "привет мир", TEXTS[0]]) == [None, None, "card"]
