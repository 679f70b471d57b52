"""Files as users save them give the rows of a clean file, or an error that names the cause."""

import csv
import gzip
import io
import json
import random
import unicodedata
import zlib
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import spacy
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from spacy.tokens import DocBin

from spacy_hdspace.cli.tables import limits
from spacy_hdspace.cli.tables.cells import format_cell, format_cells
from spacy_hdspace.cli.tables.reader import open_tables
from tests.cli.tables.helpers import (
    HEADER,
    ROWS,
    build_csv,
    build_workbook,
    create_options,
    read_pairs,
    write_input,
)

RECORDS = [{"Text": text, "label": label} for text, label in ROWS]
JSONL = "".join(json.dumps(record) + "\n" for record in RECORDS)


def build_parquet():
    buffer = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(RECORDS), buffer)
    return buffer.getvalue()


def build_docbin():
    doc = spacy.blank("en")("Hello there")
    doc.cats = {"greeting": 1.0, "other": 0.0}
    return DocBin(docs=[doc]).to_bytes()


CONTENT_BY_FILE_NAME = {
    "plain.csv": build_csv(),
    "upper.CSV": build_csv(header=("Text ", " LABEL")),
    "semicolons.csv": build_csv(delimiter=";"),
    "tabs.tsv": build_csv(delimiter="\t"),
    "utf16.txt": build_csv(delimiter="\t").encode("utf-16"),
    "bom.csv": build_csv(quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "windows.csv": build_csv(delimiter=";").encode("cp1252"),
    "mac.csv": unicodedata.normalize("NFD", build_csv(lineterminator="\r")),
    "no_break_spaces.csv": build_csv().replace(" ", "\xa0"),
    "nul_padding.csv": build_csv([(text, label + "\0\0") for text, label in ROWS]),
    "title.csv": "Export, January\nMessage,all of them\n\n" + build_csv(),
    "sep.csv": "sep=;\n" + build_csv(delimiter=";"),
    "blanks.csv": build_csv([ROWS[0], (), ("", ""), ("  ",), *ROWS[1:], ("", "", "")]),
    "reversed.csv": build_csv([row[::-1] for row in ROWS], ("category", "message")),
    "windows.csv.gz": gzip.compress(build_csv().encode("cp1252"), mtime=0),
    "lines.jsonl": JSONL,
    "lines.json": JSONL,
    "lines.jsonl.gz": gzip.compress(JSONL.encode("utf-8-sig"), mtime=0),
    "numbers.jsonl": JSONL.replace('"1.0"', "1.0"),
    "late_keys.jsonl": '{"id": null}\n' * 60 + JSONL,
    "jsonl.txt": JSONL,
    "array.json": json.dumps(RECORDS).replace('"1.0"', "1.0"),
    "indented_array.txt": json.dumps(RECORDS, indent=2),
    "fasttext.txt": "".join(f"__label__{label} {text}\n" for text, label in ROWS),
    "plain.parquet": build_parquet(),
    "plain.xlsx": build_workbook(),
    "misnamed.xls": build_workbook(),
    "offset.xlsx": build_workbook(
        {"Notes": [["Notes"]], "Data": [[], [], *[(None, *row) for row in [HEADER, *ROWS]]]}
    ),
}


@pytest.mark.parametrize("file_name", CONTENT_BY_FILE_NAME)
def test_every_file_variant_gives_same_rows(tmp_path, file_name):
    assert read_pairs(write_input(tmp_path / file_name, CONTENT_BY_FILE_NAME[file_name])) == ROWS


TEXTS = st.text(st.sampled_from("ab \"',;\t|\n=é語😀"), min_size=1).filter(lambda x: x == x.strip())


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(
    rows=st.lists(st.tuples(TEXTS, TEXTS), min_size=1, max_size=5),
    delimiter=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    max_rows=st.integers(1, 4),
)
def test_reads_output_of_csv_module(tmp_path, rows, delimiter, encoding, max_rows):
    path = write_input(tmp_path / "a.csv", build_csv(rows, delimiter=delimiter).encode(encoding))
    assert read_pairs(path, max_rows=max_rows) == rows


@given(st.lists(st.none() | st.text(st.sampled_from("e \t|\0\xa0\u0301é\ud83d"))))
def test_format_cells_equals_format_cell(cells):
    assert format_cells(cells) == list(map(format_cell, cells))


@pytest.mark.parametrize("max_rows", [1, 2, 1000])
def test_row_numbers_and_errors_follow_spreadsheet_rows(tmp_path, max_rows):
    path = write_input(tmp_path / "a.csv", 'Title\ntext,label\n"two\nlines",a\n\none, two,a\nb,c')
    with open_tables([path], create_options()) as (table,):
        batches = list(table.iter_batches(max_rows))
    assert [*batch.row_numbers for batch in batches] == [3, 4, 5, 6]
    errors = {b.row_numbers[i]: message for b in batches for i, message in b.errors.items()}
    assert list(errors) == [5]
    assert "3 cells for 2 columns" in errors[5]


@pytest.mark.parametrize("file_name", ["questions.label", "questions.txt"])
@pytest.mark.parametrize("use_fine_labels, label", [(False, "HUM"), (True, "HUM:ind")])
def test_trec_labels_are_coarse_or_fine(tmp_path, file_name, use_fine_labels, label):
    path = write_input(tmp_path / file_name, "HUM:ind Who said : hi ?\n")
    assert read_pairs(path, use_fine_labels=use_fine_labels) == [("Who said : hi ?", label)]


@pytest.mark.parametrize("line", ["[urgent] where is it", "the text is here", "[1] first"])
def test_plain_lines_are_not_mistaken_for_other_formats(tmp_path, line):
    path = write_input(tmp_path / "a.txt", f"{line}\ntext\n")
    assert read_pairs(path) == [(line, None), ("text", None)]


def test_column_names_and_no_quotes_options_read_bare_file(tmp_path):
    path = write_input(tmp_path / "bare.txt", '"Hi" he said\ta\n"open\tb\n')
    with pytest.raises(ValueError, match="Row 1 .* --no-quotes"):
        read_pairs(path, column_names=HEADER)
    actual = read_pairs(path, column_names=HEADER, use_quotes=False)
    assert actual == [('"Hi" he said', "a"), ('"open', "b")]


def test_docbin_gives_text_and_cats(tmp_path):
    with open_tables([write_input(tmp_path / "a.spacy", build_docbin())], create_options()) as (t,):
        (batch,) = t.iter_batches()
    assert batch.rows == [["Hello there", {"greeting": 1.0, "other": 0.0}]]


def test_docbin_expansion_beyond_limit_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "_MIN_EXPANSION_LIMIT", 1000)
    with pytest.raises(ValueError, match="decompresses to more than"):
        read_pairs(write_input(tmp_path / "a.spacy", zlib.compress(bytes(10**6))))


