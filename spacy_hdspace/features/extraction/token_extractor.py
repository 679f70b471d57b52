"""Extraction for the n-gram families that read spaCy's tokens. One kernel call serves them all."""

from array import array
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import count
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from ...text.ngram_kernel import (
    BOUNDARY_SYMBOL,
    SOURCE_CHANNEL,
    SPAN_DTYPE,
    WORD_CHANNEL,
    NgramOutput,
    allocate_ngram_output,
    extract_ngrams,
)
from ...text.specs import NgramSpec, decode_feature_names, pack_ngram_specs
from ...vsa.hashing import FNV_OFFSET_BASIS, I64, update_fnv1a
from ...vsa.jit import compile_buffer_kernel
from ..base import ExtractedFeatures
from ..linguistics.language_data import LanguageData
from .normalization import normalize_token
from .token_batch import TokenBatch

# Maps a token's text and its normalized word to the string that a family reads. "" skips it.
type TokenTransform = Callable[[str, str, LanguageData], str]

_MAX_CACHED_TOKENS = 2**16
_MAX_CACHED_TOKEN_BYTES = 1000
_FIRST_TRANSFORM_CHANNEL = SOURCE_CHANNEL + 1


class TokenSpec(NamedTuple):
    """An `NgramSpec`, and the transform of the tokens. Without one, it reads normalized words."""

    ngrams: NgramSpec
    transform: TokenTransform | None = None


@runtime_checkable
class TokenSource(Protocol):
    """A family that declares its features, and leaves their extraction to the n-gram kernel."""

    @property
    def token_spec(self) -> TokenSpec:
        """The features to extract."""


def pack_token_strings(strings: Iterable[str]) -> bytes:
    """Pack a token's word and transforms: their lengths, then each followed by a space."""
    terminated = [string and string + " " for string in strings]
    lengths = array("I", map(len, terminated)).tobytes()
    return lengths + "".join(terminated).encode("utf-32-le", "surrogatepass")


class NgramTable:
    """Token specifications in the form that the kernel reads.

    specs (dict[int, TokenSpec]): The specification of each family, by family index.
    """

    def __init__(self, specs: dict[int, TokenSpec]) -> None:
        self.specs = specs
        self.transforms = [spec.transform for spec in specs.values() if spec.transform]
        transform_channels = count(_FIRST_TRANSFORM_CHANNEL)
        channels = [
            next(transform_channels) if spec.transform else WORD_CHANNEL for spec in specs.values()
        ]
        self._ngram_specs = {family_index: spec.ngrams for family_index, spec in specs.items()}
        self._packed_specs = pack_ngram_specs(self._ngram_specs, channels)

    def extract_features(
        self, packed_tokens: Sequence[bytes], boundary_indices: np.ndarray
    ) -> ExtractedFeatures:
        """Run the kernel on the result of `pack_token_strings` for each position of a batch."""
        packed = np.frombuffer(b"".join(packed_tokens), np.uint32)
        # The second half receives the words, which the kernel needs to be adjacent.
        codes = np.concatenate([packed, packed])
        channel_count = _FIRST_TRANSFORM_CHANNEL + len(self.transforms)
        spans = np.empty((len(packed_tokens), channel_count), SPAN_DTYPE)
        _unpack_tokens(codes, spans)
        positions = np.empty(len(spans), np.uint64)
        offsets = np.zeros(len(boundary_indices), np.int64)
        output = allocate_ngram_output(4 * len(packed))
        arguments = (self._packed_specs, codes, spans, boundary_indices, positions)
        while not _extract_docs(*arguments, output, offsets):
            output = allocate_ngram_output(4 * len(output.features))
        output = output.truncate(offsets[-1])
        get_names = partial(decode_feature_names, self._ngram_specs.values(), codes, output)
        return ExtractedFeatures(output.features, offsets, output.get_source_ranges(), get_names)


class TokenExtractor:
    """Extracts n-grams from a Doc's tokens, and caches the transforms of each distinct token.

    specs (dict[int, TokenSpec]): The specification of each family, by family index.
    language_data (LanguageData): Passed to the transforms.
    """

    def __init__(self, specs: dict[int, TokenSpec], language_data: LanguageData) -> None:
        self._table = NgramTable(specs)
        self._language_data = language_data
        self._token_cache: dict[int, bytes] = {}

    def __reduce__(self) -> tuple:
        # The cache holds words of training texts, which must not leak into a pickle.
        return type(self), (self._table.specs, self._language_data)

    def extract_features(self, batch: TokenBatch) -> ExtractedFeatures:
        """Extract the features of all specifications, with their family indices set."""
        orth_ids = batch.get_ids("ORTH").tolist()
        try:
            packed_tokens = list(map(self._token_cache.__getitem__, orth_ids))
        except KeyError:
            get_cached = self._token_cache.get
            strings = batch.docs[0].vocab.strings
            packed_tokens = [
                get_cached(orth_id) or self._pack_token(orth_id, strings[orth_id])
                for orth_id in orth_ids
            ]
        return self._table.extract_features(packed_tokens, batch.boundary_indices)

    def _pack_token(self, orth_id: int, text: str) -> bytes:
        word = normalize_token(text)
        transformed = [
            transform(text, word, self._language_data) for transform in self._table.transforms
        ]
        packed = pack_token_strings([word if orth_id else BOUNDARY_SYMBOL, *transformed])
        if len(self._token_cache) >= _MAX_CACHED_TOKENS:
            self._token_cache.clear()
        if len(packed) <= _MAX_CACHED_TOKEN_BYTES:
            self._token_cache[orth_id] = packed
        return packed


@compile_buffer_kernel
def _unpack_tokens(codes: np.ndarray, spans: np.ndarray) -> None:
    """Fill `spans` from the packed tokens in the first half of `codes`."""
    string_count = spans.shape[1] - 1
    read_index = 0
    word_index = len(codes) // 2
    for position in range(len(spans)):
        lengths_index = read_index
        read_index += string_count
        for string in range(string_count):
            length = I64(codes[lengths_index + string])
            start = read_index
            channel = string + 1
            if string == 0:
                for k in range(length):
                    codes[word_index + k] = codes[read_index + k]
                start = word_index
                channel = WORD_CHANNEL
                word_index += length
            end = start + length - (length > 0)
            spans[position, channel].start = start
            spans[position, channel].end = end
            spans[position, channel].state = update_fnv1a(FNV_OFFSET_BASIS, codes, start, end)
            read_index += length


@compile_buffer_kernel
def _extract_docs(
    specs: np.ndarray,
    codes: np.ndarray,
    spans: np.ndarray,
    boundary_indices: np.ndarray,
    positions: np.ndarray,
    output: NgramOutput,
    offsets: np.ndarray,
) -> bool:
    """Fill `output` and its `offsets` by Doc. Returns False if `output` is too small."""
    for doc in range(len(boundary_indices) - 1):
        doc_spans = spans[boundary_indices[doc] : boundary_indices[doc + 1] + 1]
        for position in range(1, len(doc_spans) - 1):
            doc_spans[position, SOURCE_CHANNEL].start = position - 1
            doc_spans[position, SOURCE_CHANNEL].end = position
        offsets[doc + 1] = extract_ngrams(specs, codes, doc_spans, positions, output, offsets[doc])
        if offsets[doc + 1] < 0:
            return False
    return True
