"""The options of `train` for higher accuracy, and the accuracy that it estimates."""

import csv
import sys
from pathlib import Path

import numpy as np
import pytest
import spacy

from spacy_hdspace.cli.arguments import parse_arguments
from tests.helpers import build_pipeline, generate_dataset

DESCRIPTIONS = Path(__file__).parents[3] / "examples" / "ticket_labels.csv"
PROBES = ["Where is my order?", "I cannot log in", "Charged twice"]
HEADER = ["text", "label"]


@pytest.fixture
def sheet(write):
    """Writes sheet.csv with 12 labelled and 188 unlabelled rows, and returns the true labels."""
    texts, labels = generate_dataset(200, labels=4, words=5)
    write("sheet.csv", [HEADER, *zip(texts, labels[:12] + [""] * 188)])
    return dict(zip(texts, labels))


def read_description_file():
    with DESCRIPTIONS.open(encoding="utf8", newline="") as file:
        return {row["label"]: row["description"] for row in csv.DictReader(file)}


def assert_same_probabilities(actual, expected, texts):
    assert actual.labels == expected.labels
    np.testing.assert_allclose(
        actual.predict_probabilities(texts), expected.predict_probabilities(texts), atol=0.01
    )


def test_unlabelled_rows_are_learned_only_on_request(hdspace, sheet, load_classifier):
    hdspace("train", "sheet.csv", "-o", "plain", "--no-evaluate")
    result = hdspace("train", "sheet.csv", "-o", "m", "--learn-unlabelled", "--json")
    texts = list(sheet)
    _, expected = build_pipeline()
    expected.learn(texts[:12], list(sheet.values())[:12])
    expected.learn_unlabelled(texts[12:])
    clf = load_classifier("m")
    assert load_classifier("plain").inferred_labels == {}
    assert clf.inferred_labels == expected.inferred_labels != {}
    assert f"for {len(clf.inferred_labels)} of 188 unlabelled rows" in result.err
    assert len(result.parse_records()[0]["rows"]) == 12


def test_teacher_reads_all_rows_and_is_not_needed_to_predict(hdspace, sheet, transformer):
    hdspace("train", "sheet.csv", "-o", "m", "--teacher", "fake", "--no-evaluate")
    assert set(transformer.inputs) == set(sheet)
    transformer.inputs.clear()
    assert len(hdspace("predict", "m", "sheet.csv").parse_rows()) == len(sheet)
    assert transformer.inputs == []
    texts = list(sheet)
    _, expected = build_pipeline()
    expected.learn(texts[:12], list(sheet.values())[:12])
    expected.learn_unlabelled(texts[12:], teacher="fake")
    assert spacy.load("m").get_pipe("hdspace_textcat").inferred_labels == expected.inferred_labels


@pytest.mark.parametrize("name", ["pool.csv", "pool.txt"])
def test_file_without_labels_or_ids_is_unlabelled(hdspace, write, load_classifier, name):
    texts, labels = generate_dataset(100, labels=2, words=5)
    write("a.csv", [["key", *HEADER], *zip(range(10), texts, labels)])
    write(name, "\n".join(["text"] * (name == "pool.csv") + texts[10:]))
    arguments = ["train", "a.csv", name, "-o", "m", "--id-column", "key", "--no-evaluate"]
    assert name in hdspace(*arguments, code=1).err
    assert "of 90 unlabelled rows" in hdspace(*arguments, "--learn-unlabelled").err
    assert list(load_classifier("m").example_labels) == list(map(str, range(10)))


def test_other_commands_handle_inferred_examples(hdspace, sheet, write, load_classifier):
    hdspace("train", "sheet.csv", "-o", "m", "--learn-unlabelled", "--no-evaluate")
    clf = load_classifier("m")
    corrected, removed, *_ = [text for text in list(sheet)[12:] if clf.find_examples([text])[0]]
    write("reviewed.csv", [HEADER, [corrected, "other"]])
    assert "lacks" not in hdspace("audit", "m", "sheet.csv", "reviewed.csv").err
    assert hdspace("predict", "m", "reviewed.csv").parse_rows()[0]["hd_review"]
    messages = hdspace("learn", "m", "reviewed.csv").err
    assert "1 example added, 0 replaced" in messages
    assert "infer them again" in messages
    assert load_classifier("m").find_examples([corrected]) == [["reviewed.csv:2"]]
    hdspace("forget", "m", "--file", write("private.csv", [["text"], [removed]]))
    assert load_classifier("m").find_examples([removed]) == [[]]


