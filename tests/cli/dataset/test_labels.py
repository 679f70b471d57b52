"""A label cell gives the intended labels, or an error that names the cause and the fix."""

import json

import numpy as np
import openpyxl
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import DocBin

from spacy_hdspace.cli.dataset.column_schema import ColumnSchema
from spacy_hdspace.cli.dataset.label_parser import parse_labels

MULTI_LABEL = ColumnSchema(multi_label=True)
SERIALIZED = [
    "['refund', 'delivery']",
    '["refund","delivery"]',
    "('refund', 'delivery')",
    "{'refund', 'delivery'}",
    "frozenset({'refund', 'delivery'})",
    "['refund' 'delivery']",
    "array(['refund', 'delivery'], dtype='<U8')",
    "[np.str_('refund'), np.str_('delivery')]",
    "[refund, delivery]",
    "{refund,delivery}",
    'c("refund", "delivery")',
    "{'refund': 1, 'bug': 0, 'delivery': True}",
    '{"choices": ["refund", "delivery"]}',
]


@pytest.fixture
def read_labels(read_training_rows):
    return lambda *arguments: [list(row.labels) for row in read_training_rows(*arguments)]


@pytest.fixture(params=["csv", "jsonl", "xlsx"])
def write_cells(request, write, tmp_path):
    """Writes one row for each label cell, in each of three formats."""

    def write_file(*cells):
        rows = [["text", "label"], *([f"text {index}", cell] for index, cell in enumerate(cells))]
        if request.param == "csv":
            return write("a.csv", rows)
        if request.param == "jsonl":
            return write("a.jsonl", [dict(zip(rows[0], row)) for row in rows[1:]])
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        workbook.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return write_file


@pytest.mark.parametrize(
    "name, content, options",
    [
        ("a.csv", 'text,labels\none,"a, b"\ntwo,b;\nthree,\n', ["--multi-label"]),
        ("b.csv", "text,label\none,a + b\ntwo,b\nthree,\n", ["--label-separator", "+"]),
        ("c.csv", "text,a,b\none,x,1\ntwo,0,Yes\nthree,,\n", ["--flag-columns", "a,b"]),
        ("d.txt", "__label__a, __label__b one\ntwo __label__b\nthree\n", ["--multi-label"]),
        ("e.csv", "text,label\none,\"'a', 'b'\"\ntwo,[b]\n", ["--multi-label"]),
        (
            "f.jsonl",
            [{"text": "1", "cats": {"a": 1.0, "b": True}}, {"text": "2", "cats": {"a": 0, "b": 1}}],
            ["--multi-label"],
        ),
        (
            "g.jsonl",
            [{"text": "1", "label": ["a,", " b"]}, {"text": "2", "label": ["b"]}],
            ["--multi-label"],
        ),
    ],
)
def test_multi_label_forms(read_labels, write, name, content, options):
    assert read_labels(write(name, content), *options) == [["a", "b"], ["b"]]


def test_serialized_containers_give_their_items(read_labels, write_cells):
    labels = read_labels(write_cells(*SERIALIZED, "[]", "set()"), "--multi-label")
    assert labels == [["refund", "delivery"]] * len(SERIALIZED) + [[], []]


@pytest.mark.parametrize("cell", SERIALIZED)
def test_serialized_container_needs_multi_label(cell):
    with pytest.raises(ValueError, match="--multi-label"):
        parse_labels(cell, ColumnSchema())


def test_single_label_loses_container_and_separators(read_labels, write_cells):
    cells = ["['refund']", "('refund',)", "refund;", "|refund|", "refund, ", "'refund'"]
    assert read_labels(write_cells(*cells)) == [["refund"]] * len(cells)


@given(
    st.lists(st.text("ab,;'\"\\é😀 ").map("x{}y".format), min_size=1, max_size=4, unique=True),
    st.sampled_from([repr, json.dumps, lambda x: repr(tuple(x)), lambda x: str(np.array(x))]),
)
def test_serialization_round_trip(labels, serialize):
    assert parse_labels(serialize(labels), MULTI_LABEL).labels == tuple(labels)


@pytest.mark.parametrize(
    "labels",
    [
        ["NA", "007", "1.0", "0", "1", "10", "100"],
        ["[URGENT]", "(other)", "[bug] crash", "C++", "C#", "C", "sci/tech", "women's", "|"],
        ["card|lost", "card|stolen", "loan|late"],
        ["Arts, Culture", "Food and Drink", "Sports"],
        ["(0, 5]", "(5, 10]", "[10, 20)"],
    ],
)
def test_ordinary_labels_stay_as_typed(read_labels, write, labels):
    path = write("a.csv", [["text", "label"], *(["hello", label] for label in labels)])
    assert read_labels(path) == [[label] for label in labels]