@pytest.mark.parametrize(
    "file_name, content, options, message",
    [
        ("a.csv", "", {}, "a.csv is empty"),
        ("a.csv", "satz,label\nhi,a\n", {}, "'satz'.*--text-column.*--columns"),
        ("a.csv", 'text,label\n"open,a\nhi,b\n', {}, "Row 2 of a.csv"),
        ("a.csv", "text,label\nhi,a\n", {"encoding": "nope"}, "--encoding nope is unknown"),
        ("a.csv.gz", "text,label\n", {}, "not a gzip file"),
        ("a.csv.gz", gzip.compress(b"text,label\n")[:-9], {}, "corrupt"),
        ("a.json", '[{"text": "hi"},]', {}, "not valid JSON.*line 1"),
        ("a.json", "[1, 2]", {}, "no JSON objects"),
        ("a.jsonl", "hello\n", {}, "no JSON objects"),
        ("a.xlsx", "text,label\n", {}, "a.xlsx is corrupt"),
        ("a.xlsx", build_workbook(), {"sheet_names": ["other"]}, "no sheet 'other'.*'Data'"),
        ("a.xlsx", build_workbook({"Data": [["satz"]]}), {}, "no text column.*'satz'"),
        ("a.xlsx.gz", "", {}, "requires an uncompressed file"),
        ("a.spacy", "text,label\n", {}, "not a .spacy file"),
        ("a.parquet", "text,label\n", {}, "not a Parquet file"),
        ("a.numbers", "", {}, "as .xlsx or .csv"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_input_error_names_cause(tmp_path, file_name, content, options, message):
    with pytest.raises(ValueError, match=message):
        read_pairs(write_input(tmp_path / file_name, content), **options)


@pytest.mark.parametrize("round_count", [3, pytest.param(100, marks=pytest.mark.slow)])
def test_corrupt_files_are_read_or_raise_value_error(tmp_path, round_count):
    contents = {**CONTENT_BY_FILE_NAME, "docs.spacy": build_docbin()}
    rng = random.Random(0)
    for file_name, content in list(contents.items()) * round_count:
        data = bytearray(content.encode() if isinstance(content, str) else content)
        for _ in range(rng.randint(1, 3)):
            offset = rng.randrange(len(data) + 1)
            noise = rng.choice([b"", b'"', b"\0", b"\r", b"\n", b"[", b",", rng.randbytes(2)])
            data[offset : offset + rng.choice([0, 1, 2, 5000])] = noise
        with suppress(ValueError):
            pairs = read_pairs(write_input(tmp_path / file_name, bytes(data)))
            assert all(isinstance(cell, str | None) for pair in pairs for cell in pair)
