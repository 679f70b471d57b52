"""Writing text formats and Parquet, and converting between all formats."""

import csv
import datetime as dt
import gzip
import io
import json
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_hdspace.cli.tables.table import create_table
from spacy_hdspace.cli.tables.writer import open_table_writer
from tests.cli.tables.helpers import build_csv, copy_tables, read_records, write_input

SUFFIXES = ["csv", "tsv", "jsonl", "json", "xlsx", "parquet", "csv.gz"]


def copy_text(directory, file_name, content, output_name=None, **options):
    path = write_input(directory / file_name, content)
    output_path = copy_tables([path], directory / (output_name or f"out_{file_name}"), **options)
    return output_path.read_bytes().decode()


def write_csv_rows(texts, column):
    table = create_table("test", ["text"], [[text] for text in texts])
    file = io.BytesIO()
    with open_table_writer([table], file, output_format="csv", column_names=["added"]) as writer:
        writer.write_batch(next(table.iter_batches()), [column])
    return list(csv.reader(io.StringIO(file.getvalue().decode(), newline="")))[1:]


def test_csv_copy_keeps_source_text_and_uses_decimal_comma_with_semicolons(tmp_path):
    lines = {
        "Export;;": "Export;;",
        "Nr;Text;Tel": "Nr;Text;Tel;hd_label;hd_confidence",
        '007;"two\nJürgen"; +49': '007;"two\nJürgen"; +49;delivery;0,2500',
        '008;"quoted";=A1': '008;"quoted";=A1;delivery;0,2500',
        "": "",
        "009;too;many;cells": "009;too;many;;;cells",
        "010;short": "010;short;;delivery;0,2500",
    }
    actual = copy_text(tmp_path, "a.csv", "\r\n".join(lines).encode("cp1252"))
    assert actual == "\ufeff" + "".join(line + "\r\n" for line in lines.values())


def test_csv_copy_replaces_existing_columns_in_place(tmp_path):
    content = 'HD_Label,text,note\nold,"a ""b"", c", =A1\nold,,\nkeep,too,many,cells\n'
    assert copy_text(tmp_path, "a.csv", content).splitlines() == [
        "\ufeffHD_Label,text,note,hd_confidence",
        'delivery,"a ""b"", c", =A1,0.2500',
        "delivery,,,0.2500",
        "keep,too,many,,cells",
    ]


def test_added_names_that_differ_in_case_keep_separate_columns(tmp_path):
    actual = copy_text(tmp_path, "a.csv", "text,hd_a\nhi,old\n", names=["hd_A", "hd_a"])
    assert actual.splitlines() == ["\ufefftext,hd_a,hd_A", "hi,0.2500,delivery"]


def test_jsonl_copy_keeps_spelling_and_malformed_lines(tmp_path):
    line = '{"id":1.10,  "text": "parcel \\ud83d", "more": {"a": [1]}}'
    actual = copy_text(tmp_path, "a.jsonl", f"{line}\nbroken\n")
    assert actual == f'{line[:-1]}, "hd_label": "delivery", "hd_confidence": 0.25}}\nbroken\n'


@pytest.mark.parametrize("file_name, template", [("a.jsonl", "%s\n"), ("a.json", "[\n%s\n]\n")])
def test_json_copy_replaces_existing_keys(tmp_path, file_name, template):
    record = '{"hd_label": "old", "id": [1.10, 12345678901234567890, true], "text": "\\ud83d"}'
    expected = record.replace("old", "delivery")[:-1] + ', "hd_confidence": 0.25}'
    assert copy_text(tmp_path, file_name, template % record) == template % expected


def test_malformed_rows_survive_format_conversion(tmp_path):
    from_csv = copy_text(tmp_path, "a.csv", "text,,\na,b,c,d\n", "out.json")
    assert list(json.loads(from_csv)[0].items())[:3] == [("text", "a"), ("_2", "b"), ("_3", "c,d")]
    from_jsonl = copy_text(tmp_path, "a.jsonl", '{"text": "a"}\nbroken\n', "out.csv")
    assert from_jsonl.splitlines()[-1] == "broken,,"


