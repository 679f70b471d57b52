"""Strings are learned and predicted exactly as the pipeline itself annotates them."""

import numpy as np
import pytest
import spacy
from spacy.training import Example

import spacy_hdspace
from tests.helpers import LABELS, TEXTS, build_pipeline, build_trained_pipeline

GERMAN = ["Meine Karte wurde gestohlen", "Ich möchte Geld an Zyxwquorb überweisen"]
SWEDISH = ["Mitt kort har blivit stulet", "Jag vill skicka pengar till Zyxwquorb"]
JAPANESE = ["カードを盗まれました", "妹に送金したいです"]


def assert_strings_are_read_like_docs(nlp, clf, texts):
    """Learn and predict `texts`, and compare with the Docs of `nlp`."""
    strings = set(nlp.vocab.strings)
    labels = [f"label{row}" for row in range(len(texts))]
    ids = clf.learn(texts, labels)
    probabilities = clf.predict_probabilities(texts)
    assert set(nlp.vocab.strings) == strings
    docs = list(nlp.pipe(texts))
    assert clf.find_examples(docs) == [[id_] for id_ in ids]
    assert [doc._.hd_label for doc in docs] == labels
    np.testing.assert_allclose(probabilities, [list(doc.cats.values()) for doc in docs], atol=1e-4)


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("en_core_web_sm", ["My colour card wasn't sent", "Send money to Zyxwquorb"]),
        ("de_core_news_sm", GERMAN),
        pytest.param("sv_core_news_md", SWEDISH, marks=pytest.mark.slow),
    ],
)
def test_trained_pipeline_reads_strings_like_docs(load_model, name, texts):
    assert_strings_are_read_like_docs(*build_pipeline(load_model(name)), texts)


def test_japanese_readings_stay_out_of_the_vocabulary():
    nlp = spacy.blank("ja")
    # spaCy's Japanese pipelines merge the tokenizer's readings in this way.
    nlp.add_pipe("morphologizer", config={"extend": True})
    gold = {"pos": ["NOUN"], "morphs": ["Number=Sing"]}
    nlp.initialize(lambda: [Example.from_dict(nlp.make_doc("犬"), gold)])
    assert_strings_are_read_like_docs(*build_pipeline(nlp), JAPANESE)
    assert "Reading=ソウキン" in nlp.vocab.strings


@spacy.Language.component("test_set_new_morph")
def set_new_morph(doc):
    for token in doc:
        token.set_morph({**token.morph.to_dict(), "Novel": "Yes"})
    return doc


def test_component_can_set_a_new_morph_value(load_english):
    nlp = load_english()
    nlp.add_pipe("test_set_new_morph")
    assert_strings_are_read_like_docs(*build_pipeline(nlp), ["I lost cards", "She sent money"])


def test_attribute_rule_added_after_learning_is_applied(load_english):
    nlp, clf = build_trained_pipeline(load_english())
    attrs = {"LEMMA": "novellemma", "MORPH": "Novel=Yes|Number=Plur"}
    nlp.get_pipe("attribute_ruler").add([[{"LOWER": "mortgage"}]], attrs)
    assert_strings_are_read_like_docs(nlp, clf, ["I want a mortgage"])


def build_pipeline_with_vectors():
    nlp = spacy.blank("en")
    words = sorted(set(" ".join(TEXTS).split()))
    data = np.random.default_rng(0).normal(size=(len(words), 8)).astype(np.float32)
    nlp.vocab.vectors = spacy.vectors.Vectors(data=data, keys=map(nlp.vocab.strings.add, words))
    return build_trained_pipeline(nlp)


def test_vector_added_after_learning_is_saved_and_loaded(tmp_path):
    nlp, _ = build_pipeline_with_vectors()
    nlp.vocab.set_vector("mortgage", np.ones(8, np.float32))
    spacy_hdspace.save(nlp, tmp_path)
    loaded = spacy.load(tmp_path)
    assert [doc._.hd_label for doc in loaded.pipe(TEXTS)] == LABELS
    assert loaded("my mortgage card").cats == nlp("my mortgage card").cats


def test_vector_overwritten_after_learning_refuses_to_replace_the_saved_model(tmp_path):
    nlp, _ = build_pipeline_with_vectors()
    spacy_hdspace.save(nlp, tmp_path)
    nlp.vocab.set_vector("card", np.ones(8, np.float32))
    with pytest.raises(ValueError, match="set_vector"):
        spacy_hdspace.save(nlp, tmp_path)
    assert spacy.load(tmp_path)(TEXTS[0])._.hd_label == LABELS[0]
