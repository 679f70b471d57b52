import random

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score, f1_score

from tests.helpers import build_pipeline, generate_dataset


def generate_random_labels(count):
    return random.Random(0).choices("ab", k=count)


def test_metrics_match_scikit_learn():
    nlp, clf = build_pipeline()
    clf.learn(*generate_dataset(200))
    texts, gold = generate_dataset(300, seed=1)
    gold[0] = "unseen label"
    report = clf.evaluate(texts, gold)
    docs = list(nlp.pipe(texts))
    predicted = [max(doc.cats, key=doc.cats.get) for doc in docs]
    assert report.accuracy == pytest.approx(accuracy_score(gold, predicted))
    assert report.macro_f1 == pytest.approx(f1_score(gold, predicted, average="macro"))
    interval = binomtest(round(300 * report.accuracy), 300).proportion_ci(method="wilson")
    assert report.interval == pytest.approx(tuple(interval), abs=1e-4)
    assert report.by_confidence[-1]["accuracy"] > report.accuracy
    expected = [[doc.cats[label] for label in clf.labels] for doc in docs]
    np.testing.assert_allclose(report.probabilities, expected, atol=1e-4)
    assert set(vars(report)) - set(report.to_dict()) == {"probabilities"}


def test_learned_rows_are_left_out():
    _, clf = build_pipeline()
    texts, labels = generate_dataset(200)
    clf.learn(texts, labels)
    report = clf.evaluate(["new text", texts[0].capitalize()], ["L1", "L0"])
    assert report.left_out == 1
    assert [row["id"] for row in report.rows] == [0]
    with pytest.raises(ValueError, match="learned every one"):
        clf.evaluate(texts, labels)


def test_duplicates_share_a_fold():
    texts, _ = generate_dataset(150)
    _, clf = build_pipeline()
    clf.learn(texts * 2, generate_random_labels(150) * 2)
    assert clf.evaluate().accuracy < 0.65


def test_groups_share_a_fold():
    texts, _ = generate_dataset(300)
    authors = [f"{text[:6]} {text[-6:]}{row}" for row, text in enumerate(texts[:150])] * 2
    _, clf = build_pipeline()
    signed_texts = [f"{author} {text}" for author, text in zip(authors, texts)]
    ids = clf.learn(signed_texts, generate_random_labels(150) * 2)
    assert clf.evaluate().accuracy > 0.7
    assert clf.evaluate(groups=dict(zip(ids, authors))).accuracy < 0.62
    assert "Cross-validated accuracy" in str(clf.evaluate(groups=authors, folds=3))
    with pytest.raises(ValueError, match="groups for 1 of 300"):
        clf.evaluate(groups=["one"])


@pytest.mark.parametrize("template", ["{} Thanks", "Hi, {}", "{} -- Sent from my phone, Kim"])
def test_near_duplicates_share_a_fold(template):
    texts, _ = generate_dataset(300)
    _, clf = build_pipeline()
    clf.learn(texts + list(map(template.format, texts)), generate_random_labels(300) * 2)
    report = clf.evaluate()
    assert report.accuracy < 0.6
    # Calibration on leaked folds would make these random labels look certain.
    assert report.calibration_error < 0.15
    assert np.mean([row["confidence"] for row in report.rows]) < 0.7


def test_small_vocabulary_does_not_collapse_into_one_fold():
    rng = random.Random(0)
    texts = [" ".join(rng.sample("abcdef", 6)) for _ in range(200)]
    _, clf = build_pipeline()
    clf.learn(texts, ["early" if "a" in text[:3] else "late" for text in texts])
    assert clf.evaluate().accuracy > 0.8


def test_none_examples_are_evaluated():
    texts, labels = generate_dataset(400, labels=2)
    _, clf = build_pipeline()
    clf.learn(texts[::2], labels[::2])
    clf.learn_none(texts[1::2])
    report = clf.evaluate()
    assert sum(not row["gold"] for row in report.rows) == 200
    assert 0.85 < report.accuracy < 1