@pytest.mark.parametrize(
    "text, expected",
    [
        ("=SUM(A1)", "'=SUM(A1)"),
        (" @cmd", "' @cmd"),
        ("\0=1", "' =1"),
        ("-2+3", "'-2+3"),
        ("+label", "'+label"),
        ("-1.5", "-1.5"),
        ("a=b", "a=b"),
    ],
)
def test_csv_cells_never_become_formulas(text, expected):
    assert write_csv_rows([text, "x"], [text, None]) == [[expected, expected], ["x", ""]]


@given(st.lists(st.text(st.sampled_from('a ",;\t\r\né😀')), min_size=1))
def test_csv_module_reads_written_cells(texts):
    assert write_csv_rows(texts, texts) == [[text, text] for text in texts]


@pytest.mark.parametrize(
    "column, expected",
    [
        (np.array([0.12344, 2, np.nan], np.float32), ["0.1234", "2.0000", ""]),
        (np.array([-0.5, 31.25, np.inf]), ["-0.5000", "31.2500", ""]),
        ([1, 0, None], ["1", "0", ""]),
        ([["a", "b"], [], None], ["a; b", "", ""]),
    ],
)
def test_added_values_are_formatted_by_type(column, expected):
    assert [row[1] for row in write_csv_rows("abc", column)] == expected


def test_column_of_wrong_length_is_rejected():
    with pytest.raises(ValueError, match=r"1 sequences of length 2, got the lengths \[1\]"):
        write_csv_rows(["a", "b"], ["only one"])


@pytest.mark.parametrize("first_suffix", SUFFIXES)
@pytest.mark.parametrize("second_suffix", SUFFIXES)
def test_cells_survive_conversion_and_columns_do_not_accumulate(
    tmp_path, first_suffix, second_suffix
):
    cells = {"text": 'Größe, "parcel"\nlate', "100%": "007", "id": "12345678901234567890"}
    path = write_input(tmp_path / "a.csv", build_csv([cells.values()] * 3, cells))
    path = copy_tables([path], tmp_path / f"b.{first_suffix}", label="old")
    records = read_records(copy_tables([path], tmp_path / f"c.{second_suffix}"))
    assert [float(record.pop("hd_confidence")) for record in records] == [0.25] * 3
    assert records == [{**cells, "hd_label": "delivery"}] * 3


def test_gzip_output_is_compressed(tmp_path):
    path = copy_tables([write_input(tmp_path / "a.txt", "hi\n")], tmp_path / "out.jsonl.gz")
    assert json.loads(gzip.decompress(path.read_bytes()))["text"] == "hi"


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_several_files_are_concatenated_with_source_column(tmp_path, suffix):
    paths = [
        write_input(tmp_path / "a.csv", "text,label\none,x\n"),
        write_input(tmp_path / "b.jsonl", '{"id": "7", "text": "two"}\n'),
    ]
    records = read_records(copy_tables(paths, tmp_path / f"out.{suffix}"))
    actual = [[record[key] for key in ("text", "label", "id", "hd_source")] for record in records]
    assert actual == [["one", "x", "", "a.csv"], ["two", "", "7", "b.jsonl"]]


def test_parquet_copy_keeps_column_types(tmp_path):
    original = pa.table(
        {
            "text": pa.array(["a", "b", "c"]).dictionary_encode(),
            "id": [2**62 + 1, None, 3],
            "day": [dt.date(2024, 2, 1)] * 3,
            "price": [Decimal("12.50")] * 3,
            "tags": [["x", "y"], [], None],
        }
    )
    pq.write_table(original, tmp_path / "a.parquet")
    copy = pq.read_table(copy_tables([tmp_path / "a.parquet"], tmp_path / "b.parquet", ["p", "q"]))
    assert copy.select(original.column_names).equals(original)
    assert copy["hd_label"].to_pylist() == [["p", "q"]] * 3
    expected = ["a", str(2**62 + 1), "2024-02-01", "12.50", "x; y"]
    assert list(read_records(tmp_path / "a.parquet")[0].values()) == expected


@pytest.mark.parametrize(
    "output_name, message",
    [("a.ods", "must end in"), ("a.xlsx.gz", "must end in"), ("a.xlsm", "one .xlsm input")],
)
def test_unsupported_output_is_rejected(tmp_path, output_name, message):
    with pytest.raises(ValueError, match=message):
        copy_tables([write_input(tmp_path / "a.txt", "hi\n")], tmp_path / output_name)
