"""HDSpaceClassifier against the spaCy component, and inside scikit-learn's meta-estimators."""

import joblib
import numpy as np
import pandas as pd
import pytest
import spacy
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.metrics import accuracy_score, f1_score, log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline

import spacy_hdspace
from spacy_hdspace.estimators import HDSpaceClassifier
from tests.helpers import LABELS, TEXTS, build_pipeline, generate_dataset

QUERIES = ["my card is lost", "send a transfer abroad", "what is the account balance"]
GIBBERISH = "zzqx vvkj"


@pytest.fixture(scope="module")
def fitted():
    return HDSpaceClassifier().fit(TEXTS, LABELS)


@pytest.fixture(scope="module")
def multi_label_data():
    """Pairs of texts, joined. The last column has no positive row."""
    texts, labels = generate_dataset(400, labels=4, words=4)
    partners = np.random.default_rng(0).permutation(len(texts))
    indicators = pd.get_dummies(labels).to_numpy()
    joined = [f"{text} {texts[partner]}" for text, partner in zip(texts, partners)]
    return joined, np.pad(indicators | indicators[partners], [(0, 0), (0, 1)]).astype(np.int8)


@pytest.mark.parametrize(
    "settings",
    [{}, {"cost": 0.1}, {"rarity": True}, {"method": "centroid"}, {"class_balance": 1}],
    ids=str,
)
def test_probabilities_equal_doc_cats(settings):
    nlp, component = build_pipeline(encoder={"weights": {"words": 2}}, **settings)
    component.learn(TEXTS[3:], LABELS[3:])
    estimator = HDSpaceClassifier(encoder_config={"weights": {"words": 2}}, **settings)
    estimator.fit(TEXTS[3:], LABELS[3:])
    expected = [[doc.cats[label] for label in estimator.classes_] for doc in nlp.pipe(QUERIES)]
    np.testing.assert_allclose(estimator.predict_proba(QUERIES), expected, atol=1e-4)


def test_parameters_cover_component_settings_with_same_defaults():
    settings = dict(spacy.blank("en").get_factory_meta("hdspace_textcat").default_config)
    for name in ("encoder", "multi_label", "spans", "set_cats", "scorer"):
        del settings[name]
    assert settings.items() <= HDSpaceClassifier().get_params().items()


@pytest.mark.parametrize(
    ("classes", "dtype"),
    [
        ([10, 2, -1], np.int16),
        ([10, 2, -1], "Int64"),
        ([10, 2, -1], "category"),
        ([10, 2, -1], object),
        ([10.0, 2.0, 1.0], float),
        ([True, False, False], bool),
        (["Karte", "Überweisung", "007"], "str"),
    ],
)
def test_labels_keep_their_type_and_column_order(classes, dtype):
    index = np.arange(len(TEXTS))[::-1]
    y = pd.Series(np.repeat(classes, 5).tolist(), index=index, dtype=dtype)
    estimator = HDSpaceClassifier().fit(pd.Series(TEXTS, index=index), y)
    predicted = estimator.predict(QUERIES).tolist()
    assert predicted == classes
    assert list(map(type, predicted)) == list(map(type, classes))
    assert estimator.classes_.tolist() == sorted(set(classes))
    assert estimator.classes_[estimator.predict_proba(QUERIES).argmax(axis=1)].tolist() == classes


def test_rejected_text_gets_most_probable_class(fitted):
    texts = [QUERIES[0], GIBBERISH, ""]
    assert fitted.nlp_.get_pipe("hdspace_textcat").predict_labels(texts) == ["card", None, None]
    expected = fitted.classes_[fitted.predict_proba(texts).argmax(axis=1)]
    assert accuracy_score(expected, fitted.predict(texts)) == 1


@pytest.mark.parametrize(
    ("labels", "rejected_label"), [(LABELS, "none of these"), (np.repeat([0, 1, 2], 5), -1)]
)
def test_rejected_label_marks_rejected_text(labels, rejected_label):
    estimator = HDSpaceClassifier(rejected_label=rejected_label).fit(TEXTS, labels)
    assert estimator.predict([QUERIES[0], GIBBERISH]).tolist() == [labels[0], rejected_label]


def test_rejected_label_of_other_type_is_refused():
    estimator = HDSpaceClassifier(rejected_label=-1).fit(TEXTS, LABELS)
    with pytest.raises(ValueError, match="rejected_label must have the type"):
        estimator.predict(QUERIES)


