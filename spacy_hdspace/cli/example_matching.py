"""Pairing rows with the stored examples that they were learned as, after any rename or sort."""

from collections import defaultdict
from collections.abc import Sequence

from ..pipeline.classifier.component import Classifier
from .dataset.row_parser import ParsedRow
from .pipelines import get_row_inputs


def get_example_label_sets(classifier: Classifier) -> dict[str, frozenset[str]]:
    """Return the labels of each stored example by id. A "none" example has the empty set."""
    return {
        example_id: frozenset([labels] if isinstance(labels, str) else labels or ())
        for example_id, labels in classifier.example_labels.items()
    }


def match_examples(classifier: Classifier, rows: Sequence[ParsedRow]) -> list[str | None]:
    """Pair rows one-to-one with stored examples that have the same text and context.

    Among duplicates, an example with the row's labels is preferred, and then one with its id.

    classifier (Classifier): The classifier.
    rows (Sequence[ParsedRow]): The rows.
    RETURNS (list[str | None]): For each row, the id of its example, or None.
    """
    matches: list[str | None] = [None] * len(rows)
    if not classifier.labels:
        return matches
    label_sets = get_example_label_sets(classifier)
    # Duplicate rows have the same candidates, so the first candidate identifies their group.
    row_groups = defaultdict(list)
    candidate_groups = {}
    for index, example_ids in enumerate(classifier.find_examples(get_row_inputs(rows))):
        # A description or an inferred example was not learned from a labelled row.
        if candidates := [example_id for example_id in example_ids if example_id in label_sets]:
            row_groups[candidates[0]].append(index)
            candidate_groups[candidates[0]] = candidates
    for key, indices in row_groups.items():
        # Reversed, so that `popitem` returns the earliest example.
        unmatched: dict[frozenset[str], dict[str, None]] = defaultdict(dict)
        for example_id in reversed(candidate_groups[key]):
            unmatched[label_sets[example_id]][example_id] = None
        pools = {index: unmatched[frozenset(rows[index].labels or ())] for index in indices}
        for index, pool in pools.items():
            if rows[index].id in pool:
                matches[index] = rows[index].id
                del pool[rows[index].id]
        for index, pool in pools.items():
            if matches[index] is None and pool:
                matches[index] = pool.popitem()[0]
        relabelled = [index for index in indices if matches[index] is None]
        for index, example_id in zip(relabelled, [*pool for pool in unmatched.values()]):
            matches[index] = example_id
    return matches
