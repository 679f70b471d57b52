import random

import numpy as np
import pytest

from tests.helpers import build_pipeline, build_trained_pipeline, generate_dataset


@pytest.mark.parametrize("method", ["refined", "centroid"])
def test_confidence_matches_accuracy_on_new_texts(method):
    rng = np.random.default_rng(0)

    def add_label_noise(labels):
        return [label if rng.random() < 0.85 else rng.choice(labels) for label in labels]

    texts, labels = generate_dataset(1500)
    nlp, clf = build_pipeline(method=method)
    clf.learn(texts, add_label_noise(labels))
    texts, labels = generate_dataset(1000, seed=1)
    cats = [doc.cats for doc in nlp.pipe(texts)]
    predicted = [max(row, key=row.get) for row in cats]
    accuracy = np.mean(np.array(predicted) == add_label_noise(labels))
    assert np.mean([max(row.values()) for row in cats]) == pytest.approx(accuracy, abs=0.05)
    np.testing.assert_allclose([sum(row.values()) for row in cats], 1, atol=1e-5)


@pytest.mark.parametrize(("rate", "minimum", "maximum"), [(0, 0, 0), (0.2, 0.08, 0.25)])
def test_reject_sets_the_false_rejection_rate(rate, minimum, maximum):
    nlp, clf = build_pipeline()
    clf.learn(*generate_dataset(2000))
    clf.reject = rate
    docs = nlp.pipe(generate_dataset(1000, seed=1)[0])
    assert minimum <= np.mean([doc._.hd_label is None for doc in docs]) <= maximum
    assert build_pipeline()[1].from_bytes(clf.to_bytes()).reject == rate


def test_none_examples_lower_the_typicality_of_similar_texts():
    nlp, clf = build_trained_pipeline()
    doc = nlp("what is the weather today")
    typicality = clf.classify(doc)["typicality"]
    best_score = max(clf.scores(doc).values())
    [id_] = clf.learn_none(["what is the weather like"])
    assert max(clf.scores(doc).values()) < best_score - 0.2
    assert clf.classify(doc)["typicality"] < typicality
    assert clf.example_labels[id_] is None
    assert len(clf.labels) == 3


def test_single_label_has_probability_one_and_can_be_rejected():
    nlp, clf = build_pipeline()
    clf.learn(["book a table", "book a room"], ["book", "book"])
    assert nlp("book a seat").cats == pytest.approx({"book": 1.0})
    assert nlp("book a seat")._.hd_label == "book"
    assert nlp("qwzx")._.hd_label is None


def test_features_of_none_examples_have_less_coverage():
    nlp, clf = build_trained_pipeline()
    doc = nlp("what is my balance")

    def compute_coverage():
        return (clf.classify(doc)["typicality"] - min(max(clf.scores(doc).values()), 0.5)) / 2

    assert compute_coverage() == pytest.approx(1)
    ids = clf.learn_none(["what is my horoscope"])
    assert 0.5 < compute_coverage() < 0.9
    clf.forget(ids)
    assert compute_coverage() == pytest.approx(1)


def test_label_with_two_examples_is_predicted():
    texts, labels = generate_dataset(600, labels=2)
    nlp, clf = build_pipeline()
    rare_texts = ["the parcel exploded", "my parcel exploded badly"]
    clf.learn([*texts, *rare_texts], [*labels, "rare", "rare"])
    doc = nlp("a parcel exploded")
    assert doc._.hd_label == "rare"
    assert doc.cats["rare"] > 0.5
    assert nlp(texts[0]).cats["rare"] < 0.05


def test_unknown_script_is_rejected_despite_hash_collisions():
    rng = random.Random(0)
    unknown_texts = [
        " ".join("".join(rng.choices("бвгджзклмнп", k=5)) for _ in range(3)) for _ in range(200)
    ]
    _, clf = build_pipeline()
    clf.learn(*generate_dataset(150, words=14))
    clf.from_bytes(clf.to_bytes())
    assert clf.predict_labels(unknown_texts).count(None) >= 190
    assert clf.predict_labels(generate_dataset(200, seed=1)[0]).count(None) <= 2
