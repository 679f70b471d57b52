"""Named entities, from `doc.ents`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import override

from ..base import ExtractedFeatures, Family
from ..extraction.token_batch import TokenBatch


@dataclass
class Entities(Family):
    """The label of each entity."""

    @property
    @override
    def reads(self) -> Sequence[str]:
        return ("ENT_IOB", "ENT_TYPE")

    def extract_features(self, batch: TokenBatch) -> ExtractedFeatures | None:
        return ExtractedFeatures.from_rows(
            [
                [("entity", entity.label_, entity.start, entity.end, 1.0) for entity in doc.ents]
                for doc in batch.docs
            ]
        )
