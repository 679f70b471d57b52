"""A faulty Numba cache costs a compilation and never raises."""

import importlib.util
import sys

import numba
import pytest

KERNEL_SOURCE = """
from spacy_hdspace.vsa.jit import compile_kernel

@compile_kernel
def add_one(value):
    return value + 1
"""


@pytest.fixture
def load_kernel(tmp_path, monkeypatch):
    """Returns a function that imports the kernel from scratch, as a new process would."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    source_path = tmp_path / "kernel.py"
    source_path.write_text(KERNEL_SOURCE)

    def import_kernel():
        spec = importlib.util.spec_from_file_location("kernel", source_path)
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(sys.modules, "kernel", module)
        spec.loader.exec_module(module)
        return module.add_one

    assert import_kernel()(1) == 2
    return import_kernel


def flip_middle_byte(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 0xFF]) + data[middle + 1 :]


@pytest.mark.parametrize(
    ("pattern", "corrupt"),
    [
        ("*.nbi", lambda data: b""),
        ("*.nbi", lambda data: data[:-20]),
        ("*.nbc", lambda data: b"not a pickle"),
        ("*.nbc", flip_middle_byte),
    ],
)
def test_corrupt_cache_file_is_rebuilt(load_kernel, tmp_path, pattern, corrupt):
    [path] = tmp_path.rglob(pattern)
    path.write_bytes(corrupt(path.read_bytes()))
    recompiled = load_kernel()
    assert recompiled(2) == 3
    assert not recompiled.stats.cache_hits
    cached = load_kernel()
    assert cached(3) == 4
    assert cached.stats.cache_hits


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_inaccessible_cache_file_is_ignored(load_kernel, tmp_path, pattern):
    # Unlike a permission bit, a directory also makes reads and writes fail for root.
    [path] = tmp_path.rglob(pattern)
    path.unlink()
    path.mkdir()
    assert load_kernel()(2) == 3
