"""The file format of all saved objects: a header line followed by MessagePack, without pickle.

The header is `spacy_hdspace KIND FORMAT CRC32`. The checksum is verified before any parsing.
Large binary fields are streamed, so neither writing nor reading holds a copy of the whole file.
"""

import io
import struct
import zlib
from collections.abc import Buffer, Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import srsly
from numpy.typing import DTypeLike

from .atomic_io import open_atomic_writer
from .validation import check_format

# The version that is written. Every version from 1 up to it is read.
FORMAT_VERSION = 2

# Decoded MessagePack. The loaders validate the type of each value.
type Content = dict[str, Any]

_MAX_HEADER_BYTES = 80
_READ_CHUNK_BYTES = 2**16
# Maps up to this size and depth are streamed entry by entry, and all others in one call.
_MAX_STREAMED_MAP_SIZE = 100
_MAX_STREAMED_MAP_DEPTH = 3
# MessagePack type bytes. "bin 32" encodes binary data of at least 2**16 bytes.
_MAP_TYPES = frozenset([*range(0x80, 0x90), 0xDE])
_BIN32_TYPE = 0xC6
_BIN32_HEADER = struct.Struct(">BI")
_MIN_BIN32_BYTES = 2**16
_RECOVERY_HINT = "Restore it from a backup, or create it again."


@dataclass(frozen=True)
class FileRegion:
    """A large binary field that is read on demand. It is valid only during `build`.

    Like bytes it supports `len`, slicing and the buffer protocol. A slice reads only that range.
    """

    file: BinaryIO
    offset: int
    size: int

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, byte_range: slice) -> bytes:
        start, stop, _ = byte_range.indices(self.size)
        self.file.seek(self.offset + start)
        return self.file.read(max(stop - start, 0))

    def __buffer__(self, flags: int) -> memoryview:
        return memoryview(self._data)

    @cached_property
    def _data(self) -> bytearray:
        # The region must own this memory: np.frombuffer releases the memoryview immediately and
        # keeps a reference only to the region.
        return self.read_all()

    def read_all(self) -> bytearray:
        """Read the whole field into a new buffer."""
        buffer = bytearray(self.size)
        self.file.seek(self.offset)
        if self.file.readinto(buffer) != self.size:  # type: ignore[attr-defined]
            raise ValueError("the file was truncated while it was being read")
        return buffer


def serialize_content(kind: str, content: Content) -> bytes:
    """Serialize `content`, which holds plain values. Pass an array as bytes or a byte view."""
    return b"".join(_iter_file_chunks(kind, content))


def write_content(path: Path, kind: str, content: Content) -> None:
    """Atomically write the bytes of `serialize_content(kind, content)` to `path`."""
    with open_atomic_writer(path) as file:
        file.writelines(_iter_file_chunks(kind, content))


def _iter_file_chunks(kind: str, content: Content) -> Iterator[Buffer]:
    checksum = 0
    for chunk in _iter_msgpack_chunks(content):
        checksum = zlib.crc32(chunk, checksum)
    yield f"spacy_hdspace {kind} {FORMAT_VERSION} {checksum}\n".encode()
    yield from _iter_msgpack_chunks(content)


def _iter_msgpack_chunks(value: object) -> Iterator[Buffer]:
    if isinstance(value, dict | frozendict) and len(value) < _MAX_STREAMED_MAP_SIZE:
        yield srsly.msgpack.Packer().pack_map_header(len(value))
        for key_or_value in chain.from_iterable(value.items()):
            yield from _iter_msgpack_chunks(key_or_value)
    elif isinstance(value, bytes | bytearray | memoryview) and len(value) >= _MIN_BIN32_BYTES:
        yield _BIN32_HEADER.pack(_BIN32_TYPE, memoryview(value).nbytes)
        yield value
    else:
        yield srsly.msgpack_dumps(value)


def deserialize_content[T](
    kind: str, data: bytes, build: Callable[[Content], T], source: str | Path
) -> T:
    """Verify and parse serialized data, and build an object from it.

    kind (str): The expected kind in the header.
    data (bytes): The result of `serialize_content`.
    build (Callable[[Content], T]): Validates the content and builds the object. A binary value
        of a dict is either bytes or, from 64 KiB, a `FileRegion`.
    source (str | Path): The name of the data in error messages.
    RETURNS (T): The result of `build`.
    RAISES (ValueError): If the data has another kind or a newer format, or is corrupt.
    """
    return _read_file(io.BytesIO(data), kind, build, source)


