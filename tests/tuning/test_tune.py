"""`tune_pipeline` against pipelines that are trained in the ordinary way."""

import random

import numpy as np
import pytest
import spacy
from spacy.language import Language
from spacy.util import load_model_from_config

import spacy_hdspace
from spacy_hdspace import tune_pipeline
from spacy_hdspace.tuning import TuningReport, evaluator
from tests.helpers import LABELS, TEXTS, build_pipeline, build_trained_pipeline, generate_dataset

# Long enough that no result depends on the machine's speed.
TIMEOUT = 10_000
# A small space and few families make each candidate quick.
SMALL_ENCODER = {
    "width": 2**14,
    "weights": dict.fromkeys(["opening", "stems", "shapes", "negation", "leading_classes"], 0),
}


def generate_order_dataset(row_count, seed=0):
    """The label is the order of two words that are not adjacent, which only `pairs` encodes."""
    rng = random.Random(seed)
    fillers = ["".join(rng.choices("bcdfglmnprstaeiou", k=5)) for _ in range(5000)]
    labels = rng.choices(["north south", "south north"], k=row_count)
    texts = []
    for label in labels:
        first, second = label.split()
        a, b, c, d, e = rng.sample(fillers, 5)
        texts.append(f"{a} {b} {first} {c} {second} {d} {e}")
    return texts, labels


def get_classifier(nlp):
    return nlp.get_pipe("hdspace_textcat")


@pytest.fixture(scope="module")
def order_data():
    return generate_order_dataset(150)


@pytest.fixture(scope="module")
def tuned(order_data):
    return tune_pipeline(build_pipeline(encoder=SMALL_ENCODER)[0], *order_data, TIMEOUT)


@pytest.fixture
def search_ids(monkeypatch):
    """Collects the fold of each example id that cross-validation receives."""
    fold_by_id = {}
    cross_validate = evaluator.cross_validate

    def record_folds(data, folds):
        fold_by_id.update(zip(map(int, data.examples.ids), folds.tolist()))
        return cross_validate(data, folds)

    monkeypatch.setattr(evaluator, "cross_validate", record_folds)
    return fold_by_id


def test_disabled_family_is_enabled_where_it_helps(tuned):
    texts, labels = generate_order_dataset(100, seed=1)
    report = TuningReport.from_pipeline(tuned)
    assert tuned.get_pipe("hdspace").families["pairs"] == report.changes["weights"]["pairs"]
    assert get_classifier(tuned).evaluate(texts, labels).accuracy > 0.95
    assert report.baseline_score < 0.75 < 0.95 < report.score
    assert "weight of pairs" in str(report)


@pytest.mark.parametrize("timeout", [0, TIMEOUT])
def test_result_equals_training_from_its_config(tuned, order_data, timeout):
    nlp = tuned if timeout else tune_pipeline(build_pipeline()[0], *order_data, timeout)
    actual = get_classifier(nlp)
    expected = get_classifier(load_model_from_config(nlp.config))
    expected.learn(*order_data)
    texts, labels = generate_order_dataset(20, seed=1)
    assert actual.encoder.space == expected.encoder.space
    assert actual.example_labels == expected.example_labels
    assert actual.find_examples(order_data[0]) == expected.find_examples(order_data[0])
    np.testing.assert_allclose(
        actual.predict_probabilities(texts), expected.predict_probabilities(texts), atol=0.01
    )
    actual_names, expected_names = (
        {
            (feature["role"], feature["symbol"])
            for feature in clf.strongest_features(labels[0], 1000)
        }
        for clf in (actual, expected)
    )
    assert actual_names == expected_names != set()


def test_saved_pipeline_has_report_and_learns_more(tuned, tmp_path):
    spacy_hdspace.save(tuned, tmp_path / "model")
    loaded = spacy.load(tmp_path / "model")
    # Compared as text, because spaCy's JSON reader changes the last digit of a float.
    assert str(TuningReport.from_pipeline(loaded)) == str(TuningReport.from_pipeline(tuned))
    get_classifier(loaded).learn(["east or west"], ["other"])
    assert loaded.config["components"] == tuned.config["components"]
    assert "other" in get_classifier(loaded).labels


def test_random_labels_retain_configured_settings():
    texts, labels = generate_dataset(150, labels=2)
    random.Random(0).shuffle(labels)
    nlp, _ = build_pipeline(encoder=SMALL_ENCODER, cost=2)
    result = tune_pipeline(nlp, texts, labels, TIMEOUT)
    report = TuningReport.from_pipeline(result)
    assert report.changes == {}
    assert report.candidate_count > 5
    assert result.config == nlp.config
    assert "nothing changed" in str(report)


def test_given_pipeline_is_not_modified_and_no_words_are_retained(order_data):
    nlp, classifier = build_trained_pipeline()
    classifier.reject = 0.25
    expected = nlp.to_bytes()
    result = tune_pipeline(nlp, *order_data, 0)
    assert nlp.to_bytes() == expected
    assert get_classifier(result).labels == ("north south", "south north")
    assert get_classifier(result).reject == 0.25
    assert order_data[0][0].split()[0] not in result.vocab.strings


def test_each_text_passes_through_pipeline_once(order_data):
    processed_texts = []

    @Language.component("record_tuned_text")
    def record_text(doc):
        processed_texts.append(doc.text)
        return doc

    nlp = spacy.blank("xx")
    nlp.add_pipe("record_tuned_text")
    build_pipeline(nlp, {"width": 2**14})
    counts = []
    texts, labels = order_data
    result = tune_pipeline(nlp, iter(texts), iter(labels), TIMEOUT, progress=counts.append)
    assert TuningReport.from_pipeline(result).changes
    assert processed_texts == texts
    assert sum(counts) == len(texts)


