"""Locating and parsing the XML parts in the ZIP archive of a workbook."""

import errno
import posixpath
import re
import shutil
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO
from urllib.parse import unquote
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

from lxml import etree
from python_calamine import CalamineError

type Element = etree._Element

# Entities stay unexpanded, so that a part can neither read local files nor grow in memory.
_PARSER = etree.XMLParser(resolve_entities=False)
_MAX_BUFFER_MEMORY = 2**24
_SHARED_STRING_START = re.compile(rb"<(?:\w{1,20}:)?si\b")
_SHARED_STRING_REFERENCE = re.compile(rb"""t=["']s["'][^<]{1,200}<[\w:]{1,22}>([0-9]{1,9})<""")


@contextmanager
def translate_workbook_errors(path: Path) -> Iterator[None]:
    """Turn the errors of the workbook, ZIP and XML libraries into a ValueError naming the file."""
    try:
        yield
    except (
        CalamineError,
        etree.LxmlError,
        BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        RuntimeError,
        OSError,
    ) as error:
        # A corrupt ZIP directory causes a seek to a negative offset. Other OS errors are real.
        if isinstance(error, OSError) and error.errno != errno.EINVAL:
            raise
        raise ValueError(
            f"{path.name} is corrupt, password-protected or too large ({error}). Save it again "
            "as .xlsx without a password."
        ) from error


class XlsxPackage:
    """The parts of an xlsx, xlsm or xlsb file. A missing part raises a LookupError.

    archive (ZipFile): The open file.
    """

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        # Part names are case-insensitive, and some programs write backslashes.
        self._member_names = {_normalize_part_name(name): name for name in archive.namelist()}
        self.workbook_part = next(iter(self.find_related_parts("", "officeDocument").values()), "")

    def detect_format(self) -> str:
        """Return "xlsx", "xlsm" or "xlsb"."""
        if self.workbook_part.endswith(".bin"):
            return "xlsb"
        with self.open_part("[Content_Types].xml") as part:
            return "xlsm" if b"sheet.macroEnabled.main+xml" in part.read() else "xlsx"

    def open_part(self, part_name: str) -> IO[bytes]:
        """Open a part for reading."""
        return self._archive.open(self._member_names[_normalize_part_name(part_name)])

    def parse_part(self, part_name: str) -> Element:
        """Return the root element of a part."""
        with self.open_part(part_name) as part:
            return etree.parse(part, _PARSER).getroot()

    def parse_styles(self) -> Element | None:
        """Return the root element of the style sheet, or None if there is none."""
        parts = self.find_related_parts(self.workbook_part, "styles").values()
        return next(map(self.parse_part, parts), None)

    def find_related_parts(self, part_name: str, relationship_type: str) -> dict[str, str]:
        """Return the ZIP member names of the parts that a part refers to, by relationship id."""
        directory, file_name = posixpath.split(_normalize_part_name(part_name))
        relationships_part = posixpath.join(directory, "_rels", f"{file_name}.rels")
        if relationships_part not in self._member_names:
            return {}
        related_parts = {}
        for relationship in self.parse_part(relationships_part).iterfind("{*}Relationship"):
            if relationship.get("Type", "").endswith(f"/{relationship_type}"):
                target = posixpath.join(directory, unquote(relationship.get("Target", "")))
                if member_name := self._member_names.get(_normalize_part_name(target)):
                    related_parts[relationship.get("Id")] = member_name
        return related_parts

    def measure_shared_string_cells(self) -> int:
        """Return the size in bytes of all shared strings, counting each once for each cell."""
        if self.workbook_part.endswith(".bin"):
            return 0
        sizes: list[int] = []
        for part_name in self.find_related_parts(self.workbook_part, "sharedStrings").values():
            with self.open_part(part_name) as part:
                sizes = list(map(len, _SHARED_STRING_START.split(part.read())[1:]))
        reference_counts: Counter[bytes] = Counter()
        for part_name in self.find_related_parts(self.workbook_part, "worksheet").values():
            with self.open_part(part_name) as part:
                # Parsing the XML would take longer than reading the sheet does.
                while block := part.read(_MAX_BUFFER_MEMORY):
                    reference_counts.update(_SHARED_STRING_REFERENCE.findall(block))
        return sum(
            sizes[int(index)] * count
            for index, count in reference_counts.items()
            if int(index) < len(sizes)
        )

    def stream_rows(self, part: IO[bytes]) -> ElementStream:
        """Return the rows of an open worksheet part."""
        # A wildcard namespace would also match the "row" in the anchor of a form control.
        return ElementStream(part, create_sibling_tag(self.parse_part(self.workbook_part), "row"))

    def find_sheet_part(self, sheet_name: str) -> str:
        """Return the ZIP member name of a worksheet."""
        sheet_parts = self.find_related_parts(self.workbook_part, "worksheet")
        for sheet in self.parse_part(self.workbook_part).iterfind("{*}sheets/{*}sheet"):
            if sheet.get("name") == sheet_name:
                return sheet_parts[sheet.xpath("string(@*[local-name() = 'id'])")]
        raise LookupError(f"no part for the sheet {sheet_name!r}")


def _normalize_part_name(name: str) -> str:
    return posixpath.normpath("/" + name.replace("\\", "/")).lstrip("/").lower()


class ElementStream:
    """Parses a part in bounded memory, by removing each element with a tag after yielding it.

    part (IO[bytes]): The XML.
    tag (str): The tag of the repeated element.
    """

    def __init__(self, part: IO[bytes], tag: str) -> None:
        self._parser = etree.iterparse(part, tag=tag, resolve_entities=False)

    def __iter__(self) -> Iterator[Element]:
        # The parser may still append to the tail of the element that it has just completed.
        previous_element = None
        for _, element in self._parser:
            yield element
            element.clear()
            if previous_element is not None:
                previous_element.getparent().remove(previous_element)
            previous_element = element
        if previous_element is not None:
            previous_element.getparent().remove(previous_element)

    @property
    def root(self) -> Element:
        """After the iteration, the document without the yielded elements."""
        return self._parser.root


def create_sibling_tag(element: Element, local_name: str) -> str:
    """Return a tag in the namespace of an element, which differs in strict Open XML."""
    return etree.QName(etree.QName(element).namespace, local_name).text


def serialize_part(root: Element) -> bytes:
    """Return the content of a part."""
    return etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)


def create_row_buffer() -> IO[bytes]:
    """Return a temporary file for row XML, which is produced before the XML that precedes it."""
    return SpooledTemporaryFile(_MAX_BUFFER_MEMORY)


def open_new_part(archive: ZipFile, part_name: str, size: int) -> IO[bytes]:
    """Open a compressed part for writing. Its size decides whether it needs ZIP64."""
    member = ZipInfo(part_name)
    member.compress_type = ZIP_DEFLATED
    member.file_size = size
    return archive.open(member, "w")


def write_sheet_part(
    archive: ZipFile, part_name: str, *, prefix: bytes, rows_file: IO[bytes], suffix: bytes
) -> None:
    """Write a worksheet from the XML before its rows, the buffered rows and the XML after them."""
    with open_new_part(archive, part_name, len(prefix) + rows_file.tell() + len(suffix)) as part:
        part.write(prefix)
        rows_file.seek(0)
        shutil.copyfileobj(rows_file, part)
        part.write(suffix)