def read_content[T](path: Path, kind: str, build: Callable[[Content], T]) -> T:
    """Like `deserialize_content`, but stream the file at `path` instead of loading it whole."""
    with path.open("rb") as file:
        return _read_file(file, kind, build, path)


def _read_file[T](
    file: BinaryIO, kind: str, build: Callable[[Content], T], source: str | Path
) -> T:
    fields = file.readline(_MAX_HEADER_BYTES).decode("latin-1").removesuffix("\n").split(" ")
    if len(fields) != 4 or fields[:2] != ["spacy_hdspace", kind] or not fields[2].isdecimal():
        raise ValueError(f"{source} is not a spacy_hdspace {kind} file. {_RECOVERY_HINT}")
    check_format(str(source), int(fields[2]), FORMAT_VERSION)
    body_start = file.tell()
    checksum = 0
    while chunk := file.read(_READ_CHUNK_BYTES):
        checksum = zlib.crc32(chunk, checksum)
    if fields[3] != str(checksum):
        raise ValueError(
            f"{source} is truncated or was edited: its checksum does not match. {_RECOVERY_HINT}"
        )
    file_size = file.tell()
    file.seek(body_start)
    try:
        content = _read_value(file, file_size, depth=0)
        if not isinstance(content, dict) or file.tell() != file_size:
            raise ValueError("the body must be exactly one MessagePack map")
        return build(content)
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        struct.error,
        srsly.msgpack.UnpackException,
    ) as error:
        raise ValueError(f"{source} is damaged ({error}). {_RECOVERY_HINT}") from error


def _read_value(file: BinaryIO, file_size: int, depth: int) -> object:
    """Parse the MessagePack value at the file's position, and advance the position past it."""
    start = file.tell()
    header = file.read(_BIN32_HEADER.size)
    if header[0] == _BIN32_TYPE:
        region = FileRegion(file, offset=file.tell(), size=_BIN32_HEADER.unpack(header)[1])
        file.seek(region.offset + region.size)
        return region
    file.seek(start)
    # The unpacker reads ahead, so the file position is set from the count of consumed bytes.
    unpacker = srsly.msgpack.Unpacker(
        file, raw=False, read_size=min(_READ_CHUNK_BYTES, file_size), max_buffer_size=file_size
    )
    if header[0] in _MAP_TYPES and depth < _MAX_STREAMED_MAP_DEPTH:
        entry_count = unpacker.read_map_header()
        if entry_count >= _MAX_STREAMED_MAP_SIZE:
            file.seek(start)
            return _read_value(file, file_size, _MAX_STREAMED_MAP_DEPTH)
        file.seek(start + unpacker.tell())
        return {
            _read_value(file, file_size, depth + 1): _read_value(file, file_size, depth + 1)
            for _ in range(entry_count)
        }
    value = unpacker.unpack()
    file.seek(start + unpacker.tell())
    return value


def read_array(data: Buffer, dtype: DTypeLike, *, below: int | None = None) -> np.ndarray:
    """Convert a binary field to a validated array.

    data (Buffer): The field, or a slice of it.
    dtype (DTypeLike): The type of the items.
    below (int | None): If given, the items are indices that must be in [0, below).
    RETURNS (np.ndarray): A writable one-dimensional array.
    RAISES (ValueError): If a float is not finite or an index is out of range.
    """
    buffer = data.read_all() if isinstance(data, FileRegion) else bytearray(memoryview(data))
    array = np.frombuffer(buffer, dtype)
    # The minimum and maximum propagate NaN, without a temporary array.
    if array.dtype.kind == "f" and len(array) and not np.isfinite([array.min(), array.max()]).all():
        raise ValueError("a floating-point value is not finite")
    if below is not None and len(array) and not 0 <= array.min() <= array.max() < below:
        raise ValueError(f"an index is out of range [0, {below})")
    return array


def read_offsets(data: Buffer, item_count: int) -> np.ndarray:
    """Convert a binary field to row offsets, which must ascend from 0 to `item_count`."""
    offsets = read_array(data, "<i8")
    if offsets[0] != 0 or offsets[-1] != item_count or (np.diff(offsets) < 0).any():
        raise ValueError(f"row offsets must ascend from 0 to {item_count}")
    return offsets
