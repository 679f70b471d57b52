import datetime as dt
import json
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.cli.evaluate import evaluate
from spacy.cli.train import train
from spacy.tokens import DocBin

from spacy_hdspace.analysis.similarity import similarity
from spacy_hdspace.vsa import bundle, cosine

CONFIG = Path(__file__).parents[3] / "configs" / "blank.cfg"
# The text says nothing about the label, so only the context can.
TEXTS = ["hello there", "is anyone in", "good to see you"]
TIMES = {"night": ["23:10", "23:50", "01:30"], "day": ["11:00", "12:20", "14:00"]}
NEW_TIMES = {"night": ["00:10", "00:45"], "day": ["13:05", "11:40"]}


def make_context_doc(nlp, text, context):
    doc = nlp.make_doc(text)
    doc._.hd_context = context
    return doc


def build_examples(nlp, times):
    rows = [(text, at, label) for label in times for at in times[label] for text in TEXTS]
    return [make_context_doc(nlp, text, {"at": at}) for text, at, _ in rows], [
        row[2] for row in rows
    ]


@pytest.fixture(scope="module")
def nlp():
    nlp = spacy.blank("en")
    nlp.add_pipe("hdspace")
    nlp.add_pipe("hdspace_textcat", config={"threads": 1}).learn(*build_examples(nlp, TIMES))
    return nlp


@pytest.fixture(scope="module")
def compare_contexts(nlp):
    return lambda *values: similarity(*(nlp(make_context_doc(nlp, "", {"x": x})) for x in values))


def test_category_vector_is_seed_bound_to_key(nlp):
    space = nlp.get_pipe("hdspace").space
    context = {"channel": "email", "urgent": True}
    expected = bundle(
        space.permute(space.seed_vector("email"), "context.channel"),
        space.permute(space.seed_vector("true"), "context.urgent"),
    )
    actual = nlp(make_context_doc(nlp, "", context))._.hypervector
    assert cosine(actual, expected) == pytest.approx(1)


@pytest.mark.parametrize(
    "values",
    [
        ["23:50", "00:10", "02:00", "04:00", "12:00"],
        [(0, 179.9), (0, -179.9), (0, -175), (0, -150), (0, 0)],
        [(89.99, 0), (89.99, 180), (85, 180), (0, 180)],
        [100, 101, 115, 300, -100],
        ["2023-12-31", "2024-01-07", "2024-03-03", "1980-07-01"],
        [["a", "b"], ["a", "b", "c"], ["a", "c"], ["c"]],
    ],
)
def test_similarity_decreases_with_distance(compare_contexts, values):
    cosines = [compare_contexts(values[0], value) for value in values]
    assert all(nearer > farther for nearer, farther in pairwise(cosines))
    assert cosines[0] == pytest.approx(1)
    assert cosines[1] > 0.5
    assert cosines[-1] < 0.05


@given(st.integers(0, 24 * 60 - 1))
def test_time_of_day_encoding_is_continuous(compare_contexts, minute):
    start = dt.datetime(2024, 1, 1) + dt.timedelta(minutes=minute)
    now, soon, opposite = ((start + dt.timedelta(minutes=m)).time() for m in (0, 5, 720))
    assert compare_contexts(now, soon) > 0.9
    assert compare_contexts(now, opposite) < 0.05


@given(st.floats(-89, 89), st.floats(-180, 180), st.floats(-1e12, 1e12))
def test_location_and_number_encodings_are_continuous(compare_contexts, lat, lon, number):
    assert compare_contexts((lat, lon), (lat + 0.001, lon + 0.001)) > 0.9
    assert compare_contexts(number, number * 1.0005) > 0.9


