"""Workbooks that are written. openpyxl and LibreOffice are the independent readers."""

import csv
import datetime as dt
import io
import re
import shutil
import subprocess
from itertools import pairwise

import openpyxl
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from lxml import etree
from openpyxl.utils.escape import unescape

from tests.cli.tables.helpers import (
    ADDED_NAMES,
    HEADER,
    ROWS,
    build_workbook,
    copy_tables,
    edit_part,
    read_pairs,
    read_parts,
    read_records,
    write_input,
)
from tests.conftest import skip_or_fail_test

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:openpyxl")

SHEET_PART = "xl/worksheets/sheet1.xml"
TABLE_COLUMNS = [{"header": name} for name in HEADER]
ADDED_ROWS = [tuple(ADDED_NAMES), *[("delivery", 0.25)] * len(ROWS)]
PNG_PIXEL = bytes.fromhex(
    "89504e470d0a1a0a0000000d49484452000000010000000108060000001f15c489"
    "0000000d49444154789c63f8cfc0f01f00050001ff89993d1d0000000049454e44ae426082"
)


def copy_workbook(directory, content, suffix="xlsx", **options):
    path = write_input(directory / f"in.{suffix}", content)
    return copy_tables([path], directory / f"out.{suffix}", **options)


def read_range(path, reference, sheet_name="Data"):
    sheet = openpyxl.load_workbook(path, data_only=True)[sheet_name]
    return [tuple(cell.value for cell in row) for row in sheet[reference]]


def parse_sheet(path):
    return etree.fromstring(read_parts(path.read_bytes())[SHEET_PART])


def add_decorations(workbook, sheet):
    sheet.add_table("A1:B4", {"columns": TABLE_COLUMNS})
    sheet.write_formula("B2", '="N"&"A"', None, "NA")
    sheet.write_comment("A2", "a comment")
    sheet.insert_image("H2", "pixel.png", {"image_data": io.BytesIO(PNG_PIXEL)})
    sheet.insert_textbox("H8", "a text box")
    sheet.add_sparkline("A9", {"range": "Data!B2:B4"})
    sheet.data_validation("B2:B9", {"validate": "list", "source": ["NA", "007"]})
    sheet.set_column("A:H", 30)
    sheet.freeze_panes(1, 0)
    chart = workbook.add_chart({"type": "bar"})
    chart.add_series({"values": "=Data!$B$2:$B$4"})
    workbook.add_worksheet("Dashboard").insert_chart("A1", chart)


def test_copy_changes_only_added_cells_and_ranges(tmp_path):
    content = build_workbook(customize=add_decorations)
    path = copy_workbook(tmp_path, content)
    old_parts = read_parts(content)
    new_parts = read_parts(path.read_bytes())
    assert list(new_parts) == list(old_parts)
    changed_parts = {name for name in old_parts if new_parts[name] != old_parts[name]}
    assert changed_parts <= {SHEET_PART, "xl/tables/table1.xml", "xl/workbook.xml"}

    def serialize_original_elements(root):
        elements = [
            *(child for child in root if not re.search("}(dimension|cols|sheetData)$", child.tag)),
            *(cell for cell in root.iter("{*}c") if cell.get("r")[0] in "AB"),
        ]
        return [etree.tostring(element, method="c14n") for element in elements]

    expected = serialize_original_elements(etree.fromstring(old_parts[SHEET_PART]))
    assert serialize_original_elements(parse_sheet(path)) == expected
    assert read_range(path, "A1:B4") == [HEADER, *ROWS]
    assert read_range(path, "C1:D4") == ADDED_ROWS


def test_excel_table_and_its_filter_include_added_columns(tmp_path):
    def customize(workbook, sheet):
        sheet.add_table("A1:B4", {"columns": TABLE_COLUMNS})
        sheet.write("G2", "a note beside the table")

    path = copy_workbook(tmp_path, build_workbook(customize=customize))
    (table,) = openpyxl.load_workbook(path).active.tables.values()
    assert table.ref == "A1:D4"
    assert table.autoFilter.ref == "A1:D4"
    assert table.column_names == [*HEADER, *ADDED_NAMES]
    assert [column.id for column in table.tableColumns] == [1, 2, 3, 4]
    assert read_range(path, "C1:D4") == ADDED_ROWS


def test_excel_table_without_adjacent_room_is_reported(tmp_path, capsys):
    def customize(workbook, sheet):
        sheet.add_table("A1:B4", {"columns": TABLE_COLUMNS})
        sheet.write("D2", "a note")

    path = copy_workbook(tmp_path, build_workbook(customize=customize))
    assert openpyxl.load_workbook(path).active.tables["Table1"].ref == "A1:B4"
    assert read_range(path, "E1:F4") == ADDED_ROWS
    assert "cannot be extended" in capsys.readouterr().err


def test_sheet_filter_includes_added_columns(tmp_path):
    path = copy_workbook(tmp_path, build_workbook(customize=lambda _, s: s.autofilter("A1:B4")))
    assert openpyxl.load_workbook(path).active.auto_filter.ref == "A1:D4"
    assert b"Data!$A$1:$D$4" in read_parts(path.read_bytes())["xl/workbook.xml"]


