"""Selects the vocabulary strings that a saved pipeline needs.

spaCy's string store accumulates the words of every processed text and does not record their
origin. So a saved pipeline gets only the strings that it refers to: word vector keys, component
labels, and strings whose hash is in a component's files, such as a lemmatizer's edit trees.
Components that save strings as text, such as rulers, add them to the store again on loading.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import srsly
from spacy.language import Language
from spacy.strings import StringStore

_STRINGS_FILE_NAME = "strings.json"
# Lookup tables are keyed by the hashes of dictionary words, but never need those strings.
_UNSCANNED_FILE_NAMES = frozenset([_STRINGS_FILE_NAME, "lookups.bin"])
_HASH_BYTES = 8
_DECIMAL_HASH = re.compile(rb"[0-9]{10,20}")
_SCAN_CHUNK_BYTES = 2**20
_PREFILTER_BITS = 24


def write_required_strings(nlp: Language, path: Path) -> None:
    """Write the string store of a pipeline that was saved without it.

    nlp (Language): The pipeline.
    path (Path): The directory that `nlp.to_disk` has written.
    """
    store = nlp.vocab.strings
    keys = {*getattr(nlp.vocab.vectors, "key2row", ())}
    strings = set()
    component_files: list[Path] = []
    for name, component in nlp.components:
        # This package's components store no spaCy hashes.
        if nlp.get_pipe_meta(name).factory in ("hdspace", "hdspace_textcat"):
            continue
        for label in getattr(component, "labels", None) or ():
            if isinstance(label, str):
                # The parser joins two dependency labels with "||" for a non-projective arc.
                strings.update([label, *label.split("||")])
        component_files += filter(Path.is_file, [path / name, *(path / name).rglob("*")])
    scanned_files = [file for file in component_files if file.name not in _UNSCANNED_FILE_NAMES]
    keys.update(_iter_candidate_keys(store, scanned_files))
    strings.update(store[key] for key in keys if key in store)
    # A knowledge base, or a component that ignores `exclude`, saves its own copy of the store.
    store_copies = [
        file
        for file in component_files
        if file.name == _STRINGS_FILE_NAME and file.parent.name in ("kb", "vocab")
    ]
    for file in [path / "vocab" / _STRINGS_FILE_NAME, *store_copies]:
        srsly.write_json(file, sorted(strings))


def _iter_candidate_keys(store: StringStore, files: Sequence[Path]) -> Iterator[int]:
    """Yield a superset of the store's hashes that occur in `files`, in binary or in decimal."""
    if not files:
        return
    keys = np.fromiter(map(store.__getitem__, store), np.uint64)
    # MessagePack stores integers as big-endian, and C structs and NumPy as little-endian.
    patterns = np.concatenate([keys, keys.byteswap()])
    shift = np.uint64(64 - _PREFILTER_BITS)
    prefilter = np.zeros(2**_PREFILTER_BITS, bool)
    prefilter[patterns >> shift] = True
    for file in files:
        data = file.read_bytes()
        yield from (key for key in map(int, _DECIMAL_HASH.findall(data)) if key < 2**64)
        # One 64-bit integer at every byte offset.
        window_count = max(len(data) - _HASH_BYTES + 1, 0)
        windows: np.ndarray = np.ndarray((window_count,), np.uint64, data, strides=(1,))
        for start in range(0, window_count, _SCAN_CHUNK_BYTES):
            chunk = windows[start : start + _SCAN_CHUNK_BYTES]
            candidates = chunk[prefilter[chunk >> shift]]
            yield from candidates.tolist()
            yield from candidates.byteswap().tolist()
