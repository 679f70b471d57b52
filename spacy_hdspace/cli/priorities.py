"""`hd_priority` for an input that is small enough to rank as a whole."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..pipeline.classifier.component import Classifier
from .dataset.row_parser import ParsedBatch
from .pipelines import build_inputs

# Ranking holds the input in memory, and is far slower than predicting. A larger input is streamed.
MAX_RANKED_ROW_COUNT = 20_000
_MAX_RANKED_LENGTH = 20_000_000


class RankedBatch(NamedTuple):
    """A batch, and each parsed row's selection priority if the input was ranked."""

    parsed: ParsedBatch
    priorities: np.ndarray | None = None


def rank_batches(classifier: Classifier, batches: Iterable[ParsedBatch]) -> Iterator[RankedBatch]:
    """Rank the unlabelled rows of all batches together, in the order of `select_examples`.

    classifier (Classifier): The classifier.
    batches (Iterable[ParsedBatch]): The whole input.
    RETURNS (Iterator[RankedBatch]): The same batches. Labelled rows have the priority 0. If the
        input exceeds a limit, no batch has priorities.
    """
    remaining = iter(batches)
    buffered = []
    row_count = 0
    length = 0
    for parsed in remaining:
        buffered.append(parsed)
        row_count += len(parsed.batch)
        length += sum(map(len, parsed.texts))
        if row_count > MAX_RANKED_ROW_COUNT or length > _MAX_RANKED_LENGTH:
            return map(RankedBatch, chain(buffered, remaining))
    return map(RankedBatch, buffered, _compute_priorities(classifier, buffered))


def _compute_priorities(classifier: Classifier, batches: Sequence[ParsedBatch]) -> list[np.ndarray]:
    inputs = [*build_inputs(parsed.texts, parsed.contexts) for parsed in batches]
    rows = np.flatnonzero([*_list_unlabelled_flags(parsed) for parsed in batches]).tolist()
    priorities = np.zeros(len(inputs), np.float32)
    priorities[rows] = classifier.compute_priorities([inputs[row] for row in rows])
    ends = np.cumsum([len(parsed.texts) for parsed in batches], dtype=int)
    return np.split(priorities, ends[:-1])


def _list_unlabelled_flags(parsed: ParsedBatch) -> list[bool]:
    if parsed.labels is None:
        return [True] * len(parsed.texts)
    return [cell.labels is None for cell in parsed.labels]