@pytest.mark.parametrize(
    "customize, reference",
    [
        (lambda book, s: s.write_row("C2", [None] * 20, book.add_format({"bold": 1})), "C1:D4"),
        (lambda book, s: s.write("D3", "a note"), "E1:F4"),
        (lambda book, s: s.write_formula("C2", '=""', None, ""), "D1:E4"),
        (lambda book, s: s.merge_range("B5:D5", ""), "E1:F4"),
        (lambda book, s: s.add_sparkline("C2", {"range": "Data!B2:B4"}), "D1:E4"),
    ],
    ids=["formatted blanks", "note", "blank formula", "merged cells", "sparkline"],
)
def test_added_columns_follow_last_used_column(tmp_path, customize, reference):
    path = copy_workbook(tmp_path, build_workbook(customize=customize))
    assert read_range(path, reference) == ADDED_ROWS
    for row in parse_sheet(path).iter("{*}row"):
        references = [cell.get("r") for cell in row]
        assert references == sorted(set(references))


@pytest.mark.parametrize(
    "reference, options", [("A:H", {}), ("C:XFD", {"hidden": True}), ("D:D", {"hidden": True})]
)
def test_added_columns_are_visible_and_definitions_do_not_overlap(tmp_path, reference, options):
    content = build_workbook(customize=lambda _, s: s.set_column(reference, 70, None, options))

    def expand_definitions(root):
        return [
            (number, column.get("width"), column.get("hidden"))
            for column in root.iter("{*}col")
            for number in range(int(column.get("min")), int(column.get("max")) + 1)
        ]

    old_columns = expand_definitions(etree.fromstring(read_parts(content)[SHEET_PART]))
    new_columns = expand_definitions(parse_sheet(copy_workbook(tmp_path, content)))
    assert all(left[0] < right[0] for left, right in pairwise(new_columns))
    retained_columns = {column for column in old_columns if column[0] not in (3, 4)}
    assert set(new_columns) == retained_columns | {(3, "12", None), (4, "17", None)}


def test_added_headers_have_font_and_fill_of_existing_header(tmp_path):
    def customize(workbook, sheet):
        style = workbook.add_format({"font_color": "#FFFFFF", "bg_color": "#003366"})
        sheet.write_row("A1", HEADER, style)

    path = copy_workbook(tmp_path, build_workbook(customize=customize))
    cell = openpyxl.load_workbook(path).active["D1"]
    assert cell.font.color.rgb == "FFFFFFFF"
    assert cell.fill.fgColor.rgb == "FF003366"


def test_every_sheet_with_text_column_gets_added_columns(tmp_path):
    sheets = {"Data": [HEADER, *ROWS], "New": [["Title", None, "x"], [], ["text"], ["hi"]]}
    path = copy_workbook(tmp_path, build_workbook(sheets))
    assert read_range(path, "C1:D4") == ADDED_ROWS
    assert read_range(path, "B3:C4", "New") == ADDED_ROWS[:2]


def test_existing_columns_are_replaced_and_stale_values_cleared(tmp_path):
    rows = [["text", "hd_label", "note"], ["hi", "old", "keep"], ["ho", '="formula"']]
    path = copy_workbook(tmp_path, build_workbook({"Data": rows}), label=None)
    assert list(openpyxl.load_workbook(path).active.values) == [
        ("text", "hd_label", "note", "hd_confidence"),
        ("hi", None, "keep", 0.25),
        ("ho", '="formula"', None, 0.25),
    ]


def test_sheet_without_header_keeps_unnamed_columns(tmp_path):
    path = write_input(tmp_path / "a.xlsx", build_workbook({"Data": [["hi", "extra"]]}))
    copy = copy_tables([path], tmp_path / "out.xlsx", column_names=["text"])
    assert read_range(copy, "A1:D1") == [("hi", "extra", "delivery", 0.25)]
    copy = copy_tables([path], tmp_path / "out.csv", column_names=["text"])
    assert copy.read_text().splitlines()[1] == "hi,extra,delivery,0.2500"


