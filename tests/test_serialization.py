"""The file format, against srsly's one-call MessagePack functions."""

import tracemalloc
import zlib

import numpy as np
import pytest
import srsly
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from spacy_hdspace.serialization import (
    FORMAT_VERSION,
    deserialize_content,
    read_array,
    read_content,
    read_offsets,
    serialize_content,
    write_content,
)

plain_values = st.recursive(
    st.none() | st.integers(-(2**63), 2**63) | st.text() | st.binary(),
    lambda children: st.lists(children) | st.dictionaries(st.text(), children),
)


def add_header(body, version=FORMAT_VERSION):
    return f"spacy_hdspace test {version} {zlib.crc32(body)}\n".encode() + body


@given(st.dictionaries(st.text(), plain_values))
def test_content_round_trips_as_standard_msgpack(content):
    data = serialize_content("test", content)
    assert data == add_header(srsly.msgpack_dumps(content))
    assert deserialize_content("test", data, dict, "data") == content


@pytest.mark.parametrize("size", [2**16 - 1, 2**16, 300_001])
def test_large_fields_behave_like_bytes(size):
    field = np.random.default_rng(0).bytes(size)
    large_map = {str(key): key for key in range(50_000)}
    content = {"nested": {"field": field}, "map": large_map, "list": [field], "last": "é" * size}

    def check_content(actual):
        actual_field = actual.pop("nested")["field"]
        assert len(actual_field) == size
        assert actual_field[10:20] == field[10:20]
        assert actual_field[size - 3 : size + 9] == field[-3:]
        assert bytes(actual_field) == field
        return actual

    data = serialize_content("test", content)
    assert data == add_header(srsly.msgpack_dumps(content))
    del content["nested"]
    assert deserialize_content("test", data, check_content, "data") == content


def test_numpy_views_of_large_fields_stay_valid():
    content = {str(value): bytes([value]) * 70_000 for value in range(1, 9)}

    def view_fields(actual):
        return {key: np.frombuffer(field, np.uint8) for key, field in actual.items()}

    views = deserialize_content("test", serialize_content("test", content), view_fields, "data")
    assert {key: view.tobytes() for key, view in views.items()} == content


def test_array_is_written_and_read_without_extra_copies(tmp_path):
    array = np.arange(2**21, dtype="<f4")
    path = tmp_path / "file"
    write_content(path, "test", {})  # Completes the lazy imports.
    tracemalloc.start()
    try:
        write_content(path, "test", {"array": array.data.cast("B")})
        write_peak = tracemalloc.get_traced_memory()[1]
        actual = read_content(path, "test", lambda content: read_array(content["array"], "<f4"))
        read_peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert_array_equal(actual, array)
    assert actual.flags.writeable
    assert write_peak < 0.3 * array.nbytes
    assert read_peak < 1.1 * array.nbytes


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_released_format_version_is_read(version):
    assert deserialize_content("test", add_header(b"\x80", version), dict, "data") == {}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is not a spacy_hdspace test file"),
        (serialize_content("index", {}), "is not a spacy_hdspace test file"),
        (add_header(b"\x80", FORMAT_VERSION + 1), f"has format {FORMAT_VERSION + 1}"),
        (add_header(b"\x80") + b"!", "is truncated or was edited"),
        (add_header(b""), "is damaged"),
        (add_header(b"\x80\x80"), "is damaged"),
        (add_header(b"\x90"), "is damaged"),
        (add_header(b"\x81\xa1a\xa5b"), "is damaged"),
        (add_header(b"\x81\xa1a\xc6\x00"), "is damaged"),
        (add_header(b"\x81\xa1a\xc6\xff\xff\xff\xff"), "is damaged"),
        (add_header(b"\x81\xa1a\xdd\xff\xff\xff\xff"), "is damaged"),
        (add_header(b"\x81\xa1a" * 5000), "is damaged"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_invalid_data_error_names_the_source(data, message):
    with pytest.raises(ValueError, match=f"my.bin {message}"):
        deserialize_content("test", data, dict, "my.bin")


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_non_finite_float_is_refused(value):
    with pytest.raises(ValueError, match="not finite"):
        read_array(np.array([0, value, 1], "<f4").tobytes(), "<f4")


@pytest.mark.parametrize("index", [-1, 3])
def test_out_of_range_index_is_refused(index):
    with pytest.raises(ValueError, match="out of range"):
        read_array(np.array([0, index], "<i4").tobytes(), "<i4", below=3)


@pytest.mark.parametrize("offsets", [[1, 3], [0, 2], [0, 4, 3]])
def test_invalid_offsets_are_refused(offsets):
    with pytest.raises(ValueError, match="must ascend from 0 to 3"):
        read_offsets(np.array(offsets, "<i8").tobytes(), 3)


@pytest.mark.parametrize("value", [2**40, [1, 2], "text", None])
def test_non_binary_array_field_is_refused(value):
    data = serialize_content("test", {"array": value})
    with pytest.raises(ValueError, match="is damaged"):
        deserialize_content("test", data, lambda content: read_array(content["array"], "u1"), "x")
