"""Reading sheets: which are selected, and how their cells are displayed."""

import datetime as dt

import pytest

from spacy_hdspace.cli.tables import limits
from spacy_hdspace.cli.tables.reader import open_tables
from tests.cli.tables.helpers import (
    HEADER,
    ROWS,
    build_workbook,
    create_options,
    edit_part,
    read_pairs,
    write_input,
)

SHEET_PART = "xl/worksheets/sheet1.xml"


@pytest.mark.parametrize(
    "value, number_format, expected",
    [
        (7, "000", "007"),
        (1, "0.0", "1.0"),
        (1.5, "0.00", "1.50"),
        (3, "General", "3"),
        (123456789012345, "General", "123456789012345"),
        (True, "000", "TRUE"),
        (dt.date(2024, 2, 1), "dd/mm/yyyy", "2024-02-01"),
        (dt.datetime(2024, 2, 1, 9, 30), "dd/mm/yyyy hh:mm", "2024-02-01T09:30:00"),
        ("NA", "General", "NA"),
        ("#N/A", "General", "#N/A"),
        ("two\r\nlines", "General", "two\r\nlines"),
    ],
)
def test_cells_are_read_as_displayed(tmp_path, value, number_format, expected):
    def customize(workbook, sheet):
        sheet.write("C3", value, workbook.add_format({"num_format": number_format}))

    content = build_workbook({"Data": [[], [None, *HEADER], [None, "hi"]]}, customize)
    assert read_pairs(write_input(tmp_path / "a.xlsx", content)) == [("hi", expected)]


def test_long_integer_keeps_every_digit(tmp_path):
    content = build_workbook({"Data": [HEADER, ["hi", 4242]]})
    content = edit_part(content, SHEET_PART, lambda x: x.replace(b"4242", b"1234567890123456789"))
    assert read_pairs(write_input(tmp_path / "a.xlsx", content)) == [("hi", "1234567890123456789")]


@pytest.mark.parametrize("result, expected", [("#N/A", None), ("#DIV/0!", None), ("bug", "bug")])
def test_formula_gives_stored_result_and_error_is_missing(tmp_path, result, expected):
    content = build_workbook(customize=lambda _, s: s.write_formula("B2", "=C2", None, result))
    with open_tables([write_input(tmp_path / "a.xlsx", content)], create_options()) as (table,):
        assert next(table.iter_batches()).get_column(1)[0] == expected


def test_totals_row_of_excel_table_is_not_data(tmp_path):
    def customize(workbook, sheet):
        columns = [{"header": "text", "total_string": "Total"}, {"header": "label"}]
        sheet.add_table("A1:B5", {"columns": columns, "total_row": True})

    assert read_pairs(write_input(tmp_path / "a.xlsx", build_workbook(None, customize))) == ROWS


@pytest.mark.parametrize(
    "sheet_names, expected",
    [
        ([], ["a.xlsx[Jan]", "a.xlsx[New]"]),
        (["new"], ["a.xlsx"]),
        (["Archive", "Jan"], ["a.xlsx[Jan]", "a.xlsx[Archive]"]),
    ],
)
def test_visible_sheets_with_text_column_are_default(tmp_path, capsys, sheet_names, expected):
    sheets = {"Jan": [HEADER], "Notes": [["a note"]], "New": [["text"]], "Archive": [HEADER]}
    content = build_workbook(sheets, lambda workbook, _: workbook.worksheets()[3].hide())
    path = write_input(tmp_path / "a.xlsx", content)
    with open_tables([path], create_options(sheet_names=sheet_names)) as tables:
        assert [table.name for table in tables] == expected
    status = capsys.readouterr().err
    assert ("'Notes'" in status) == (not sheet_names)
    assert ("hidden sheet 'Archive'" in status) == (not sheet_names)


def test_zip_expansion_beyond_limit_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "_MIN_EXPANSION_LIMIT", 1000)
    content = edit_part(build_workbook(), SHEET_PART, lambda xml: xml + b" " * 10**7)
    with pytest.raises(ValueError, match="decompresses to more than"):
        read_pairs(write_input(tmp_path / "a.xlsx", content))


def test_sheet_spanning_too_many_cells_is_rejected(tmp_path):
    content = build_workbook(customize=lambda _, sheet: sheet.write("XFD1048576", "x"))
    with pytest.raises(ValueError, match="too large"):
        read_pairs(write_input(tmp_path / "a.xlsx", content))


def test_shared_string_repeated_beyond_limit_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "_MIN_EXPANSION_LIMIT", 1000)
    content = build_workbook({"Data": [HEADER, *[["a" * 30_000]] * 100]})
    with pytest.raises(ValueError, match="decompresses to more than"):
        read_pairs(write_input(tmp_path / "a.xlsx", content))