@pytest.mark.filterwarnings("error")
def test_binary_outputs_agree_and_suit_metrics():
    texts, labels = generate_dataset(300, labels=2)
    estimator = HDSpaceClassifier().fit(texts[:200], labels[:200])
    scores = estimator.decision_function(texts[200:])
    assert (estimator.predict(texts[200:]) == np.where(scores > 0, "L1", "L0")).all()
    assert roc_auc_score(labels[200:], scores) > 0.9
    assert log_loss(labels[200:], estimator.predict_proba(texts[200:])) < 0.4


def test_sample_weight_decides_conflicting_labels():
    texts = [*TEXTS, "open a dispute", "open a dispute"]
    labels = [*LABELS, "card", "transfer"]
    predicted = [
        HDSpaceClassifier().fit(texts, labels, [1] * len(TEXTS) + weights).predict(texts[-1:])[0]
        for weights in ([10, 1e-9], [1e-9, 10])
    ]
    assert predicted == ["card", "transfer"]


def test_zero_weight_omits_row(fitted):
    weights = [1] * len(TEXTS) + [0]
    estimator = HDSpaceClassifier().fit([*TEXTS, QUERIES[0]], [*LABELS, "zero"], weights)
    expected = np.pad(fitted.predict_proba(QUERIES), [(0, 0), (0, 1)])
    np.testing.assert_allclose(estimator.predict_proba(QUERIES), expected, atol=1e-6)


@pytest.mark.parametrize("classes", [None, ["transfer", "card", "balance"]])
def test_partial_fit_equals_fit(fitted, classes):
    estimator = HDSpaceClassifier().partial_fit(TEXTS[:10], LABELS[:10], classes=classes)
    assert estimator.predict_proba(QUERIES).shape == (3, 3 if classes else 2)
    estimator.partial_fit(TEXTS[10:], LABELS[10:])
    expected = fitted.predict_proba(QUERIES)
    np.testing.assert_allclose(estimator.predict_proba(QUERIES), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("labels", "classes", "message"),
    [
        (["balance"], None, "not among those given"),
        (["card"], ["card", "transfer", "balance"], "not among those given"),
        (["card"], ["card"], "not among those given"),
        ([1], None, "Mix of label input types"),
        ([[0, 1]], None, "in every call"),
    ],
)
def test_inconsistent_partial_fit_changes_nothing(labels, classes, message):
    estimator = HDSpaceClassifier().partial_fit(TEXTS[:10], LABELS[:10], ["card", "transfer"])
    with pytest.raises(ValueError, match=message):
        estimator.partial_fit(["my balance"], labels, classes)
    assert estimator.classes_.tolist() == ["card", "transfer"]
    assert len(estimator.nlp_.get_pipe("hdspace_textcat").example_labels) == 10


@pytest.mark.parametrize("convert", [np.asarray, csr_array, pd.DataFrame])
def test_multi_label_takes_and_returns_indicators(multi_label_data, convert):
    texts, indicators = multi_label_data
    estimator = HDSpaceClassifier(reject=0).fit(texts[:300], convert(indicators[:300]))
    predicted = estimator.predict(texts[300:])
    assert predicted.dtype == indicators.dtype
    assert f1_score(indicators[300:], predicted, average="micro") > 0.75
    np.testing.assert_array_equal(predicted, estimator.decision_function(texts[300:]) >= 0)
    assert not estimator.predict_proba(texts[300:])[:, -1].any()


def test_indicator_column_names_become_pipeline_labels():
    indicators = pd.get_dummies(LABELS)[["transfer", "card", "balance"]]
    estimator = HDSpaceClassifier().fit(TEXTS, indicators)
    cats = estimator.nlp_(QUERIES[0]).cats
    expected = [cats[name] for name in indicators.columns]
    np.testing.assert_allclose(estimator.predict_proba(QUERIES)[0], expected, atol=1e-4)
    with pytest.raises(ValueError, match="y has the columns"):
        estimator.partial_fit(TEXTS, pd.get_dummies(LABELS))


