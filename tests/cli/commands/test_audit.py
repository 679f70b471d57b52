import csv
import re

import pytest

MISLABELLED = ["The courier has my parcel, where is my order?", "login"]


@pytest.fixture
def rows(hdspace, write, ticket_rows):
    """Trains the model "m" on "a.csv", with a wrong label in row 122 and a conflict in row 123."""
    rows = [*ticket_rows, MISLABELLED, [ticket_rows[0][0], "something else"]]
    hdspace("train", write("a.csv", [["text", "label"], *rows]), "-o", "m", "--no-evaluate")
    return rows


def test_findings_show_their_texts(hdspace, write, rows):
    pattern = rf"a.csv:122: login -> delivery .*\n +{re.escape(MISLABELLED[0])}"
    assert re.search(pattern, hdspace("audit", "m", "a.csv").out)
    (conflict,) = hdspace("audit", "m", "a.csv", "--json").parse_records()[0]["conflicts"]
    assert conflict["ids"] == ["a.csv:2", "a.csv:123"]
    assert conflict["text"] == rows[0][0]
    write("a.csv", [["text", "label"], *rows[1:]])
    assert "lacks 1 example" in hdspace("audit", "m", "a.csv").err


def test_findings_are_written_into_a_renamed_and_sorted_sheet(hdspace, write, rows):
    write("b.csv", [["text", "label"], *reversed(rows), ["Not labelled", ""]])
    result = hdspace("audit", "m", "b.csv", "-o", "out.csv")
    assert "has changed" not in result.err
    assert "a.csv:122 at b.csv:3: login -> delivery" in result.out
    with open("out.csv", encoding="utf-8-sig") as file:
        conflict, mislabelled, *others = csv.DictReader(file)
    assert "b.csv:123 (delivery), b.csv:2 (something else)" in conflict["hd_audit"]
    assert mislabelled["hd_audit"] == "may be mislabelled"
    assert mislabelled["hd_suggested_label"] == "delivery"
    assert int(mislabelled["hd_audit_odds"]) >= 5
    assert sum(row["hd_audit"] == "" for row in others) > 100


def test_output_needs_the_training_file(hdspace, model):
    assert "Pass that file" in hdspace("audit", model, "-o", "out.csv", code=1).err
