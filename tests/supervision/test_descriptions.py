"""`learn_descriptions`."""

import csv
from pathlib import Path

import numpy as np
import pytest
import spacy

from tests.helpers import build_pipeline, build_trained_pipeline

DESCRIPTIONS = {"refund": "wants money back, a refund", "delivery": ["parcel is late", "tracking"]}


@pytest.mark.parametrize("method", ["refined", "centroid"])
@pytest.mark.parametrize("multi_label", [False, True])
def test_descriptions_alone_classify(method, multi_label):
    _, clf = build_pipeline(method=method, multi_label=multi_label)
    assert len(clf.learn_descriptions(DESCRIPTIONS)) == 3
    probabilities = clf.predict_probabilities(["my parcel is late", "I want my money back"])
    assert [clf.labels[i] for i in probabilities.argmax(axis=1)] == ["delivery", "refund"]
    assert clf.example_labels == {}


def test_german_descriptions_survive_saving():
    nlp, clf = build_pipeline(spacy.blank("de"))
    clf.learn_descriptions({"Erstattung": "Geld zurück", "Lieferung": "Paket kommt zu spät"})
    nlp.from_bytes(nlp.to_bytes())
    assert nlp("Mein Paket kommt nicht")._.hd_label == "Lieferung"
    assert clf.example_labels == {}


def test_description_adds_a_label_to_examples():
    _, clf = build_trained_pipeline()
    clf.learn_descriptions({"password": "forgot password, cannot log in"})
    assert clf.predict_labels(["I forgot my password", "I lost my card"]) == ["password", "card"]


def test_descriptions_are_neither_tested_nor_audited():
    _, clf = build_trained_pipeline()
    clf.learn_descriptions({"balance": "my card has not arrived"})
    ids = list(clf.example_labels)
    assert [row["id"] for row in clf.evaluate().rows] == ids
    assert [row["id"] for row in clf.evaluate(groups=ids).rows] == ids
    assert clf.audit().conflicts == []


def test_cross_validation_without_examples_is_refused():
    _, clf = build_pipeline()
    clf.learn_descriptions(DESCRIPTIONS)
    with pytest.raises(ValueError, match="needs labelled examples"):
        clf.evaluate()


def test_new_descriptions_replace_those_of_the_same_label():
    _, clf = build_pipeline()
    clf.learn_descriptions(DESCRIPTIONS)
    clf.rename_label("delivery", "shipping")
    ids = clf.learn_descriptions({"shipping": "where is my order"})
    assert clf.find_examples(["tracking", "where is my order"]) == [[], ids]
    clf.learn_descriptions({"shipping": []})
    assert clf.labels == ("refund",)
    clf.learn_descriptions({"refund": []})
    assert clf.labels == ()


@pytest.mark.parametrize("has_teacher", [False, True])
def test_descriptions_label_a_pool(corpus, has_teacher):
    _, clf = build_pipeline()
    clf.learn_descriptions({f"L{i}": " ".join(corpus.topics[i][:4]) for i in range(6)})
    texts, labels = corpus.generate_rows(60, seed=2)
    ids = clf.learn_unlabelled(texts, teacher=corpus.embed_texts if has_teacher else None)
    assert np.mean(np.array(list(map(clf.inferred_labels.get, ids))) == labels) > 0.9


@pytest.mark.parametrize(
    ("descriptions", "error", "message"),
    [
        (["refund"], TypeError, "must map labels to texts"),
        ({"refund": None}, TypeError, "description of 'refund' must be a string"),
        ({"refund": " "}, ValueError, "description of 'refund' is blank"),
        ({"": "money back"}, ValueError, "label in descriptions"),
    ],
)
def test_invalid_descriptions_are_refused(descriptions, error, message):
    with pytest.raises(error, match=message):
        build_pipeline()[1].learn_descriptions(descriptions)


def test_descriptions_alone_give_calibrated_probabilities():
    with (Path(__file__).parents[2] / "examples" / "tickets.csv").open(encoding="utf-8") as file:
        rows = [(row["text"], row["label"]) for row in csv.DictReader(file)]
    texts, labels = zip(*rows)
    _, clf = build_pipeline()
    clf.learn_descriptions({label: label.replace("_", " ") for label in labels})
    probabilities = clf.predict_probabilities(texts)
    accuracy = (np.array(clf.labels)[probabilities.argmax(axis=1)] == labels).mean()
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.1)
