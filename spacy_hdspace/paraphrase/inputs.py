"""Validation of text pairs and their labels."""

from collections.abc import Iterable, Iterator
from itertools import batched
from numbers import Real

import numpy as np
from spacy.tokens import Doc, Span

from ..pipeline.texts import Text, check_iterable, validate_text

type Pair = tuple[str | Doc | Span, str | Doc | Span]

_BATCH_PAIR_COUNT = 250


def iter_text_batches(pairs: Iterable[Pair], max_length: int) -> Iterator[list[Text]]:
    """Validate the pairs, and yield lists in which pair i is the texts 2i and 2i + 1."""
    check_iterable("pairs", pairs)
    for batch in batched(enumerate(pairs), _BATCH_PAIR_COUNT, strict=False):
        yield [*_validate_pair(pair, row, max_length) for row, pair in batch]


def _validate_pair(pair: object, row: int, max_length: int) -> list[Text]:
    if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
        raise TypeError(
            f"pairs[{row}] must be a tuple of two texts, got {pair!r:.60}. For a single pair, "
            "pass [(first, second)]."
        )
    return [validate_text(text, row, max_length) for text in pair]


def validate_labels(labels: Iterable[object], pair_count: int) -> np.ndarray:
    """Convert `labels` to an array of 0.0 and 1.0. Raises ValueError unless both occur."""
    check_iterable("labels", labels)
    values = list(labels)
    if len(values) != pair_count:
        raise ValueError(
            f"labels must have one item per pair, got {len(values)} for {pair_count} pairs."
        )
    for row, label in enumerate(values):
        if not isinstance(label, Real | np.bool_) or label not in (0, 1):
            raise ValueError(f"labels[{row}] must be True, False, 1 or 0, got {label!r:.60}.")
    targets = np.array(values, float)
    if not 0 < targets.sum() < pair_count:
        raise ValueError(
            f"labels must include both True and False, got {targets.sum():.0f} True of "
            f"{pair_count}. Add pairs of the missing class."
        )
    return targets