def test_descriptions_train_without_any_labelled_row(hdspace, write, ticket_rows, load_classifier):
    write("inbox.csv", [["text"], *([text] for text, _ in ticket_rows)])
    result = hdspace("train", "inbox.csv", "-o", "m", "--descriptions", DESCRIPTIONS)
    _, expected = build_pipeline()
    expected.learn_descriptions(read_description_file())
    assert "Could not cross-validate" in result.err
    assert_same_probabilities(load_classifier("m"), expected, PROBES)
    write("reviewed.csv", [HEADER, *ticket_rows[:3]])
    assert len(hdspace("predict", "m", "reviewed.csv").parse_rows()) == 3
    assert "3 examples added" in hdspace("learn", "m", "reviewed.csv").err


def test_descriptions_add_to_labelled_rows(hdspace, tickets, ticket_rows, write, load_classifier):
    descriptions = [
        ["jobs, careers", "are you hiring"],
        ["jobs, careers", "a CV"],
        ["bug", "error"],
    ]
    write("labels.csv", [["Label", "Description"], *descriptions])
    result = hdspace("train", tickets, "-o", "m", "--descriptions", "labels.csv", "--no-evaluate")
    _, expected = build_pipeline()
    expected.learn(*zip(*ticket_rows))
    expected.learn_descriptions({"jobs, careers": ["are you hiring", "a CV"], "bug": "error"})
    assert "a description but no row: ['jobs, careers']" in result.err
    assert_same_probabilities(load_classifier("m"), expected, [*PROBES, "hiring"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.csv", "label,description\nbug,\n", "Row 2"),
        ("d.csv", "label,description\n,a crash\n", "d.csv:2 has a description, but no label"),
        ("d.csv", "label,description\n", "no descriptions"),
        ("d.csv", "name,description\nbug,a crash\n", "columns label and description"),
        ("d.json", '{"bug": "a crash"}', "columns label and description"),
    ],
)
def test_invalid_descriptions_are_refused(hdspace, tickets, write, name, content, message):
    result = hdspace("train", tickets, "-o", "m", "--descriptions", write(name, content), code=1)
    assert message.lower() in result.err.lower()
    assert not Path("m").exists()


def test_learning_unlabelled_rows_needs_some_of_each(hdspace, tickets, write):
    arguments = ["-o", "m", "--learn-unlabelled"]
    assert "needs unlabelled rows" in hdspace("train", tickets, *arguments, code=1).err
    write("a.csv", "text,team\nhello,sales\n")
    assert "--label-column" in hdspace("train", "a.csv", *arguments, code=1).err


def test_sentence_model_becomes_a_family(hdspace, tickets, transformer, load_classifier):
    hdspace("train", tickets, "-o", "m", "--sentence-model", "fake", "--no-evaluate")
    assert {"sentence", "words"} <= load_classifier("m").encoder.families.keys()


