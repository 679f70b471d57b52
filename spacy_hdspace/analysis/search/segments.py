"""An immutable group of a search index's rows, and its stored form."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from ...serialization import read_array, read_offsets
from ...vsa.ragged import ENTRY_DTYPE, SparseVectors
from ...vsa.space import Space
from ..terms.postings import Postings
from ..terms.rows import TermRows

type Id = str | int


@dataclass(frozen=True)
class IndexSegment:
    """Rows that each have an id, a unit hypervector and terms.

    The terms serve weighted search and `where` filters. An unweighted index reads only their keys.
    """

    ids: list[Id]
    vectors: SparseVectors
    terms: TermRows

    def __len__(self) -> int:
        return len(self.ids)

    @classmethod
    def concatenate(cls, segments: Sequence[Self]) -> Self:
        """Join any number of segments. A single one is returned with its cached postings."""
        if not segments:
            vectors = SparseVectors(np.zeros(0, ENTRY_DTYPE), np.zeros(1, np.int64))
            return cls([], vectors, TermRows.create_empty())
        if len(segments) == 1:
            return segments[0]
        return cls(
            [*segment.ids for segment in segments],
            SparseVectors.concatenate([segment.vectors for segment in segments]),
            TermRows.concatenate([segment.terms for segment in segments]),
        )

    def filter_rows(self, mask: np.ndarray) -> IndexSegment:
        """Return the rows where `mask` is true."""
        if mask.all():
            return self
        rows = np.flatnonzero(mask)
        ids = [self.ids[row] for row in rows.tolist()]
        return IndexSegment(ids, self.vectors.take_rows(rows), self.terms.take_rows(rows))

    @cached_property
    def vector_postings(self) -> Postings:
        """The inverted index of the hypervectors' coordinates."""
        return Postings(TermRows.from_vectors(self.vectors))

    @cached_property
    def term_postings(self) -> Postings:
        """The inverted index of the terms."""
        return Postings(self.terms)

    def to_dict(self, *, weighted: bool) -> dict[str, object]:
        """Return the stored form. Its keys are part of the file format."""
        terms = self.terms.items
        content: dict[str, object] = {
            "ids": self.ids,
            "vectors": [self.vectors.items.tobytes(), self.vectors.offsets.tobytes()],
            "keys": [terms["key"].tobytes(), self.terms.offsets.tobytes()],
        }
        if weighted:
            content["term_values"] = terms["value"].tobytes()
            content["term_families"] = terms["family"].tobytes()
        return content

    @classmethod
    def from_dict(cls, content: dict[str, Any], space: Space, *, weighted: bool) -> Self:
        """Read the stored form. Raises ValueError if it is inconsistent."""
        ids = content["ids"]
        if type(ids) is not list or {*map(type, ids)} - {str, int} or len({*ids}) < len(ids):
            raise ValueError("ids must be a list of distinct strings and integers")

        entries = read_array(content["vectors"][0], ENTRY_DTYPE)
        read_array(entries["coordinate"].tobytes(), "<i4", below=space.width)
        if not (abs(entries["value"]) <= 1.001).all():
            raise ValueError("the values of unit vectors must be in [-1, 1]")
        vector_offsets = read_offsets(content["vectors"][1], len(entries)).reshape(len(ids) + 1)

        keys = read_array(content["keys"][0], "<u8")
        term_offsets = read_offsets(content["keys"][1], len(keys)).reshape(len(ids) + 1)
        terms = TermRows.from_arrays(keys=keys, values=0, families=0, offsets=term_offsets)
        if weighted:
            families = read_array(content["term_families"], "u1", below=len(space.families))
            terms.items["family"] = families.reshape(len(keys))
            terms.items["value"] = read_array(content["term_values"], "<f4").reshape(len(keys))
        return cls(ids, SparseVectors(entries, vector_offsets), terms)
