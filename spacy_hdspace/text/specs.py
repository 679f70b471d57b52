"""How a lexical family describes its features, and the kernel tables that are built from that."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..vsa.hashing import hash_role
from ..vsa.jit import compile_buffer_kernel
from .ngram_kernel import (
    NAME_START,
    NGRAM_SPEC_DTYPE,
    ExtractionMode,
    NgramOutput,
)
from .segmentation_kernel import (
    LOOKUP_DTYPE,
    Spelling,
    TextTables,
    find_lookup_slot,
)

_MAX_SPARSE_SLOT_COUNT = 2**14 - 1


class NgramSpec(NamedTuple):
    """How one family forms features from a sequence of words. See `ExtractionMode`."""

    mode: ExtractionMode
    role: str
    min_length: int = 1
    max_length: int = 1
    decay: float = 1.0
    packs_letters: bool = False


class TextSpec(NamedTuple):
    """An `NgramSpec`, and the spelling of the words that it reads from a text.

    ngrams (NgramSpec): How features are formed.
    spelling (Spelling | None): The derived spelling, or None for the word itself.
    keeps_accents (bool): Without a derived spelling, whether the word keeps its accents.
    prefix_length (int): The length for Spelling.PREFIX.
    lookup (Mapping[str, str]): For Spelling.LOOKUP, the spelling of each word.
    """

    ngrams: NgramSpec
    spelling: Spelling | None = None
    keeps_accents: bool = False
    prefix_length: int = 0
    lookup: Mapping[str, str] = frozendict()


class CompiledSpecs(NamedTuple):
    """The kernel's tables, and the code points that `TextBuffers.codes` must start with."""

    tables: TextTables
    lookup_codes: np.ndarray


def pack_ngram_specs(specs: Mapping[int, NgramSpec], channels: Sequence[int]) -> np.ndarray:
    """Convert specs, keyed by family index, with their channels to a NGRAM_SPEC_DTYPE array."""
    rows = [
        (
            spec.mode,
            family_index,
            hash_role(spec.role),
            channel,
            spec.min_length,
            spec.max_length,
            spec.packs_letters,
            spec.decay,
        )
        for (family_index, spec), channel in zip(specs.items(), channels)
    ]
    return np.array(rows, NGRAM_SPEC_DTYPE)


def decode_feature_names(
    specs: Iterable[NgramSpec], codes: np.ndarray, output: NgramOutput, indices: np.ndarray
) -> Iterator[tuple[str, str]]:
    """Yield the role and symbol of the features at `indices` in the kernel's `output`.

    specs (Iterable[NgramSpec]): The specs that the kernel ran.
    codes (np.ndarray): The code points that the features were extracted from.
    """
    # `codes` has uninitialized gaps between the spellings, which no name refers to.
    text = np.minimum(codes, sys.maxunicode).tobytes().decode("utf-32-le", "surrogatepass")
    specs_by_role = {hash_role(spec.role): spec for spec in specs}
    roles = output.features["role"][indices].tolist()
    for role, location in zip(roles, output.locations[indices, NAME_START:].tolist()):
        start, end, gap_start, gap_end = location
        spec = specs_by_role[role]
        if spec.mode == ExtractionMode.SKIP_BIGRAMS:
            yield spec.role, text[start:gap_start] + text[gap_end:end]
        else:
            yield spec.role, text[start:end]


def build_lookup_table(keys: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Return a LOOKUP_DTYPE hash table from uint64 `keys` to int32 `spans`. The last key wins."""
    # Most words are absent, and a sparse table says so at the first slot.
    slot_count = max(2 * len(keys), min(16 * len(keys), _MAX_SPARSE_SLOT_COUNT))
    table = np.zeros(1 << slot_count.bit_length(), LOOKUP_DTYPE)
    _insert_spans(table, keys, spans)
    return table


@compile_buffer_kernel
def _insert_spans(table: np.ndarray, keys: np.ndarray, spans: np.ndarray) -> None:
    for i in range(len(keys)):
        slot = table[find_lookup_slot(table, keys[i])]
        slot.key = keys[i]
        slot.start = spans[i, 0]
        slot.end = spans[i, 1]