def test_reported_score_is_that_of_rows_outside_search(search_ids):
    texts, labels = generate_dataset(200, labels=8)
    nlp, _ = build_pipeline(encoder=SMALL_ENCODER)
    result = tune_pipeline(nlp, texts, labels, TIMEOUT, ids=range(len(texts)))
    report = TuningReport.from_pipeline(result)
    test_rows = sorted(set(range(len(texts))) - set(search_ids))
    assert len(test_rows) == report.test_row_count == 40
    for config, score in ((nlp.config, report.baseline_score), (result.config, report.score)):
        classifier = get_classifier(load_model_from_config(config))
        classifier.learn(np.delete(texts, test_rows), np.delete(labels, test_rows))
        expected = classifier.evaluate(np.take(texts, test_rows), np.take(labels, test_rows))
        assert score == pytest.approx(expected.accuracy)


@pytest.mark.parametrize("kind", ["groups", "near-duplicates"])
def test_related_rows_share_fold(search_ids, kind):
    texts, labels = generate_dataset(60, labels=2, words=30)
    groups = [row % 15 for row in range(60)]
    if kind == "near-duplicates":
        texts = [f"{texts[group]} {row // 15}" for row, group in enumerate(groups)]
        labels = [labels[group] for group in groups]
    nlp, _ = build_pipeline(encoder=SMALL_ENCODER)
    options = {"groups": groups} if kind == "groups" else {}
    tune_pipeline(nlp, texts, labels, TIMEOUT, ids=range(60), **options)
    assert len({(group, search_ids.get(row)) for row, group in enumerate(groups)}) == 15
    assert len(search_ids) == 48


def test_multi_label_is_scored_by_micro_f1(order_data):
    texts, labels = order_data
    label_lists = [["southbound"] if label == "north south" else [] for label in labels]
    nlp, _ = build_pipeline(encoder=SMALL_ENCODER, multi_label=True)
    result = tune_pipeline(nlp, texts, label_lists, TIMEOUT)
    report = TuningReport.from_pipeline(result)
    assert report.metric == "micro_f1"
    assert report.score > max(0.9, report.baseline_score)
    assert list(get_classifier(result).example_labels.values()) == label_lists


@pytest.mark.parametrize("method", ["refined", "centroid"])
def test_none_examples_and_singleton_labels_are_learned(method):
    texts = ["what a sunny day", "tell me a joke", *TEXTS, "I need a loan"]
    labels = [None, None, *LABELS, "a loan"]
    nlp, _ = build_pipeline(spacy.blank("de"), {"width": 2**14}, method=method)
    result = tune_pipeline(nlp, texts, labels, TIMEOUT, ids=range(18), weights=[2] * 18)
    assert get_classifier(result).example_labels == dict(zip(map(str, range(18)), labels))


def test_family_disabled_by_config_stays_disabled(order_data):
    encoder = {**SMALL_ENCODER, "weights": {**SMALL_ENCODER["weights"], "pairs": 0}}
    result = tune_pipeline(build_pipeline(encoder=encoder)[0], *order_data, TIMEOUT)
    assert "pairs" not in result.get_pipe("hdspace").families


def test_added_patterns_and_parser_are_retained(load_english):
    nlp, classifier = build_pipeline(load_english())
    classifier.encoder.add_patterns([{"label": "CARD", "pattern": [{"LOWER": "card"}]}])
    result = tune_pipeline(nlp, TEXTS, LABELS, 0)
    assert result.get_pipe("hdspace").space == classifier.encoder.space
    assert result("I lost my new card")._.hd_label == "card"


def test_name_selects_classifier_that_must_not_share_with_trained_one():
    nlp, first = build_pipeline()
    nlp.add_pipe("hdspace_textcat", name="second", config={"set_cats": False})
    with pytest.raises(ValueError, match="name must be one of"):
        tune_pipeline(nlp, TEXTS, LABELS)
    result = tune_pipeline(nlp, TEXTS, LABELS, 0, name="second")
    assert (get_classifier(result).labels, len(result.get_pipe("second").labels)) == ((), 3)
    first.learn(TEXTS, LABELS)
    with pytest.raises(ValueError, match="shares the encoder"):
        tune_pipeline(nlp, TEXTS, LABELS, name="second")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"nlp": "en"}, "nlp must be a spaCy pipeline"),
        ({"nlp": spacy.blank("xx")}, "no classifier"),
        ({"timeout": -1}, "timeout must be"),
        ({"texts": [], "labels": []}, "no labelled texts"),
        ({"labels": LABELS[1:]}, "15 texts but 14 labels"),
        ({"labels": [None, *LABELS[2:], 0.5]}, "row 14"),
        ({"groups": [1, 2]}, "15 texts but 2 groups"),
        ({"groups": LABELS}, "at least 10 groups, got 3"),
        ({"texts": TEXTS[:3] * 5}, "at least 10 texts"),
        ({"texts": TEXTS[:1] * 15, "groups": range(15)}, "near-duplicates in other groups"),
    ],
)
def test_invalid_argument_is_refused(arguments, message):
    defaults = {"nlp": build_pipeline()[0], "texts": TEXTS, "labels": LABELS}
    with pytest.raises((TypeError, ValueError), match=message):
        tune_pipeline(**defaults | arguments)


def test_untuned_pipeline_has_no_report():
    with pytest.raises(ValueError, match="hdspace_tuning"):
        TuningReport.from_pipeline(spacy.blank("xx"))
