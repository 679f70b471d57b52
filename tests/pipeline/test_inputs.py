"""Training data that could be misread gives the intended labels or an error with the cause."""

import numpy as np
import pandas as pd
import pytest
from spacy.training import Example

from tests.helpers import build_pipeline, build_trained_pipeline

TWO_TEXTS = ["refund my order", "track my parcel"]


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize(
    "labels",
    [
        [[1, 0, 0], [0, 1, 0]],
        [[1, 0], [0, 1]],
        np.eye(2),
        np.eye(2, dtype=bool),
        [(1, -1), (-1, 1)],
        [["1", "0", "0"], ["0", "1", "0"]],
    ],
)
def test_indicator_rows_raise(labels, multi_label):
    _, clf = build_pipeline(multi_label=multi_label)
    with pytest.raises(ValueError, match="indicator rows"):
        clf.learn(TWO_TEXTS, labels)


@pytest.mark.parametrize("labels", [[[0], [0, 1]], [[0, 2], [1, 2]], [["0", "1"], ["0", "1"]]])
def test_lists_of_label_indices_are_learned(labels):
    _, clf = build_pipeline(multi_label=True)
    clf.learn(TWO_TEXTS, labels)
    assert list(clf.example_labels.values()) == [list(map(str, row)) for row in labels]


@pytest.mark.parametrize("argument", ["texts", "labels", "ids", "weights"])
def test_data_frame_argument_raises(argument):
    frame = pd.DataFrame({"texts": ["a"], "labels": ["x"], "ids": [1], "weights": [1.0]})
    arguments = {name: frame[name] for name in frame} | {argument: frame[[argument]]}
    with pytest.raises(TypeError, match=f"{argument} .* iterates over its columns"):
        build_pipeline()[1].learn(**arguments)


def test_pandas_columns_are_learned():
    frame = pd.DataFrame({"text": ["one", "two", "three"], "label": [1, 2, 3]}, index=[7, 8, 9])
    _, clf = build_pipeline()
    clf.learn(frame.text, frame.label, ids=frame.index)
    assert clf.example_labels == {"7": "1", "8": "2", "9": "3"}


@pytest.mark.parametrize(
    "labels", [pd.Series([1, None]), pd.Series([1, None], dtype="Int64"), ["1", " "]]
)
def test_missing_label_raises(labels):
    with pytest.raises(ValueError, match="label in row 1 must be a non-empty string"):
        build_pipeline()[1].learn(TWO_TEXTS, labels)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"ids": [7, "7"]}, ValueError, "Rows 0 and 1 both have the id '7'"),
        ({"ids": ["a", "b\ud800"]}, ValueError, "id in row 1 must be valid Unicode"),
        ({"labels": ["a", "b\ud800"]}, ValueError, "label in row 1 must be valid Unicode"),
        ({"labels": {"a", "b"}}, TypeError, "labels is a set"),
        ({"texts": set(TWO_TEXTS)}, TypeError, "texts is a set"),
        ({"labels": [{"a": 1}, {"a": 0}]}, ValueError, "row 0 is the mapping"),
        ({"labels": [["a"], ["b"]]}, ValueError, "set multi_label to true"),
        ({"labels": ["a", " card"]}, ValueError, "surrounding whitespace"),
        ({"labels": ["a"]}, ValueError, "2 texts but 1 labels"),
        ({"weights": [1, 0]}, ValueError, "weight in row 1"),
    ],
)
def test_invalid_rows_raise_and_change_nothing(arguments, error, message):
    _, clf = build_trained_pipeline()
    saved = clf.to_bytes()
    with pytest.raises(error, match=message):
        clf.learn(**{"texts": TWO_TEXTS, "labels": ["a", "b"], **arguments})
    assert clf.to_bytes() == saved


@pytest.mark.parametrize(
    "label",
    [
        "['refund', 'delivery']",
        '["refund"]',
        "['refund' 'delivery']",
        "('refund',)",
        "{'refund'}",
        '{"refund": 1}',
        "{refund,delivery}",
        "[refund, delivery]",
        "[np.str_('refund')]",
        "array(['refund'], dtype=object)",
        "[1 0 0]",
        "(1, 2)",
        "[]",
        "set()",
        "['refund'",
        " 'delivery']",
        "[refund",
        "refund;",
        ",refund",
        "refund | ",
    ],
)
def test_serialization_artifact_in_a_label_raises(label):
    with pytest.raises(ValueError, match="row 1 .*(serialized list|separator)"):
        build_pipeline()[1].learn(TWO_TEXTS, ["other", label])


def test_labels_with_ordinary_punctuation_are_learned():
    labels = ["[urgent]", "(0, 10]", "[0, 10)", "Arts, crafts", "C++", "$,", ",", ":)", "a|b"]
    labels += ["fee (card)", "customers'", 'Film ("cult")', "f()", "(other)", "[a] b"]
    _, clf = build_pipeline()
    clf.learn(labels, labels)
    assert clf.labels == tuple(sorted(labels))


def test_joined_multi_label_string_raises():
    _, clf = build_pipeline(multi_label=True)
    with pytest.raises(ValueError, match=r"Pass the list \['refund', 'delivery'\]"):
        clf.learn([*TWO_TEXTS, "both"], ["refund", "delivery", "refund; delivery"])


def test_evaluate_checks_labels_as_learn_does():
    _, clf = build_trained_pipeline(multi_label=True)
    with pytest.raises(ValueError, match="indicator rows"):
        clf.evaluate(TWO_TEXTS, [[1, 0, 0], [0, 1, 0]])


def initialize_with_cats(all_cats, **config):
    nlp, clf = build_pipeline(**config)
    rows = zip([*TWO_TEXTS, "hello there"], all_cats)
    examples = [Example.from_dict(nlp.make_doc(text), {"cats": cats}) for text, cats in rows]
    nlp.initialize(lambda: examples)
    return clf


@pytest.mark.parametrize(
    ("all_cats", "multi_label", "message"),
    [
        ([{"x": 1, "y": 1}, {"x": 1}], False, "Set multi_label to true"),
        ([{"x": 0.5}, {"x": 1}], False, "0 and 1"),
        ([{}, {}], False, "has `cats`"),
        ([{"SPAM": 1}, {"SPAM": 0}], False, "single exclusive label"),
        ([{"x": 1}, {"y": 1}, {"x": 0}], False, "rules out some labels"),
        ([{"x": 1}, {"y": 1}], True, "No training Doc has a label with the value 0"),
        ([{"['x'": 1}, {"y": 1}], False, "serialized list"),
    ],
)
def test_ambiguous_cats_raise(all_cats, multi_label, message):
    with pytest.raises(ValueError, match=message):
        initialize_with_cats(all_cats, multi_label=multi_label)


def test_single_binary_cat_is_learned_with_multi_label():
    clf = initialize_with_cats([{"SPAM": 1}, {"SPAM": 0}], multi_label=True)
    assert clf.predict_labels(TWO_TEXTS) == [["SPAM"], []]


def test_cats_that_are_all_zero_give_a_none_example():
    clf = initialize_with_cats([{"x": 1, "y": 0}, {"x": 0, "y": 1}, {"x": 0, "y": 0}])
    assert list(clf.example_labels.values()) == ["x", "y", None]


@pytest.mark.parametrize("labels", [["1,0", "0,1"], ["1 0 0", "0 1 0"]])
def test_serialized_indicator_rows_are_refused(labels):
    with pytest.raises(ValueError, match="serialized indicator rows"):
        build_pipeline()[1].learn(["first text", "second text"], labels)
