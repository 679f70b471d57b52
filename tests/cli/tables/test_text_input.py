"""Decoding, decompression and the limits on text input."""

import gzip
import io
import sys

import pytest

from spacy_hdspace.cli.tables import limits, text_input
from spacy_hdspace.cli.tables.reader import open_tables
from tests.cli.tables.helpers import ROWS, build_csv, create_options, read_pairs, write_input


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("sample_size", range(200, 216, 2))
def test_encoding_detection_ignores_sample_boundary(tmp_path, monkeypatch, encoding, sample_size):
    monkeypatch.setattr(text_input, "_SAMPLE_SIZE", sample_size)
    rows = [("plain", "ascii")] * 40 + ROWS * 20
    assert read_pairs(write_input(tmp_path / "a.csv", build_csv(rows).encode(encoding))) == rows


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("label", ["café", "«été»", "it’s", "£5", "¿señal?", "Ø", "„Gruß“"])
def test_single_non_ascii_word_at_end_of_file_is_decoded(tmp_path, encoding, label):
    path = write_input(tmp_path / "a.csv", f"text,label\nhi,{label}".encode(encoding))
    assert read_pairs(path) == [("hi", label)]


def test_windows_1252_is_announced(tmp_path, capsys):
    read_pairs(write_input(tmp_path / "a.csv", build_csv().encode("cp1252")))
    assert "Reading a.csv as Windows-1252" in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("line_number", [2, 3, 5])
def test_stray_byte_in_utf8_is_rejected_with_position(tmp_path, encoding, line_number):
    lines = build_csv().encode(encoding).splitlines(keepends=True)
    lines.insert(line_number - 1, b"R\xfcckgabe,refund\n")
    with pytest.raises(ValueError, match=f"byte 0xFC in line {line_number}, column 2"):
        read_pairs(write_input(tmp_path / "a.csv", b"".join(lines)))


@pytest.mark.parametrize("text", ["é", "it’s", "да", "日本", "😊", "łódź"])
@pytest.mark.parametrize("ascii_row_count", [0, 100])
def test_windows_1252_rows_before_utf8_rows_are_rejected(
    tmp_path, monkeypatch, text, ascii_row_count
):
    monkeypatch.setattr(text_input, "_SAMPLE_SIZE", 100)
    monkeypatch.setattr(text_input, "_BLOCK_LENGTH", 100)
    content = "text,label\nüber Größe ändern,a\n".encode("cp1252") + b"hi,a\n" * ascii_row_count
    with pytest.raises(ValueError, match="byte 0xFC in line 2, column 1"):
        read_pairs(write_input(tmp_path / "a.csv", content + f"{text},b\n".encode()))


def test_encoding_option_selects_other_code_page(tmp_path):
    rows = [("Привет мир, где моя посылка", "доставка")]
    path = write_input(tmp_path / "a.csv", build_csv(rows).encode("cp1251"))
    assert read_pairs(path, encoding="cp1251") == rows
    with pytest.raises(ValueError, match="line 2.* --encoding"):
        read_pairs(path, encoding="utf-8")


def test_gzip_expansion_beyond_limit_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "_MIN_EXPANSION_LIMIT", 1000)
    path = write_input(tmp_path / "a.txt.gz", gzip.compress(b"a" * 10**6))
    with pytest.raises(ValueError, match="decompresses to more than"):
        read_pairs(path)


def test_line_length_limit_applies_to_lines_but_not_to_json_arrays(tmp_path, monkeypatch):
    monkeypatch.setattr(text_input, "MAX_LINE_LENGTH", 100)
    monkeypatch.setattr(text_input, "_BLOCK_LENGTH", 50)
    with pytest.raises(ValueError, match="Line 2 of a.txt exceeds the limit of 100"):
        read_pairs(write_input(tmp_path / "a.txt", "short\n" + "a" * 500 + "\nshort\n"))
    array = "[" + ",".join(['{"text": "hi", "label": "a"}'] * 50) + "]"
    assert read_pairs(write_input(tmp_path / "a.json", array)) == [("hi", "a")] * 50


def test_batches_end_at_character_limit(tmp_path):
    path = write_input(tmp_path / "a.txt", "short\n" * 50 + ("a" * 200_000 + "\n") * 7)
    with open_tables([path], create_options()) as (table,):
        lengths = [len("".join(batch.get_column(0))) for batch in table.iter_batches()]
    assert sum(lengths) == 50 * 5 + 7 * 200_000
    assert max(lengths) <= limits.MAX_BATCH_CHARACTERS + 200_000


@pytest.mark.parametrize("block_length", range(1, 9))
@pytest.mark.parametrize("line", ["ab", "a\fb", "a\u2028b"])
def test_only_cr_and_lf_end_lines_at_any_block_boundary(tmp_path, monkeypatch, block_length, line):
    monkeypatch.setattr(text_input, "_BLOCK_LENGTH", block_length)
    path = write_input(tmp_path / "a.txt", f"{line}\r\n{line}\r{line}\n{line}\r\n")
    with open_tables([path], create_options()) as (table,):
        assert [*batch.get_column(0) for batch in table.iter_batches(3)] == [line] * 4


class LineByLinePipe(io.RawIOBase):
    """Returns one line for each read, and counts the reads."""

    def __init__(self, lines):
        self.lines = lines
        self.read_count = 0

    def readable(self):
        return True

    def readinto(self, buffer):
        line = self.lines[self.read_count].encode()
        self.read_count += 1
        buffer[: len(line)] = line
        return len(line)


@pytest.mark.parametrize(
    "header_lines, line",
    [([], "hello\n"), (["text,label\n"], "hello,a\n"), ([], '{"text": "hello"}\n')],
)
def test_single_row_batches_do_not_read_ahead_on_pipe(monkeypatch, header_lines, line):
    pipe = LineByLinePipe([*header_lines, line, line, line])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(pipe)))
    with open_tables([None], create_options()) as (table,):
        batches = table.iter_batches(1)
        for row_count in (1, 2):
            assert next(batches).get_column(0) == ["hello"]
            assert pipe.read_count == len(header_lines) + row_count
