import datetime as dt

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_hdspace.cli.dataset.cell_parsers import parse_number


@pytest.mark.parametrize(
    "kind, cell, expected",
    [
        ("", "e-mail", "e-mail"),
        (":category", "01234", "01234"),
        (":list", "vip; new", ["vip", "new"]),
        (":number", "-1.5e3", -1500),
        (":number", "", None),
        (":number", "NaN", None),
        (":number", "#DIV/0!", None),
        (":time", "NaT", None),
        (":category", "#N/A", None),
        (":category", "NA", "NA"),
        (":number", "20.00-", -20),
        (":number", "１２．５", 12.5),
        (":number", "1,480.75", 1480.75),
        (":number", "$12.50", 12.5),
        (":number", "-$.50", -0.5),
        (":number", "($1,200)", -1200),
        (":number", "CHF 1'480.75", 1480.75),
        (":number", "₹1,23,456", 123456),
        (":number", "\N{MINUS SIGN}12.5 €", -12.5),
        (":number", "12.5%", 0.125),
        (":decimal-comma", "1.234,5", 1234.5),
        (":decimal-comma", "1\N{NARROW NO-BREAK SPACE}234,50 €", 1234.5),
        (":time", "2024-02-01 09:30", "2024-02-01 09:30"),
        (":%d/%m/%Y", "01/02/2024", dt.date(2024, 2, 1)),
        (":%d/%m", "31/01", dt.date(1900, 1, 31)),
        (":%d/%m", "29/02", dt.date(1900, 2, 28)),
        (":%H.%M", "09.30", dt.time(9, 30)),
        (":%m/%d/%Y %H:%M", "01/02/2024 09:30", dt.datetime(2024, 1, 2, 9, 30)),
        (":place", "52.5, -13.4", {"lat": 52.5, "lon": -13.4}),
    ],
)
def test_context_kinds(read_training_rows, write, kind, cell, expected):
    path = write("a.csv", [["text", "label", "Extra"], ["hi", "a", cell]])
    (row,) = read_training_rows(path, "--context", f"extra{kind}")
    assert row.context == {"extra": expected}


@pytest.mark.parametrize(
    "kind, cell",
    [
        ("number", "12,5"),
        ("number", "0,123"),
        ("number", "1.234,5"),
        ("number", "Infinity"),
        ("number", "-5-"),
        ("number", "1e999"),
        ("number", "5k"),
        ("number", "5 kg"),
        ("number", "$5 €"),
        ("number", "(-5)"),
        ("number", "5-10"),
        ("decimal-comma", "1.5"),
        ("decimal-comma", "1,480.75"),
        ("time", "01/02/2024"),
        ("time", "2024-13-01"),
        ("%d/%m/%Y", "1/31/2024"),
        ("place", "95, 10"),
    ],
)
def test_invalid_value_error_names_row_and_column(read_training_rows, write, kind, cell):
    path = write("a.csv", [["text", "label", "extra"], ["hi", "a", cell]])
    with pytest.raises(ValueError, match="Row 2 of a.csv") as error:
        read_training_rows(path, "--context", f"extra:{kind}")
    assert f"'extra' is '{cell}'. Expected" in str(error.value)


@given(st.integers(-(10**12), 10**12), st.sampled_from(["{}", "${}", "{} €", "USD {}"]))
def test_formatted_amounts_round_trip(cents, template):
    text = template.format(f"{cents / 100:,.2f}")
    assert parse_number(text) == cents / 100
    assert (
        parse_number(text.translate(str.maketrans(",.", ".,")), decimal_comma=True) == cents / 100
    )


def test_workbook_values_need_no_format(read_training_rows, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["text", "label", "day", "sum", "rate"])
    workbook.active.append(["hi", "a", dt.date(2024, 2, 1), 1.234, "#DIV/0!"])
    workbook.save(tmp_path / "a.xlsx")
    options = "--context day:%m/%d/%Y --context sum:decimal-comma --context rate:number"
    (row,) = read_training_rows(tmp_path / "a.xlsx", *options.split())
    assert row.context == {"day": "2024-02-01", "sum": 1.234, "rate": None}
