"""The score of a classifier on a dataset."""

from collections.abc import Collection, Sequence


def compute_score(
    predicted: Sequence[str | Collection[str] | None], expected: Sequence[str | Collection[str]]
) -> float:
    """Return accuracy in percent or, if `expected` holds collections of labels, micro-F1."""
    pairs = list(zip(predicted, expected, strict=True))
    if isinstance(expected[0], str):
        return 100 * sum(actual == label for actual, label in pairs) / len(pairs)
    true_positive_count = sum(len(set(actual) & set(labels)) for actual, labels in pairs)
    label_count = sum(len(actual) + len(labels) for actual, labels in pairs)
    return 200 * true_positive_count / max(label_count, 1)
