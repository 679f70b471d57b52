import csv
import math
import os
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest
import spacy

from spacy_hdspace.cli.main import main

COLUMN_NAMES = ["hd_label", "hd_confidence", "hd_runner_up", "hd_review", "hd_priority"]
TEXTS = ["Where is my parcel?", "I forgot my password again", "my card and my app", "qwzx vbnm"]


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_columns_equal_pipeline_results(hdspace, model):
    rows = hdspace("predict", model, "--probabilities", stdin="\n".join(TEXTS)).parse_rows("\t")
    assert [row["text"] for row in rows] == TEXTS
    assert list(rows[0])[1:6] == COLUMN_NAMES
    for row, doc in zip(rows, spacy.load(model).pipe(TEXTS)):
        best, second = sorted(doc.cats, key=doc.cats.get, reverse=True)[:2]
        runner_up = second if doc._.hd_label else best
        assert row["hd_label"] == (doc._.hd_label or "")
        assert row["hd_runner_up"] == runner_up
        assert float(row["hd_confidence"]) == pytest.approx(doc.cats[best], abs=1e-4)
        priority = 1 - doc.cats[best] + doc.cats[runner_up]
        assert float(row["hd_priority"]) == pytest.approx(priority, abs=1e-4)
        probabilities = {label: float(row[f"hd_probability_{label}"]) for label in doc.cats}
        assert probabilities == pytest.approx(doc.cats, abs=1e-4)


def test_priority_ranks_all_files_as_select_examples_does(hdspace, model, write, load_classifier):
    texts = [*TEXTS, "a late refund", TEXTS[2], "the app took my money", "cancel my parcel"]
    write("a.csv", [["text", "label"], ["a crash", "bug"], *([x, ""] for x in texts[:5])])
    write("b.csv", [["text", "label"], *([x, ""] for x in texts[5:])])
    labelled, *rows = hdspace("predict", model, "a.csv", "b.csv", "--batch-size", 3).parse_rows()
    priorities = [float(row["hd_priority"]) for row in rows]
    order = sorted(range(len(texts)), key=lambda index: -priorities[index])
    assert order == [*load_classifier(model).select_examples(texts), 5]
    assert (max(priorities), priorities[5], float(labelled["hd_priority"])) == (1, 0, 0)


def test_input_above_ranking_limit_gets_priorities_of_a_pipe(hdspace, model, write, monkeypatch):
    monkeypatch.setattr("spacy_hdspace.cli.priorities.MAX_RANKED_ROW_COUNT", 2)
    content = "\n".join(TEXTS)
    expected = hdspace("predict", model, stdin=content).out
    assert hdspace("predict", model, write("a.txt", content), "--batch-size", 1).out == expected


def test_review_reasons_and_summary(hdspace, model, write):
    labels = ["login", "login", "", ""]
    write("a.csv", [["text", "label"], *zip(TEXTS, labels)])
    result = hdspace("predict", model, "a.csv", "-o", "out.csv", "--review-below", 1)
    rows = read_csv("out.csv")
    assert [row["label"] for row in rows] == labels
    expected = ["differs from label", "", "unsure", "unlike any label"]
    assert [row["hd_review"] for row in rows] == expected
    assert "Start with rows 2, " in result.err


@pytest.mark.parametrize("batch_size", [1, 2, 1000])
def test_skipped_rows_do_not_shift_predictions(hdspace, model, write, batch_size):
    write("a.csv", f"id,text\n1,\n2,{TEXTS[0]}\n3,too,many\n,\n5,{TEXTS[1]}\n")
    result = hdspace("predict", model, "a.csv", "--batch-size", batch_size)
    assert [row["hd_label"] or "" for row in result.parse_rows()] == [
        "",
        "delivery",
        "",
        "",
        "login",
    ]
    assert "Row 2 " in result.err
    assert "Row 4 " in result.err
    assert "Row 5 " not in result.err


def test_learned_rows_are_reviewed_with_held_out_predictions(hdspace, cases, ticket_rows, write):
    path = cases / "ten_wrong_labels_not_flagged_by_predict.csv"
    hdspace("train", path, "-o", "m", "--no-evaluate")
    header, *lines = path.read_text("utf8").splitlines()
    write("renamed.csv", "\n".join([header, *sorted(lines)]))
    rows = hdspace("predict", "m", "renamed.csv").parse_rows()
    true_labels = dict(ticket_rows)
    mislabelled = [row for row in rows if row["label"] != true_labels[row["text"]]]
    assert len(mislabelled) == 10
    # Two "cancel" rows are both labelled "delivery", so one can support the other's label.
    assert [row["hd_review"] for row in mislabelled].count("differs from label") >= 9
    top_rows = sorted(rows, key=lambda row: -float(row["hd_priority"]))[:15]
    assert sum(row in top_rows for row in mislabelled) >= 7


