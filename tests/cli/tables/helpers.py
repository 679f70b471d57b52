"""Builders of input files, and shortcuts for reading and copying them."""

import csv
import io
import zipfile

import numpy as np
import xlsxwriter

from spacy_hdspace.cli.tables.cells import format_cells
from spacy_hdspace.cli.tables.formats import get_output_format
from spacy_hdspace.cli.tables.reader import open_tables
from spacy_hdspace.cli.tables.table import ReadOptions
from spacy_hdspace.cli.tables.writer import open_table_writer

HEADER = ("text", "label")
ROWS = [
    ("Die Größe passt nicht, leider", "NA"),
    ('Er sagte "danke"; tschüss', "007"),
    ("Wo ist mein Päckchen für 5 €?", "1.0"),
]
EXPECTED_COLUMNS = (("text", "message"), ("label", "category"))
ADDED_NAMES = ["hd_label", "hd_confidence"]


def create_options(**options):
    return ReadOptions(expected_columns=EXPECTED_COLUMNS, **options)


def write_input(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def build_csv(rows=ROWS, header=HEADER, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows([header, *rows])
    return buffer.getvalue()


def build_workbook(sheets=None, customize=None):
    """Return an xlsx file of rows by sheet name. `customize` gets the book and its first sheet."""
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as workbook:
        for name, rows in (sheets or {"Data": [HEADER, *ROWS]}).items():
            sheet = workbook.add_worksheet(name)
            for row_index, row in enumerate(rows):
                sheet.write_row(row_index, 0, row)
        if customize:
            customize(workbook, workbook.worksheets()[0])
    return buffer.getvalue()


def read_parts(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def edit_part(data, part_name, edit):
    """Return a ZIP archive in which `edit` has been applied to the bytes of one member."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in read_parts(data).items():
            archive.writestr(name, edit(content) if name == part_name else content)
    return buffer.getvalue()


def read_records(path, max_rows=1000, **options):
    """Return the non-blank rows of every table as dicts of text, keyed by lower-case name."""
    records = []
    with open_tables([path], create_options(**options)) as tables:
        for table in tables:
            names = [name.lower() for name in table.header]
            for batch in table.iter_batches(max_rows):
                columns = [format_cells(batch.get_column(index)) for index in range(len(names))]
                for position, cells in enumerate(zip(*columns)):
                    if not batch.is_blank(position):
                        records.append(dict(zip(names, cells)))
    return records


def read_pairs(path, **options):
    """Return the text and label of each non-blank row."""
    return [
        (record.get("text", record.get("message")), record.get("label", record.get("category")))
        for record in read_records(path, **options)
    ]


def copy_tables(paths, output_path, label="delivery", names=ADDED_NAMES, **options):
    """Add a label and the confidence 0.25 to each well-formed, non-blank row."""
    with (
        open_tables(paths, create_options(**options)) as tables,
        output_path.open("wb") as file,
        open_table_writer(
            tables,
            file,
            output_format=get_output_format(output_path),
            column_names=names,
            output_path=output_path,
        ) as writer,
    ):
        for table in tables:
            for batch in table.iter_batches(2):
                is_skipped = [i in batch.errors or batch.is_blank(i) for i in range(len(batch))]
                labels = [None if skipped else label for skipped in is_skipped]
                writer.write_batch(batch, [labels, np.where(is_skipped, np.nan, 0.25)])
    return output_path