@pytest.mark.parametrize(
    ("value", "stored"),
    [
        (dt.datetime(2024, 3, 4, 23, 50, tzinfo=dt.UTC), "2024-03-04T23:50:00+00:00"),
        (np.datetime64("2024-03-04"), "2024-03-04"),
        (np.datetime64("2024-03-04T23:50", "ns"), "2024-03-04T23:50:00.000000000"),
        (np.int32(3), 3),
        (np.True_, True),
        (Decimal("9.5"), 9.5),
        ({"b", "a"}, ["a", "b"]),
        (np.array([59.3, 18.1]), {"lat": 59.3, "lon": 18.1}),
    ],
)
def test_values_are_stored_as_plain_json(nlp, value, stored):
    context = make_context_doc(nlp, "hi", {"x": value, "missing": None})._.hd_context
    assert json.dumps(context) == json.dumps({"x": stored})


@pytest.mark.parametrize(
    "value",
    [
        *(float("nan"), float("inf"), 10**400, Decimal("NaN"), 1j, b"email", object()),
        *("25:00", "2024-02-30", np.datetime64("NaT", "D"), dt.timedelta(1)),
        *((91, 0), (0, float("nan")), (10**400, 0), (1, 2, 3), ["a", 1], {"lat": 1}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_invalid_value_error_names_key_and_keeps_context(nlp, value):
    doc = make_context_doc(nlp, "hi", {"channel": "email"})
    with pytest.raises(ValueError, match="Context 'invalid' cannot be"):
        doc._.hd_context = {"valid": 1, "invalid": value}
    assert doc._.hd_context == {"channel": "email"}


def test_changed_context_rebuilds_record(nlp):
    doc = nlp(make_context_doc(nlp, TEXTS[0], {"at": "23:00"}))
    with pytest.raises(NotImplementedError, match="Assign a new dict"):
        doc._.hd_context["at"] = "12:00"
    doc._.hd_context = {"at": "12:00"}
    expected = nlp(make_context_doc(nlp, TEXTS[0], {"at": "12:00"}))._.hypervector
    np.testing.assert_array_equal(doc._.hypervector, expected)
    assert nlp(doc)._.hd_label == "day"


@pytest.mark.parametrize("n_process", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_pipe_classifies_by_context(nlp, n_process):
    docs, labels = build_examples(nlp, NEW_TIMES)
    expected_cats = [nlp(doc.copy()).cats for doc in docs]
    doc_without_context, *docs = nlp.pipe(["hello there", *docs], n_process=n_process, batch_size=5)
    assert [doc._.hd_label for doc in docs] == labels
    assert [doc.cats for doc in docs] == [pytest.approx(cats) for cats in expected_cats]
    assert docs[0]._.hd_context == {"at": "00:10"}
    assert doc_without_context._.hd_context == {}


def test_explanation_attributes_score_to_context(nlp):
    doc = nlp(make_context_doc(nlp, "hello there", {"at": "00:10"}))
    explanation = nlp.get_pipe("hdspace_textcat").explain(doc)
    strongest = max(explanation.roles, key=lambda role: role["margin"])
    assert (explanation.label, strongest["role"]) == ("night", "context.at")
    assert explanation.whole["contribution"] == pytest.approx(strongest["contribution"])


def test_spacy_train_and_evaluate_use_context(nlp, tmp_path):
    for name, times in {"train": TIMES, "dev": NEW_TIMES}.items():
        docs, labels = build_examples(nlp, times)
        for doc, gold in zip(docs, labels):
            doc.cats = {label: float(label == gold) for label in times}
        DocBin(docs=docs, store_user_data=True).to_disk(tmp_path / f"{name}.spacy")
    DocBin(docs=docs).to_disk(tmp_path / "without.spacy")
    paths = {f"paths.{name}": str(tmp_path / f"{name}.spacy") for name in ("train", "dev")}
    train(CONFIG, tmp_path / "out", overrides=paths)
    model = tmp_path / "out" / "model-best"
    assert spacy.load(model).meta["performance"]["cats_micro_f"] == 1
    assert evaluate(str(model), tmp_path / "dev.spacy")["cats_micro_f"] == 1
    assert evaluate(str(model), tmp_path / "without.spacy")["cats_micro_f"] < 0.6
