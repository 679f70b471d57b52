"""Rare labels, new labels, "none" examples and thresholds."""

import csv
from pathlib import Path

import numpy as np
import pytest
import spacy

from tests.helpers import build_pipeline, build_trained_pipeline, generate_dataset

TICKETS_PATH = Path(__file__).parents[2] / "examples" / "tickets.csv"


def generate_imbalanced_dataset(row_count, label_count, rare_count):
    """Retain only the first `rare_count` examples of the label L0."""
    texts, labels = generate_dataset(row_count, labels=label_count)
    rows = [
        row for row in range(row_count) if labels[row] != "L0" or row < rare_count * label_count
    ]
    return [texts[row] for row in rows], [labels[row] for row in rows]


def generate_multi_label_dataset(row_count, seed=0):
    """Join two texts in each row, so that it has up to two of 12 labels."""
    texts, labels = generate_dataset(2 * row_count, labels=12, seed=seed)
    pairs = np.random.default_rng(seed).permutation(2 * row_count).reshape(-1, 2)
    return (
        [f"{texts[first]} {texts[second]}" for first, second in pairs],
        [sorted({labels[first], labels[second]}) for first, second in pairs],
    )


def test_class_balance_raises_the_recall_of_a_rare_label():
    texts, gold = generate_dataset(1600, seed=1)
    is_rare = np.array(gold) == "L0"
    rare_recalls = []
    other_recalls = []
    for settings in ({"class_balance": 0}, {}, {"class_balance": 1}):
        _, clf = build_pipeline(reject=0, **settings)
        clf.learn(*generate_imbalanced_dataset(1600, 8, 5))
        predicted = np.array(clf.predict_labels(texts))
        best_labels = np.array(clf.labels)[clf.predict_probabilities(texts).argmax(axis=1)]
        np.testing.assert_array_equal(predicted, best_labels)
        rare_recalls.append(np.mean(predicted[is_rare] == "L0"))
        other_recalls.append(np.mean((predicted == gold)[~is_rare]))
    assert rare_recalls[0] + 0.15 < rare_recalls[1] < rare_recalls[2]
    assert other_recalls[1] > other_recalls[0] - 0.03


@pytest.mark.parametrize("value", [-0.1, 1.5])
def test_class_balance_out_of_range_is_refused(value):
    with pytest.raises(ValueError, match="class_balance must be a number in"):
        build_pipeline(class_balance=value)


@pytest.mark.parametrize("method", ["refined", "centroid"])
def test_rare_label_is_not_rejected(method):
    _, clf = build_pipeline(method=method)
    clf.learn(*generate_imbalanced_dataset(4000, 2, 12))
    rare_texts = generate_dataset(400, labels=2, seed=1)[0][::2]
    is_most_probable = clf.predict_probabilities(rare_texts).argmax(axis=1) == 0
    is_accepted = np.array(clf.predict_labels(rare_texts)) == "L0"
    assert is_most_probable.mean() > 0.5
    assert is_accepted[is_most_probable].mean() >= 0.95


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("method", ["refined", "centroid"])
def test_learn_none_works_with_few_examples(method, multi_label):
    with TICKETS_PATH.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    texts = [row["text"] for row in rows]
    nlp, clf = build_pipeline(method=method, multi_label=multi_label)
    clf.learn(texts, [row["label"] for row in rows])
    expected = clf.predict_labels(texts)
    clf.learn_none(["what is the weather like", "tell me a joke"])
    clf.from_bytes(clf.to_bytes())
    for text in ("tell me a joke", "tell me a good joke", "what is the weather like today"):
        assert not nlp(text)._.hd_label
    assert np.mean([a == b for a, b in zip(clf.predict_labels(texts), expected)]) > 0.95


def test_one_label_with_none_examples_has_an_informative_probability():
    nlp, clf = build_pipeline()
    clf.learn(["win a free prize", "claim your free prize now"], ["spam", "spam"])
    clf.learn_none(["see you at lunch", "are you at home"])
    assert nlp("a free prize").cats["spam"] > 0.8
    assert nlp("see you at home").cats["spam"] < 0.2


def test_multi_label_predictions_are_stable_when_one_example_is_forgotten():
    test_texts, _ = generate_dataset(500, seed=1)
    _, clf = build_pipeline(multi_label=True)
    ids = clf.learn(*generate_dataset(300))
    change_rates = []
    for id_ in ids[:5]:
        expected = clf.predict_labels(test_texts)
        thresholds = dict(clf.thresholds)
        clf.forget([id_])
        clf.to_bytes()
        assert dict(clf.thresholds) == pytest.approx(thresholds, abs=0.01)
        actual = clf.predict_labels(test_texts)
        change_rates.append(np.mean([a != b for a, b in zip(actual, expected)]))
    assert np.mean(change_rates) <= 0.03


def test_label_added_by_an_update_is_predicted_as_after_calibration():
    texts, label_lists = generate_multi_label_dataset(1200)
    new_rows = [row for row, labels in enumerate(label_lists) if "L0" in labels]
    _, clf = build_pipeline(multi_label=True)
    for rows in (np.delete(np.arange(1200), new_rows), new_rows[:30]):
        clf.learn([texts[row] for row in rows], [label_lists[row] for row in rows])
    test_rows = zip(*generate_multi_label_dataset(3000, seed=1))
    test_texts = [text for text, labels in test_rows if "L0" in labels]
    live_count = sum("L0" in labels for labels in clf.predict_labels(test_texts))
    clf.calibrate()
    expected = sum("L0" in labels for labels in clf.predict_labels(test_texts))
    assert expected > 30
    assert live_count == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("multi_label", [False, True])
def test_assigned_thresholds_apply_and_survive_updates_and_saving(multi_label, tmp_path):
    nlp, clf = build_trained_pipeline(multi_label=multi_label)
    defaults = dict(clf.thresholds)
    assert nlp("I lost my card")._.hd_label
    clf.thresholds = {"card": 1.0}
    assert clf.thresholds == defaults | {"card": 1.0}
    clf.rename_label("card", "plastic")
    clf.learn(["a new card please"], ["plastic"])
    clf.calibrate()
    nlp.to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    assert loaded.get_pipe("hdspace_textcat").thresholds["plastic"] == 1
    assert not loaded("I lost my card")._.hd_label
    assert loaded("what is my balance")._.hd_label
    clf.thresholds = {}
    assert nlp("I lost my card")._.hd_label


@pytest.mark.parametrize(
    ("thresholds", "error"),
    [({"unknown": 0.5}, KeyError), ({"card": 2}, ValueError), (0.5, TypeError)],
)
def test_invalid_thresholds_are_refused(thresholds, error):
    _, clf = build_trained_pipeline()
    with pytest.raises(error):
        clf.thresholds = thresholds
    assert set(clf.thresholds.values()) == {0}