def test_missing_sentence_transformers_is_reported(hdspace, sheet, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    assert '"sentence" extra' in hdspace("train", "sheet.csv", "-o", "m", "--teacher=x", code=1).err
    assert not Path("m").exists()


def test_vectors_are_used_without_the_components(hdspace, write, load_english):
    base = load_english()
    for words, vector in [(("dog", "puppy"), [1, 0]), (("car", "truck"), [0, 1])]:
        for word in words:
            base.vocab.set_vector(word, np.array(vector, "f"))
    base.to_disk("base")
    write("a.csv", "text,label\ndog,animal\ncar,vehicle\n")
    hdspace("train", "a.csv", "-o", "m", "--vectors", "base", "--no-evaluate")
    nlp = spacy.load("m")
    assert nlp.component_names == ["hdspace", "hdspace_textcat"]
    assert [doc._.hd_label for doc in nlp.pipe(["puppy", "truck"])] == ["animal", "vehicle"]


def test_vectors_need_a_pipeline_that_has_them(hdspace, tickets):
    spacy.blank("en").to_disk("base")
    result = hdspace("train", tickets, "-o", "m", "--vectors", "base", code=1)
    assert "base has no word vectors" in result.err
    hdspace("train", tickets, "-o", "m", "--vectors", "base", "--model", "base", code=2)


def test_tuned_model_keeps_rows_settings_and_schema(hdspace, write, ticket_rows, load_classifier):
    rows = [[*row, index // 2] for index, row in enumerate([*ticket_rows, ["a joke", "other"]])]
    write("a.csv", [["note", "label", "thread"], *rows])
    options = "--text-column note --none-label other --group-column thread --reject 0.1"
    result = hdspace("train", "a.csv", "-o", "m", "--tune-timeout", 1, *options.split())
    clf = load_classifier("m")
    assert "unseen by the search" in result.err
    assert clf.nlp.meta["hdspace_tuning"]["candidate_count"] > 0
    assert clf.reject == 0.1
    assert list(clf.example_labels.values()) == [*(label for _, label in ticket_rows), None]
    assert "0 examples added, 0 replaced" in hdspace("learn", "m", "a.csv").err


def test_tune_option_does_not_consume_file_name():
    args = parse_arguments(["train", "--tune", "a.csv", "-o", "m"])
    assert (args.tune, args.files) == (True, [Path("a.csv")])


def test_estimate_tracks_held_out_accuracy_when_review_selects_hard_rows(hdspace, write):
    texts, labels = generate_dataset(1600, labels=12, words=5)
    write("test.csv", [HEADER, *zip(texts[1000:], labels[1000:])])
    true_labels = dict(zip(texts[:1000], labels))
    given = {text: true_labels[text] for text in texts[:100]}
    for _ in range(3):
        write("sheet.csv", [HEADER, *([text, given.get(text, "")] for text in true_labels)])
        (report,) = hdspace("train", "sheet.csv", "-o", "m", "--json").parse_records()
        rows = hdspace("predict", "m", "sheet.csv").parse_rows()
        rows = [row for row in rows if not row["label"]]
        rows.sort(key=lambda row: -float(row["hd_priority"]))
        given |= {row["text"]: true_labels[row["text"]] for row in rows[:100]}
    (held_out,) = hdspace("evaluate", "m", "test.csv", "--json").parse_records()
    estimate_error = abs(report["estimate"]["accuracy"] - held_out["accuracy"])
    assert estimate_error < 0.1
    assert estimate_error < (held_out["accuracy"] - report["accuracy"]) / 2


def test_estimate_counts_each_row_once(hdspace, sheet, write, load_classifier):
    texts = list(sheet)
    write("reviewed.csv", [HEADER, *list(sheet.items())[12:40]])
    arguments = ["train", "sheet.csv", "reviewed.csv", "-o", "m"]
    (report,) = hdspace(*arguments, "--json").parse_records()
    confidences = load_classifier("m").predict_probabilities(texts[40:]).max(axis=1)
    accuracy = (40 * report["accuracy"] + confidences.sum()) / 200
    expected = {"accuracy": accuracy, "labelled_rows": 40, "unlabelled_rows": 160}
    assert report["estimate"] == pytest.approx(expected, abs=1e-4)
    # Inferred labels do not change it.
    result = hdspace(*arguments, "--learn-unlabelled", "--html", "r.html")
    line = f"Estimated accuracy {accuracy:.0%} on all 200 rows, before learning"
    assert result.out.startswith(line)
    assert line in Path("r.html").read_text("utf8")


def test_fully_labelled_sheet_has_no_estimate(hdspace, tickets):
    assert hdspace("train", tickets, "-o", "m", "--json").parse_records()[0]["estimate"] is None
