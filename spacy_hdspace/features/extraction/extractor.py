"""Runs several families on a batch, and merges their features into one record per Doc."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...vsa.jit import compile_buffer_kernel
from ...vsa.records import FEATURE_DTYPE, FeatureRecords
from ...vsa.space import Space
from ..base import ExtractedFeatures, Family, FeatureSource
from ..linguistics.language_data import LanguageData
from .text_extractor import TextExtractor, TextSource
from .token_batch import TokenBatch
from .token_extractor import TokenExtractor, TokenSource


class Extraction(NamedTuple):
    """The features of a batch.

    records (FeatureRecords): One row per Doc.
    token_ranges (np.ndarray): Each feature's start and end token, -1 for a document-level one.
    parts (list[ExtractedFeatures]): The inputs of the merge, which can name their features.
    """

    records: FeatureRecords
    token_ranges: np.ndarray
    parts: list[ExtractedFeatures]

    def get_names(self, indices: np.ndarray) -> list[tuple[str, str]]:
        """Get the unhashed role and symbol of the features at `indices` in `records.items`."""
        offsets = self.records.offsets
        doc_indices = np.searchsorted(offsets, indices, "right") - 1
        # A row holds its features part after part, so these count from the current part's first.
        local_indices = indices - offsets[doc_indices]
        names = np.empty(len(indices), object)
        for part in self.parts:
            feature_counts = np.diff(part.offsets)[doc_indices]
            in_part = (local_indices >= 0) & (local_indices < feature_counts)
            part_indices = (part.offsets[doc_indices] + local_indices)[in_part]
            names[in_part] = np.fromiter(part.get_names(part_indices), object)
            local_indices -= feature_counts
        return names.tolist()


class Extractor:
    """Extracts the features of a fixed list of families.

    families (Sequence[Family]): The families. A feature stores its family's index in this list.
    space (Space): The space that they belong to.
    language_data (LanguageData): The word lists that the token families read.
    RAISES (TypeError): If a family is no `TextSource`, `TokenSource` or `FeatureSource`.
    """

    def __init__(
        self, families: Sequence[Family], space: Space, language_data: LanguageData
    ) -> None:
        text_specs = {}
        token_specs = {}
        self._sources: dict[int, FeatureSource] = {}
        for family_index, family in enumerate(families):
            if isinstance(family, TextSource):
                text_specs[family_index] = family.text_spec
            elif isinstance(family, TokenSource):
                token_specs[family_index] = family.token_spec
            elif isinstance(family, FeatureSource):
                self._sources[family_index] = family
            else:
                raise TypeError(f"{family!r} has no text_spec, token_spec or extract_features.")
        self.text_extractor = TextExtractor(text_specs, space) if text_specs else None
        self._token_extractor = TokenExtractor(token_specs, language_data) if token_specs else None

    def extract_features(self, batch: TokenBatch) -> Extraction:
        """Run all families. In each row, the features of the n-gram families come first."""
        extractors = filter(None, [self.text_extractor, self._token_extractor])
        parts = [extractor.extract_features(batch) for extractor in extractors]
        for family_index, source in self._sources.items():
            if part := source.extract_features(batch):
                part.features["family"] = family_index
                parts.append(part)
        return merge_features(parts, len(batch.docs))


def merge_features(parts: list[ExtractedFeatures], doc_count: int) -> Extraction:
    """Merge the features of several families Doc by Doc, keeping the order of `parts`."""
    if len(parts) == 1:
        [part] = parts
        return Extraction(FeatureRecords(part.features, part.offsets), part.token_ranges, parts)
    offsets = sum((part.offsets for part in parts), np.zeros(doc_count + 1, np.int64))
    features = np.empty(offsets[-1], FEATURE_DTYPE)
    token_ranges = np.empty((offsets[-1], 2), np.int32)
    write_indices = offsets.copy()
    for part in parts:
        _append_to_rows(
            features, token_ranges, write_indices, part.features, part.offsets, part.token_ranges
        )
    return Extraction(FeatureRecords(features, offsets), token_ranges, parts)


@compile_buffer_kernel
def _append_to_rows(
    merged_features: np.ndarray,
    merged_ranges: np.ndarray,
    write_indices: np.ndarray,
    features: np.ndarray,
    offsets: np.ndarray,
    token_ranges: np.ndarray,
) -> None:
    for doc_index in range(len(offsets) - 1):
        write_index = write_indices[doc_index]
        for index in range(offsets[doc_index], offsets[doc_index + 1]):
            merged_features[write_index] = features[index]
            merged_ranges[write_index, 0] = token_ranges[index, 0]
            merged_ranges[write_index, 1] = token_ranges[index, 1]
            write_index += 1
        write_indices[doc_index] = write_index
