"""Reading a text file, a gzip file or standard input as decoded lines."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import IO, cast
lazy import gzip
lazy import zlib

lazy import charset_normalizer

from ..console import print_status
from .formats import is_gzip_path
from .header import MAX_HEADER_ROW_NUMBER
from .limits import MAX_BATCH_CHARACTERS, MAX_LINE_LENGTH, check_expanded_size
from .table import get_file_name

# Other code pages cannot be told from Windows-1252 reliably, and need --encoding.
_CANDIDATE_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# UTF-8 sequences that Windows-1252 text does not contain by chance: an accented Latin letter, a
# symbol, a byte order mark, an emoji, or two consecutive letters of another script.
_UTF8_SEQUENCE_PATTERN = re.compile(
    rb"[\xc2-\xc5][\x80-\xbf]|\xe2[\x80-\x9e][\x80-\xbf]|\xef\xbb\xbf|\xf0\x9f"
    rb"|(?:[\xc6-\xef][\x80-\xbf]{1,2}){2}"
)
# A batch holds the rest of one block and at most one more.
_BLOCK_LENGTH = MAX_BATCH_CHARACTERS // 2
# str.splitlines also splits at these characters, which do not end a row.
_OTHER_LINE_SEPARATORS = "\v\f\x1c\x1d\x1e\x85\u2028\u2029"
_SAMPLE_SIZE = 2**20
_MAX_SAMPLE_OFFSET = 2**28


class LineReader:
    """Reads lines in batches, and rejects undecodable bytes and oversized input.

    file (io.TextIOWrapper): The input, opened with errors="surrogateescape" and newline="".
    path (Path | None): Its path, or None for standard input.
    rejects_utf8 (bool): Whether UTF-8 text is an error, as in a file detected as Windows-1252.
    """

    def __init__(self, file: io.TextIOWrapper, path: Path | None, *, rejects_utf8: bool) -> None:
        self.path = path
        self.file_name = get_file_name(path)
        self.is_seekable = path is not None and path.is_file()
        self._file = file
        self._rejects_utf8 = rejects_utf8
        self._reset_position()

    def _reset_position(self) -> None:
        self._buffered_lines: list[str] = []
        self._is_at_end = False
        # Both counts include the buffered lines.
        self._line_count = 0
        self._character_count = 0

    def peek_lines(self) -> list[str]:
        """Return the lines that may hold the header, without consuming them.

        A pipe gives only the lines up to its first non-blank one, because its writer may be
        waiting for the first result.
        """
        lines = self._buffered_lines
        while len(lines) < MAX_HEADER_ROW_NUMBER and not self._is_at_end:
            last_line = lines[-1] if lines else ""
            if len(last_line) > MAX_LINE_LENGTH or (last_line.strip() and not self.is_seekable):
                break
            self._extend_buffer(1)
        return lines[:MAX_HEADER_ROW_NUMBER]

    def read_lines(self, max_count: int) -> list[str]:
        """Return up to max_count lines with their line endings, or [] at the end of the input."""
        lines = self._take_lines(max_count)
        # A line over the limit is always the last in the buffer.
        if lines and len(lines[-1]) > MAX_LINE_LENGTH:
            raise ValueError(
                f"Line {self._line_count} of {self.file_name} exceeds the limit of "
                f"{MAX_LINE_LENGTH:,} characters. Write one row on each line."
            )
        return lines

    def read_text(self) -> str:
        """Return the remaining input as one string, whatever the length of its lines."""
        return "".join([*lines for lines in iter(partial(self._take_lines, 1000), [])])

    def iter_batches(self, max_count: int = 1000) -> Iterator[list[str]]:
        """Yield the remaining lines in non-empty lists of at most max_count."""
        return iter(partial(self.read_lines, max_count), [])

    def rewind(self) -> None:
        """Return to the first line. The input must be seekable."""
        self._file.seek(0)
        self._reset_position()

    def _take_lines(self, max_count: int) -> list[str]:
        buffered_lines = self._buffered_lines
        missing_count = max_count - len(buffered_lines)
        if missing_count > 0 and sum(map(len, buffered_lines)) < _BLOCK_LENGTH:
            self._extend_buffer(missing_count)
        lines = buffered_lines[:max_count]
        del buffered_lines[:max_count]
        return lines

    def _extend_buffer(self, line_count: int) -> None:
        """Read one block of a file, or at most line_count lines of a pipe."""
        if self._is_at_end:
            return
        lines: list[str] = []
        with _translate_gzip_errors(self.file_name):
            try:
                lines = self._read_block() if self.is_seekable else self._read_pipe(line_count)
                text = "".join(lines)
                # Undecodable bytes were read as lone surrogates, which fail to encode.
                text.encode()
            except UnicodeError as error:
                raise self._create_decoding_error(lines, error) from None
        if self._rejects_utf8 and _UTF8_SEQUENCE_PATTERN.search(text.encode("cp1252")):
            self._raise_mixed_encoding_error()
        if lines and not self._line_count:
            lines[0] = lines[0].removeprefix("\ufeff")
        self._buffered_lines += lines
        self._line_count += len(lines)
        self._character_count += len(text)
        self._check_expanded_size()

    def _read_block(self) -> list[str]:
        text = self._file.read(_BLOCK_LENGTH) + self._file.readline(MAX_LINE_LENGTH + 2)
        self._is_at_end = not text
        if any(separator in text for separator in _OTHER_LINE_SEPARATORS):
            return io.StringIO(text, newline="").readlines()
        return text.splitlines(keepends=True)

    def _read_pipe(self, line_count: int) -> list[str]:
        lines: list[str] = []
        length = 0
        while len(lines) < line_count and length < _BLOCK_LENGTH:
            if not (line := self._file.readline(MAX_LINE_LENGTH + 2)):
                self._is_at_end = True
                break
            lines.append(line)
            length += len(line)
        return lines

    def _check_expanded_size(self) -> None:
        if self.path and is_gzip_path(self.path):
            check_expanded_size(
                self.file_name,
                file_size=self.path.stat().st_size,
                expanded_size=self._character_count,
            )

    def _raise_mixed_encoding_error(self) -> None:
        """Read the file again as UTF-8, which fails with the position of the first stray byte."""
        self.rewind()
        self._file.reconfigure(encoding="utf-8", errors="surrogateescape")
        self._rejects_utf8 = False
        while self.read_lines(1000):
            pass
        raise ValueError(f"{self.file_name} changed while it was read. Run the command again.")

    def _create_decoding_error(self, lines: list[str], error: UnicodeError) -> ValueError:
        location = str(error)
        for line_number, line in enumerate(lines, self._line_count + 1):
            try:
                line.encode()
            except UnicodeEncodeError as line_error:
                byte = ord(line[line_error.start]) & 0xFF
                location = f"byte 0x{byte:02X} in line {line_number}, column {line_error.start + 1}"
                break
        return ValueError(
            f"{self.file_name} is not valid {self._file.encoding}: {location}. Correct the file, "
            "or name its encoding with --encoding, such as cp1252."
        )


@contextmanager
def open_line_reader(path: Path | None, encoding: str | None) -> Iterator[LineReader]:
    """Open a text input.

    path (Path | None): The file, or None for standard input.
    encoding (str | None): The encoding. By default it is detected, and a pipe is UTF-8.
    YIELDS (LineReader): The reader.
    RAISES (ValueError): If the encoding is unknown or the gzip data is corrupt.
    """
    with _open_binary(path) if path else nullcontext(sys.stdin.buffer) as binary_file:
        is_detected_cp1252 = False
        if not encoding and path and path.is_file():
            with _translate_gzip_errors(path.name):
                sample = _read_first_non_ascii_block(binary_file)
            binary_file.seek(0)
            # chunk_size=0 disables the statistics, which take some short UTF-8 texts for
            # Windows-1252. Validity then decides, and UTF-8 is preferred.
            match = charset_normalizer.from_bytes(
                sample,
                cp_isolation=_CANDIDATE_ENCODINGS,
                steps=1,
                chunk_size=0,
                preemptive_behaviour=False,
            ).best()
            encoding = match.encoding.replace("_", "-") if match else None
            if is_detected_cp1252 := encoding == "cp1252":
                print_status(f"Reading {path.name} as Windows-1252. To override, pass --encoding.")
        try:
            file = io.TextIOWrapper(binary_file, encoding or "utf-8", "surrogateescape", newline="")
        except LookupError:
            raise ValueError(
                f"--encoding {encoding} is unknown. Expected a name such as utf-8 or cp1252."
            ) from None
        try:
            yield LineReader(file, path, rejects_utf8=is_detected_cp1252)
        finally:
            # Closing the wrapper would close standard input.
            file.detach()


def _open_binary(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path)) if is_gzip_path(path) else path.open("rb")


def _read_first_non_ascii_block(file: IO[bytes]) -> bytes:
    """Return a sample of whole characters, so that a large file need not be in memory."""
    while file.tell() < _MAX_SAMPLE_OFFSET and (block := file.read(_SAMPLE_SIZE)):
        if not block.isascii():
            block += file.readline(_MAX_SAMPLE_OFFSET)
            # In UTF-16, the line feed byte can be the first half of a code unit.
            return block + file.read(len(block) % 2 if b"\0" in block else 0)
    return b""


@contextmanager
def _translate_gzip_errors(file_name: str) -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{file_name} is corrupt or is not a gzip file: {error}.") from error