def test_flag_columns_are_written_for_each_label(hdspace, cases):
    path = cases / "flag_columns_not_written_back.csv"
    labels = ["billing", "delivery", "login"]
    hdspace("train", path, "-o", "m", "--flag-columns", ",".join(labels), "--no-evaluate")
    rows = hdspace("predict", "m", path, "--probabilities").parse_rows()
    assert rows[0]["hd_label"] == "billing; delivery"
    for row in rows:
        flags = {label: int(row[f"hd_label_{label}"]) for label in labels}
        assert "; ".join(filter(flags.get, labels)) == row["hd_label"]
        confidence = math.prod(
            abs(1 - flags[label] - float(row[f"hd_probability_{label}"])) for label in labels
        )
        assert float(row["hd_confidence"]) == pytest.approx(confidence, abs=1e-3)


def test_existing_prediction_columns_are_refreshed(hdspace, model, cases):
    path = cases / "already_has_hd_columns.csv"
    hdspace("predict", model, path, "-o", "out.csv", "--text-column", "subject")
    rows = read_csv("out.csv")
    assert list(rows[0]) == ["subject", "body", "label", *COLUMN_NAMES]
    assert [row["hd_label"] for row in rows[:2]] == ["refund", "login"]


def test_every_sheet_with_a_text_column_is_predicted(hdspace, model, cases):
    result = hdspace(
        "predict", model, cases / "labelled_sheet_and_new_sheet.xlsx", "-o", "out.xlsx"
    )
    for sheet in openpyxl.load_workbook("out.xlsx"):
        header, *rows = sheet.values
        assert all(row[header.index("hd_confidence")] for row in rows)
        assert f"[{sheet.title}]" in result.err


def test_several_files_are_concatenated(hdspace, model, write):
    write("a.csv", f"text\n{TEXTS[0]}\n")
    write("b.jsonl", [{"text": TEXTS[1]}])
    records = hdspace("predict", model, "a.csv", "b.jsonl", "--to", "jsonl").parse_records()
    actual = [(record["hd_source"], record["hd_label"]) for record in records]
    assert actual == [("a.csv", "delivery"), ("b.jsonl", "login")]


@pytest.mark.parametrize(
    "options, message",
    [
        ("-o in.csv --force", "is the input"),
        ("-o link.csv --force", "is the input"),
        ("-o old.csv", "--force"),
        ("-o out.pdf", ".xlsx"),
        ("-o old.csv --force --batch-size 1", "Row 4"),
        ("-o new.xlsx --batch-size 1", "Row 4"),
    ],
)
def test_failed_run_changes_no_file(hdspace, model, write, tmp_path, options, message):
    write("in.csv", 'text\nhello\nagain\n"open')
    write("old.csv", "keep")
    os.link("in.csv", "link.csv")
    assert message in hdspace("predict", model, "in.csv", *options.split(), code=1).err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "link.csv", "old.csv"]
    assert Path("old.csv").read_text() == "keep"


def test_file_on_standard_input_is_not_overwritten(model, write, monkeypatch, capsys):
    path = write("in.csv", "text\nhello\n")
    with path.open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert main(["predict", str(model), "-o", str(path), "--force"]) == 1
    assert "is the input" in capsys.readouterr().err
    assert path.read_text() == "text\nhello\n"


def test_vocabulary_does_not_grow(hdspace, model, monkeypatch):
    nlp = spacy.load(model)
    monkeypatch.setattr(spacy, "load", lambda name: nlp)
    string_count = len(nlp.vocab.strings)
    texts = [f"parcel number{number}x" for number in range(1000)]
    rows = hdspace("predict", model, "--batch-size", 20, stdin="\n".join(texts)).parse_rows("\t")
    assert len(nlp.vocab.strings) == string_count
    expected = [max(doc.cats.values()) for doc in nlp.pipe(texts)]
    assert [float(row["hd_confidence"]) for row in rows] == pytest.approx(expected, abs=1e-4)


@pytest.mark.slow
def test_pipe_is_answered_line_by_line_until_it_closes(model):
    command = [sys.executable, "-m", "spacy_hdspace", "predict", model, "--batch-size", "1"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        print(TEXTS[0], file=process.stdin, flush=True)
        process.stdout.readline()
        assert "\tdelivery\t" in process.stdout.readline()
        process.stdout.close()
        print(TEXTS[1], file=process.stdin)
        process.stdin.close()
        assert process.stderr.read() == ""
        assert process.wait() == 141
