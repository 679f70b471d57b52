import openpyxl
import pytest

from spacy_hdspace.cli.dataset.column_schema import META_KEY, ColumnSchema


def test_every_skipped_row_is_reported_by_number(read_training_rows, write, capsys):
    invalid_rows = ["one, two,a", ",a", "x" * 1001 + ",a"] * 5
    path = write("a.csv", "\n".join(["text,label", '"two\nlines",a', "unlabelled,", *invalid_rows]))
    assert [row.id for row in read_training_rows(path)] == ["a.csv:2"]
    messages = capsys.readouterr().err
    assert all(f"Row {number} of" in messages for number in range(4, 14))
    assert "rows 14-18" in messages
    assert "1 unlabelled, 15 skipped" in messages
    with pytest.raises(ValueError, match="Row 4 .* 3 cells"):
        read_training_rows(path, "--strict")


def test_files_with_the_same_name_get_distinct_ids(
    read_training_rows, write, monkeypatch, tmp_path
):
    monkeypatch.chdir(tmp_path)
    write("x/a.csv", "text,label\none,a\n")
    write("y/a.csv", "category;message\nb;two\n")
    write("b.jsonl", [{"text": "three", "label": "c"}])
    rows = read_training_rows("x/a.csv", "y/a.csv", "b.jsonl")
    assert [(row.id, row.text, *row.labels) for row in rows] == [
        ("x/a.csv:2", "one", "a"),
        ("y/a.csv:2", "two", "b"),
        ("b.jsonl:1", "three", "c"),
    ]
    with pytest.raises(ValueError, match="read twice"):
        read_training_rows("b.jsonl", "b.jsonl")


def test_every_sheet_is_read_and_named(read_training_rows, cases, capsys):
    path = cases / "one_sheet_per_month.xlsx"
    sheets = openpyxl.load_workbook(path).worksheets
    rows = read_training_rows(path)
    assert len({row.id for row in rows}) == sum(sheet.max_row - 1 for sheet in sheets)
    messages = capsys.readouterr().err
    assert all(f"[{sheet.title}]: " in messages for sheet in sheets)


def test_sheet_without_labels_is_reported(read_training_rows, cases, capsys):
    assert read_training_rows(cases / "labelled_sheet_and_new_sheet.xlsx")
    assert "[New]: not used" in capsys.readouterr().err


def test_file_without_labels_is_an_error(read_training_rows, write, tickets):
    with pytest.raises(ValueError, match="a.csv has no column 'label'"):
        read_training_rows(tickets, write("a.csv", "text,topic\none,a\n"))


def test_text_columns_are_joined(read_training_rows, cases):
    options = ["--text-column", "subject", "--text-column", "body"]
    rows = read_training_rows(cases / "subject_and_body.csv", *options)
    assert [row.text for row in rows[1:3]] == ["Password reset\nSee subject", "Money back"]


@pytest.mark.parametrize(
    "name, content, options, message",
    [
        ("a.csv", "text,label\n", [], "no labelled rows"),
        ("a.csv", "text,label\nhi,a\n", ["--none-label", "a"], "no labelled rows"),
        ("a.csv", "text,thema\nhi,a\n", [], "'thema'.*--label-column"),
        ("a.csv", "text,label,Label\nhi,a,b\n", [], "two columns"),
        ("a.csv", "text,label,zip\nhi,a,01234\n", ["--context", "zip"], "zip:number"),
        ("a.csv", "text,label\nhi,a\n", ["--context", "label"], "holds the labels"),
        ("a.csv", "a,label\nhi,a\n", ["--text-column", "a", "--text-column", "b"], "no column 'b'"),
        ("a.txt", "__label__a __label__b hi\n", [], "--multi-label"),
        ("a.txt", "just a text\n", [], "no labels"),
    ],
)
def test_invalid_input_error_includes_hint(
    read_training_rows, write, name, content, options, message
):
    with pytest.raises(ValueError, match=message):
        read_training_rows(write(name, content), *options)


def test_schema_is_stored_under_fixed_keys():
    stored = {
        "text": ["subject"],
        "extra_text": ["body"],
        "label": ["topic"],
        "multi_label": True,
        "separator": "/",
        "literal_labels": True,
        "flags": ["a", "b"],
        "none_label": "other",
        "fine_labels": True,
        "context": {"sum": "number"},
        "id": "key",
        "weight": "votes",
        "group": None,
    }
    actual = ColumnSchema.from_meta({META_KEY: stored}, multi_label=True).to_dict()
    assert actual | {"text": actual["text"][:1], "label": actual["label"][:1]} == stored


@pytest.mark.parametrize("stored", [{"unknown": 1}, {"text": "body"}, {"id": 3}, []])
def test_edited_schema_is_rejected(stored):
    with pytest.raises(ValueError, match="meta.json"):
        ColumnSchema.from_meta({META_KEY: stored}, multi_label=False)