@pytest.mark.parametrize("options", [[], ["--multi-label"]])
@pytest.mark.parametrize(
    "cells",
    [
        [[1, 0, 0], [0, 1, 0]],
        [[True, False, True]],
        [[0.1, 0.9], [0.8, 0.2]],
        [[1, 0], [0, 1]],
        ["[1 0 0]"],
        ["[1. 0. 0.]"],
        ["1,0,0"],
        ["0 1 0"],
    ],
    ids=str,
)
def test_indicator_vectors_are_rejected(read_labels, write, cells, options):
    path = write("a.jsonl", [{"text": "hello", "label": cell} for cell in cells])
    with pytest.raises(ValueError, match="indicator .* --flag-columns"):
        read_labels(path, *options)


def test_integer_label_lists_are_not_indicator_vectors(read_labels, write):
    path = write("a.jsonl", [{"text": "hello", "label": x} for x in ([0, 1], [1], [0, 27])])
    assert read_labels(path, "--multi-label") == [["0", "1"], ["1"], ["0", "27"]]


@pytest.mark.parametrize(
    "cells, options, message",
    [
        (["a; b", "b; a"], [], "--multi-label,"),
        (["a, b", "a"], [], "--multi-label,"),
        (["a|b", "b|c"], [], "--multi-label,"),
        (["a / b", "a", "b"], [], "--label-separator '/'"),
        (["a#b", "a", "b"], ["--multi-label"], "--label-separator '#'"),
        (["a; b", "a|b"], ["--label-separator", "|"], "--label-separator ';'"),
        (["['a', 'b'"], ["--multi-label"], "serialized"),
        (["[[0, 5, 'PERSON']]"], ["--multi-label"], "nested"),
        (["{'a': 0.3}"], [], "Expected 1"),
    ],
    ids=str,
)
def test_ambiguous_cells_are_rejected(read_labels, write_cells, cells, options, message):
    with pytest.raises(ValueError, match=message):
        read_labels(write_cells(*cells), *options)


def test_joined_labels_need_an_option(read_labels, cases):
    path = cases / "two_labels_in_cell_without_option.csv"
    with pytest.raises(ValueError, match="csv:2: 'billing; delivery' .* --multi-label"):
        read_labels(path)
    assert read_labels(path, "--multi-label")[1] == ["delivery", "billing"]
    assert read_labels(path, "--literal-labels")[1] == ["delivery; billing"]


@pytest.mark.parametrize(
    "column, valid, invalid",
    [
        ("answer", "accept", "reject"),
        ("answer", "accept", "ignore"),
        ("status", "Validated", "Discarded"),
        ("was_cancelled", False, True),
    ],
)
@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_invalid_annotations_are_not_learned(read_labels, write, suffix, column, valid, invalid):
    header = ["text", "label", column]
    rows = [["one", "refund", valid], ["two", "refund", invalid], ["three", "delivery", valid]]
    content = [header, *rows] if suffix == "csv" else [dict(zip(header, row)) for row in rows]
    assert read_labels(write(f"a.{suffix}", content)) == [["refund"], ["delivery"]]


def test_error_value_is_unlabelled(read_labels, write_cells):
    assert read_labels(write_cells("#N/A", "NA", "#REF!", "#help")) == [["NA"], ["#help"]]


def test_spelling_variants_are_reported(read_labels, write, capsys):
    read_labels(write("a.csv", "text,label\none,bug\ntwo,Bug.\nthree,login\n"))
    assert "['Bug.', 'bug'] are different labels" in capsys.readouterr().err


def test_answer_column_may_hold_the_labels(read_labels, write):
    path = write("a.csv", "text,answer\none,accept\ntwo,reject\n")
    assert read_labels(path, "--label-column", "answer") == [["accept"], ["reject"]]


def test_rejecting_the_only_label_gives_a_negative_example(read_labels, write):
    records = [{"text": x, "label": "SPAM", "answer": x} for x in ("accept", "reject", "ignore")]
    assert read_labels(write("a.jsonl", records)) == [["SPAM"], []]


def test_choice_export_gives_the_accepted_options(read_labels, write):
    record = {"text": "one", "label": "Topic", "accept": ["a", "b"], "answer": "accept"}
    path = write("a.jsonl", [record, record | {"text": "two", "answer": "reject"}])
    assert read_labels(path, "--multi-label") == [["a", "b"]]


def test_binary_annotations_of_one_text_are_merged(read_labels, write):
    answers = {"a": "accept", "b": "reject", "c": "accept"}
    records = [{"text": "one", "label": label, "answer": x} for label, x in answers.items()]
    assert read_labels(write("a.jsonl", records), "--multi-label") == [["a", "c"]]


def test_partial_cats_are_not_none_examples(read_labels, tmp_path):
    nlp = spacy.blank("xx")
    doc_bin = DocBin()
    for cats in [{"a": 1}, {"b": 1}, {"a": 0}, {"a": 0, "b": 0}]:
        doc = nlp("hello")
        doc.cats = cats
        doc_bin.add(doc)
    doc_bin.to_disk(tmp_path / "a.spacy")
    assert read_labels(tmp_path / "a.spacy") == [["a"], ["b"], []]