@pytest.mark.parametrize(
    "edit",
    [
        lambda xml: re.sub(rb' r="[A-Z]*[0-9]+"', b"", xml),
        lambda xml: re.sub(rb"<(/?)(?=[a-z])", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x="),
        lambda xml: etree.tostring(etree.fromstring(xml), pretty_print=True),
    ],
    ids=["implicit references", "namespace prefix", "indented"],
)
def test_copy_accepts_xml_of_other_producers(tmp_path, edit):
    path = copy_workbook(tmp_path, edit_part(build_workbook(), SHEET_PART, edit))
    assert read_range(path, "A1:B4") == [HEADER, *ROWS]
    assert read_range(path, "C1:D4") == ADDED_ROWS


def test_copy_of_sheet_larger_than_parser_buffer_keeps_every_row(tmp_path):
    rows = [(f"row {number}", "a") for number in range(3000)]
    path = copy_workbook(tmp_path, build_workbook({"Data": [HEADER, *rows]}))
    assert read_range(path, "A2:D3001") == [(*row, "delivery", 0.25) for row in rows]


def test_xlsm_copy_keeps_macros_and_xlsx_output_has_values_only(tmp_path, capsys):
    macros = io.BytesIO(b"placeholder for a VBA project")
    content = build_workbook(customize=lambda book, _: book.add_vba_project(macros, is_stream=True))
    copy = copy_workbook(tmp_path, content, "xlsm")
    assert read_parts(copy.read_bytes())["xl/vbaProject.bin"] == macros.getvalue()
    copy = copy_tables([tmp_path / "in.xlsm"], tmp_path / "out.xlsx")
    assert read_range(copy, "C1:D4", "Sheet") == ADDED_ROWS
    assert "cell values only" in capsys.readouterr().err


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.characters(exclude_categories=["Cs"]), min_size=1))
@example("=SUM(A1)")
@example("<r>&amp;]]></r>")
@example(" \x00\x07\r\n\uffff ")
@example("_x000D_x0041_ _x0041\x07")
def test_any_text_is_stored_unchanged_and_not_as_formula(tmp_path, text):
    path = copy_workbook(tmp_path, build_workbook(), label=text)
    cell = openpyxl.load_workbook(path).active["C2"]
    assert cell.data_type == "s"
    assert unescape(cell.value) == text


def test_text_longer_than_excel_cell_is_rejected(tmp_path):
    with pytest.raises(ValueError, match="at most 32,767 characters, got 32,768 for C2"):
        copy_workbook(tmp_path, build_workbook(), label="😀" * 2**14)


def test_new_workbook_keeps_numbers_exact(tmp_path):
    line = '{"text": "\\ud83d", "a": 1234567890123456789, "b": 42, "c": 1.10, "d": true, "e": 0.5}'
    path = copy_tables([write_input(tmp_path / "a.jsonl", line)], tmp_path / "out.xlsx")
    assert read_range(path, "A2:F2", "Sheet") == [
        ("?", "1234567890123456789", 42, "1.10", True, 0.5)
    ]


def convert_with_libreoffice(path, target):
    """Open a file in LibreOffice and return the file that it saves in the target format."""
    if not (program := shutil.which("soffice")):
        skip_or_fail_test("LibreOffice is not installed: install libreoffice-calc")
    output_directory = path.parent / "converted"
    profile = f"-env:UserInstallation={(path.parent.parent / 'libreoffice').as_uri()}"
    arguments = ["--headless", "--convert-to", target, "--outdir", output_directory, path]
    subprocess.run([program, profile, *arguments], check=True, capture_output=True, timeout=300)
    return output_directory / f"{path.stem}.{target.partition(':')[0]}"


@pytest.mark.slow
def test_libreoffice_opens_copy_with_drawings_and_added_columns(tmp_path):
    path = copy_workbook(tmp_path, build_workbook(customize=add_decorations), label="=1+1 <r>")
    converted = convert_with_libreoffice(path, "ods")
    expected = [[*row, "=1+1 <r>", "0.25"] for row in ROWS]
    assert [list(record.values()) for record in read_records(converted)] == expected
    content = read_parts(converted.read_bytes())["content.xml"].decode()
    for fragment in ("draw:image", "a text box", "a comment", "sparkline", "Data.A1:Data.D4"):
        assert fragment in content


@pytest.mark.slow
def test_libreoffice_opens_new_workbook(tmp_path):
    rows = [["text", "id"], ["=1+1\x07 語", "12345678901234567890"]]
    path = write_input(tmp_path / "a.csv", "\n".join(map(",".join, rows)))
    output_path = copy_tables([path], tmp_path / "out.xlsx")
    converted = convert_with_libreoffice(output_path, "csv:Text - txt - csv (StarCalc):44,34,76")
    assert list(csv.reader(converted.read_text("utf-8").splitlines())) == [
        [*rows[0], *ADDED_NAMES],
        [*rows[1], "delivery", "0.25"],
    ]


@pytest.mark.slow
@pytest.mark.parametrize("target, label", [("ods", "007"), ("xlsx", "007"), ("xls", "7")])
def test_workbook_saved_by_libreoffice_is_read_and_copied(tmp_path, target, label):
    def customize(workbook, sheet):
        style = workbook.add_format({"num_format": "000"})
        sheet.write_column("B2", [7, 7], style)
        sheet.write_formula("B4", "=NA()", None, "#N/A")
        sheet.write("C1", "day")
        sheet.write("C2", dt.date(2024, 2, 1), workbook.add_format({"num_format": "dd/mm/yyyy"}))

    path = write_input(tmp_path / "a.xlsx", build_workbook(customize=customize))
    converted = convert_with_libreoffice(path, target)
    assert read_pairs(converted) == [(ROWS[0][0], label), (ROWS[1][0], label), (ROWS[2][0], "")]
    sheet = openpyxl.load_workbook(copy_tables([converted], tmp_path / "out.xlsx")).active
    assert [cell.value for cell in sheet[2]][2:] == [dt.datetime(2024, 2, 1), "delivery", 0.25]
