"""Converts spaCy's `Example` objects to training input."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from spacy.training import Example
from spacy.util import logger

from ...validation import normalize_name
from ..corpus import copy_context
from ..texts import Text
from .inputs import TrainingInput
from .labels import check_label_lists


def convert_spacy_examples(
    examples: Sequence[Example],
    *,
    selected_labels: Collection[str] | None,
    known_labels: Collection[str],
    multi_label: bool,
) -> TrainingInput:
    """Read the gold labels from `example.reference.cats`. Examples without cats are omitted.

    examples (Sequence[Example]): The examples. Predicted Docs receive the reference's context.
    selected_labels (Collection[str] | None): The labels to learn; None selects all.
    known_labels (Collection[str]): The classifier's current labels.
    multi_label (bool): Whether a text can have any number of labels.
    RETURNS (TrainingInput): One row per example that has cats.
    RAISES (ValueError): If the cats are invalid, or do not mean what this classifier would learn.
    """
    all_cats = [_select_cats(example.reference.cats, selected_labels) for example in examples]
    corpus_labels = {*cats for cats in all_cats}
    check_label_lists(list(map(list, all_cats)), known_labels, multi_label=multi_label)
    all_labels = {*corpus_labels, *known_labels, *(selected_labels or ())}
    texts: list[Text] = []
    label_lists = []
    unknown_labels = []
    for row, (example, cats) in enumerate(zip(examples, all_cats)):
        if not cats:
            continue
        if not all(value in (0, 1) for value in cats.values()):
            raise ValueError(
                f"Training Doc {row} has the cats {cats!r:.200}. Use values of 0 and 1."
            )
        if not multi_label:
            _check_exclusive_cats(row, cats, corpus_labels, all_labels)
        copy_context(example)
        texts.append(example.predicted)
        label_lists.append(sorted(label for label, value in cats.items() if value))
        unknown_labels.append(list(all_labels - cats.keys()) if multi_label else [])
    return TrainingInput(
        texts=texts,
        labels=label_lists,
        weights=np.ones(len(texts), np.float32),
        unknown_labels=unknown_labels,
    )


def check_training_corpus(rows: TrainingInput, example_count: int, *, multi_label: bool) -> None:
    """Check that a whole corpus can train a classifier, and warn about Docs without cats.

    rows (TrainingInput): The result of `convert_spacy_examples`.
    example_count (int): The number of examples that were converted.
    multi_label (bool): Whether a text can have any number of labels.
    RAISES (ValueError): If no Doc has cats, or multi-label cats have no negative value.
    """
    # One example without cats is spaCy's placeholder for no data.
    if example_count <= 1:
        return
    if not rows.texts:
        raise ValueError("No training Doc has `cats`. Set them as for spaCy's textcat.")
    if len(rows.texts) < example_count:
        logger.warning("%d training Docs have no cats.", example_count - len(rows.texts))
    corpus_labels = {*labels for labels in rows.labels}
    if multi_label and all(
        corpus_labels <= {*labels, *unknown}
        for labels, unknown in zip(rows.labels, rows.unknown_labels)
    ):
        raise ValueError(
            "No training Doc has a label with the value 0. With multi_label, a label that is "
            "missing from `cats` is unknown, so every label would apply to every text. Set the "
            "labels that do not apply to 0."
        )


def _select_cats(
    cats: Mapping[str, float | None], selected_labels: Collection[str] | None
) -> dict[str, float]:
    return {
        normalize_name("A label in `cats`", label): value
        for label, value in cats.items()
        if value is not None and (not selected_labels or label in selected_labels)
    }


def _check_exclusive_cats(
    row: int, cats: Mapping[str, float], corpus_labels: set[str], all_labels: set[str]
) -> None:
    positive_count = sum(cats.values())
    if positive_count > 1:
        problem = "several labels apply, but labels are exclusive. Set multi_label to true"
    elif positive_count == 0 and len(all_labels) == 1:
        problem = (
            "a single exclusive label always has probability 1. Set multi_label to true, or add "
            "a second label for the negative examples"
        )
    elif positive_count == 0 and len(cats) < len(corpus_labels):
        problem = (
            "it rules out some labels without saying which applies. Set multi_label to true, or "
            'set every label to 0 if it is a "none" example'
        )
    else:
        return
    raise ValueError(f"Training Doc {row} has the cats {cats!r:.200}: {problem}.")