@pytest.mark.parametrize(
    ("X", "y", "weights", "message"),
    [
        ("one text", ["a"], None, "X must be a list"),
        (["a b", None], ["a", "b"], [0, 1], "text in row 1"),
        (pd.DataFrame({"a": ["x", "y"], "b": ["x", "y"]}), ["a", "b"], None, "one column"),
        ([], [], None, "at least 1"),
        (["x", "y"], ["a"], None, "got 2 and 1"),
        (["x", "y"], None, None, "requires y"),
        (["x", "y"], ["a", np.nan], None, "label in row 1"),
        (["x", "y"], [0.5, 1.5], None, "label in row 0"),
        (["x", "y"], ["a", 1], None, "strings and numbers"),
        (["x", "y"], [["a"], ["a", "b"]], None, "MultiLabelBinarizer"),
        (["x", "y"], [["a", "c"], ["a", "b"]], None, "MultiLabelBinarizer"),
        (["x", "y"], [[1, 2], [2, 1]], None, "0 and 1"),
        (["x", "y"], ["a", "b"], [1, -1], "-1.0 in row 1"),
        (["x", "y"], ["a", "b"], [1, np.nan], "nan in row 1"),
        (["x", "y"], ["a", "b"], [0, 0], "non-zero"),
        (["x", "y"], ["a", "b"], [1], r"shape \(2,\)"),
    ],
)
def test_invalid_input_is_refused_and_model_is_retained(fitted, X, y, weights, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fitted.fit(X, y, weights)
    assert fitted.predict(QUERIES).tolist() == ["card", "transfer", "balance"]


def test_given_pipeline_is_copied():
    nlp = spacy.blank("de")
    estimator = clone(HDSpaceClassifier(nlp)).set_params(nlp=nlp).fit(TEXTS, LABELS)
    assert nlp.pipe_names == []
    assert estimator.nlp_.lang == "de"


def test_pipeline_with_conflicting_component_is_refused(fitted):
    with pytest.raises(ValueError, match="remove_pipe"):
        HDSpaceClassifier(fitted.nlp_).fit(TEXTS, LABELS)
    with pytest.raises(ValueError, match="encoder_config cannot be applied"):
        HDSpaceClassifier(fitted.nlp_, encoder_config={"seed": 1}).fit(TEXTS, LABELS)


def test_parser_of_given_pipeline_is_used(english):
    estimator = HDSpaceClassifier(english).fit(TEXTS, LABELS)
    assert "roles" in estimator.nlp_.get_pipe("hdspace").families
    assert estimator.predict(QUERIES).tolist() == ["card", "transfer", "balance"]


def test_fitted_pipeline_saves_without_pickle(fitted, tmp_path):
    spacy_hdspace.save(fitted.nlp_, tmp_path / "model")
    assert spacy.load(tmp_path / "model")(QUERIES[0])._.hd_label == "card"


@pytest.mark.parametrize("mmap_mode", [None, "r"])
def test_joblib_round_trip(fitted, tmp_path, mmap_mode):
    joblib.dump(fitted, tmp_path / "model.joblib")
    loaded = joblib.load(tmp_path / "model.joblib", mmap_mode=mmap_mode)
    np.testing.assert_array_equal(loaded.predict_proba(QUERIES), fitted.predict_proba(QUERIES))
    assert "loan" in loaded.partial_fit(["I need a loan"], ["loan"]).classes_


def test_column_transformer_selects_text_column():
    texts, labels = generate_dataset(120, labels=3)
    frame = pd.DataFrame({"amount": range(len(texts)), "body": texts})
    selector = ColumnTransformer([("text", "passthrough", ["body"])])
    probabilities = cross_val_predict(
        make_pipeline(selector, HDSpaceClassifier()), frame, labels, cv=2, method="predict_proba"
    )
    assert roc_auc_score(labels, probabilities, multi_class="ovr") > 0.8


@pytest.mark.slow
def test_parallel_grid_search_equals_serial_cross_validation():
    texts, labels = generate_dataset(120, labels=3)
    costs = np.array([1, 10])
    options = {"cv": 2, "scoring": "neg_log_loss", "error_score": "raise"}
    search = GridSearchCV(HDSpaceClassifier(), {"cost": costs}, n_jobs=2, **options)
    search.fit(pd.Series(texts), labels)
    expected = [
        cross_val_score(HDSpaceClassifier(cost=cost), texts, labels, **options).mean()
        for cost in costs
    ]
    np.testing.assert_allclose(search.cv_results_["mean_test_score"], expected, atol=1e-6)
