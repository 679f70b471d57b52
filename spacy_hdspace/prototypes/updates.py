"""Changes to a model. Each function returns a new model and leaves its argument unchanged."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from ..validation import check_number
from .class_balance import compute_typicality_offsets
from .example_ids import resolve_id_conflicts
from .example_weights import compute_relative_weights
from .examples import Examples
from .model import Model
from .size_schedule import get_size_step
from .training import train_model
from .training_data import ExampleDelta, TrainingContext, TrainingData

# Below this many stored features, training from scratch is as fast as an incremental update.
_MIN_FEATURES_FOR_UPDATE = 20_000
# IDF and calibration are refitted when this fraction of the examples has changed.
_RETRAIN_FRACTION = 0.1
# A smaller relative change of the example weights does not require solving every label again.
_WEIGHT_TOLERANCE = 0.002


def add_examples(model: Model | None, added: Examples, context: TrainingContext) -> Model:
    """Add examples. An id that the model already has replaces its example.

    model (Model | None): The current model, or None to train from scratch.
    added (Examples): The new examples. Of rows with the same id, the last is used.
    context (TrainingContext): The settings, space and word vectors.
    RETURNS (Model): The updated model.
    RAISES (ValueError): If no example would have a label, or the model is predict-only.
    """
    if len(added.id_to_row) < len(added):
        added = added.take_rows(np.sort(list(added.id_to_row.values())))
    if model is None:
        return _apply_change(None, added.drop_empty_labels(), np.arange(0), context)
    previous = model.require_examples()
    replaced_rows = [previous.id_to_row[id_] for id_ in added.ids if id_ in previous.id_to_row]
    retained_rows = np.delete(np.arange(len(previous)), replaced_rows)
    examples = previous.take_rows(retained_rows).append_examples(added)
    return _apply_change(model, examples, retained_rows, context)


def replace_examples(
    model: Model, removed_rows: np.ndarray, added: Examples, context: TrainingContext
) -> Model | None:
    """Remove some examples and add others, training only once.

    model (Model): The current model.
    removed_rows (np.ndarray): The rows to remove.
    added (Examples): The new examples, if any. Their ids differ from those that remain.
    context (TrainingContext): The settings, space and word vectors.
    RETURNS (Model | None): The updated model, or None if no example remains.
    RAISES (ValueError): If only "none" examples would remain.
    """
    previous = model.require_examples()
    if not len(added):
        return _remove_rows(model, previous, removed_rows, context)
    retained_rows = np.delete(np.arange(len(previous)), removed_rows)
    examples = previous.take_rows(retained_rows).append_examples(added)
    return _apply_change(model, examples, retained_rows, context)


def remove_examples(model: Model, ids: Sequence[str], context: TrainingContext) -> Model | None:
    """Remove examples.

    model (Model): The current model.
    ids (Sequence[str]): The ids of the examples to remove.
    context (TrainingContext): The settings, space and word vectors.
    RETURNS (Model | None): The updated model, or None if no example remains.
    RAISES (KeyError): If an id is unknown.
    RAISES (ValueError): If only "none" examples would remain.
    """
    examples = model.require_examples()
    return _remove_rows(model, examples, examples.find_rows(ids), context)


def remove_label(model: Model, label: str, context: TrainingContext) -> Model | None:
    """Remove a label, and the examples that have no other label.

    model (Model): The current model.
    label (str): One of `model.labels`.
    context (TrainingContext): The settings, space and word vectors.
    RETURNS (Model | None): The updated model, or None if no example remains.
    RAISES (ValueError): If only "none" examples would remain.
    """
    examples = model.require_examples()
    rows = examples.get_label_rows(examples.labels.index(label))
    single_label_rows = rows[(examples.targets[rows] > 0).count_nonzero(axis=1) == 1]
    return _remove_rows(model, examples.map_labels({label: None}), single_label_rows, context)


def relabel_examples(model: Model, mapping: Mapping[str, str], context: TrainingContext) -> Model:
    """Rename labels. Labels that are mapped to the same name are merged.

    model (Model): The current model.
    mapping (Mapping[str, str]): The new name of each label to rename.
    context (TrainingContext): The settings, space and word vectors.
    RETURNS (Model): The updated model.
    """
    examples = model.require_examples().map_labels(mapping)
    return _apply_change(model, examples, np.arange(len(examples)), context, mapping)


def merge_models(
    model: Model | None, others: Iterable[Model], context: TrainingContext
) -> Model | None:
    """Add the examples of models that were trained on other shards.

    model (Model | None): The current model, if any.
    others (Iterable[Model]): The models whose examples to add.
    context (TrainingContext): The settings and space that every model must have.
    RETURNS (Model | None): The merged model, or None if there are no examples.
    RAISES (ValueError): If settings differ, or two models share a user-supplied id.
    """
    examples = model.require_examples() if model else None
    retained_rows = np.arange(len(examples or ()))
    for other in others:
        differences = (
            context.space.describe_differences(other.space)
            if other.space != context.space
            else context.settings.describe_differences(other.settings)
        )
        if differences:
            raise ValueError(
                f"Cannot merge a classifier with other settings ({differences}). Build every "
                "shard from the same config."
            )
        added = other.require_examples()
        if examples is None:
            examples = added
        else:
            ids = resolve_id_conflicts(added.ids, examples.ids)
            examples = examples.append_examples(replace(added, ids=ids))
    return None if examples is None else _apply_change(model, examples, retained_rows, context)


def retrain_model(
    model: Model, context: TrainingContext, examples: Examples | None = None
) -> Model:
    """Train from scratch, refitting IDF and calibration. Manual thresholds are retained.

    model (Model): The current model.
    context (TrainingContext): The settings, space and word vectors.
    examples (Examples | None): The model's examples encoded in `context.space`, if that changed.
    RETURNS (Model): The retrained model.
    """
    data = context.build_training_data(examples or model.require_examples())
    return replace(train_model(data), manual_thresholds=model.manual_thresholds)


def set_thresholds(model: Model, thresholds: Mapping[str, float]) -> Model:
    """Replace the manual thresholds. Labels that are omitted use their fitted threshold.

    model (Model): The current model.
    thresholds (Mapping[str, float]): The minimum probability by label.
    RETURNS (Model): The model with these thresholds, which later training retains.
    RAISES (KeyError): If a label is unknown.
    RAISES (ValueError): If a threshold is not in [0, 1].
    """
    if not isinstance(thresholds, Mapping):
        raise TypeError(f"thresholds must map labels to probabilities, got {thresholds!r:.60}.")
    for label, threshold in thresholds.items():
        if label not in model.labels:
            raise KeyError(f"There is no label {label!r}. The labels are {model.labels!r:.300}.")
        check_number(f"thresholds[{label!r}]", threshold, 0, 1)
    manual = frozendict({label: float(threshold) for label, threshold in thresholds.items()})
    return replace(model, manual_thresholds=manual)


def _remove_rows(
    model: Model, examples: Examples, removed_rows: np.ndarray, context: TrainingContext
) -> Model | None:
    retained_rows = np.delete(np.arange(len(examples)), removed_rows)
    if examples.is_inferred[retained_rows].all():
        return None
    remaining = examples.take_rows(retained_rows).drop_empty_labels()
    return _apply_change(model, remaining, retained_rows, context)


def _apply_change(
    model: Model | None,
    examples: Examples,
    retained_rows: np.ndarray,
    context: TrainingContext,
    renamed: Mapping[str, str] = frozendict(),
) -> Model:
    """Return the model for `examples`: the rows of `model` in `retained_rows`, then new rows."""
    if examples.is_inferred.any():
        examples, valid_rows = _drop_invalid_inferences(examples)
        retained_rows = retained_rows[valid_rows[valid_rows < len(retained_rows)]]
    if not examples.labels:
        raise ValueError(
            'That would leave only "none" examples. Learn labelled examples first, or forget '
            'the "none" examples too.'
        )
    data = context.build_training_data(examples)
    if model is None:
        return train_model(data)
    updated = _update_model(model, data, retained_rows, renamed)
    # A label that others are merged into retains its own threshold.
    thresholds = {renamed.get(x, x): value for x, value in model.manual_thresholds.items()}
    thresholds |= model.manual_thresholds
    return set_thresholds(updated, {x: thresholds[x] for x in updated.labels if x in thresholds})


def _drop_invalid_inferences(examples: Examples) -> tuple[Examples, np.ndarray]:
    """Return the examples that remain, and their rows.

    A text that has a given label needs no inferred one, and inferred examples alone do not keep a
    label in the model.
    """
    is_inferred = examples.is_inferred
    given_counts = (examples.targets[~is_inferred] > 0).count_nonzero(axis=0)
    examples = examples.map_labels(dict.fromkeys(compress(examples.labels, given_counts == 0)))
    is_valid = ~np.isin(examples.digests, examples.digests[~is_inferred]) & examples.is_labelled
    # Merged shards may have inferred the same text.
    first_rows = np.unique(examples.digests, return_index=True)[1]
    is_valid &= np.isin(np.arange(len(examples)), first_rows)
    rows = np.flatnonzero(is_valid | ~is_inferred)
    return examples.take_rows(rows), rows


def _update_model(
    model: Model, data: TrainingData, retained_rows: np.ndarray, renamed: Mapping[str, str]
) -> Model:
    """Update the affected labels, or retrain if enough examples have changed."""
    previous = model.require_examples()
    examples = data.examples
    removed_rows = np.delete(np.arange(len(previous)), retained_rows)
    previous_columns = defaultdict(list)
    for column, label in enumerate(previous.labels):
        previous_columns[renamed.get(label, label)].append(column)
    merged_columns = [*columns[1:] for columns in previous_columns.values()]
    changed_count = (
        model.changed_example_count
        + len(removed_rows)
        + len(examples)
        - len(retained_rows)
        + sum(len(previous.get_label_rows(column)) for column in merged_columns)
    )
    if (
        changed_count >= _RETRAIN_FRACTION * len(examples)
        or len(examples.records.items) < _MIN_FEATURES_FOR_UPDATE
        or get_size_step(len(previous)) != get_size_step(len(examples))
        or replace(data, examples=previous).objective != data.objective
        or model.settings.class_balance != data.settings.class_balance
    ):
        return train_model(data)

    sources = [previous_columns[label] for label in examples.labels]
    source_columns = [columns[0] if len(columns) == 1 else -1 for columns in sources]
    calibration = model.calibration.select_columns(np.array(source_columns))
    reduced_columns = previous.targets[removed_rows].nonzero()[1].tolist()
    none_column = len(previous.labels)
    if data.targets.shape[1] > len(examples.labels):
        source_columns.append(none_column if len(model.prototypes.intercepts) > none_column else -1)
    if not previous.is_labelled[removed_rows].all():
        reduced_columns.append(none_column)
    delta = ExampleDelta(
        retained_rows=retained_rows,
        source_columns=np.array(source_columns),
        reduced_columns=np.unique(reduced_columns),
        is_reweighted=not np.allclose(
            compute_relative_weights(previous)[retained_rows],
            compute_relative_weights(examples)[: len(retained_rows)],
            rtol=_WEIGHT_TOLERANCE,
            atol=0,
        ),
    )
    return replace(
        model,
        labels=examples.labels,
        estimator=model.estimator.apply_delta(data, delta),
        calibration=calibration,
        typicality_offsets=compute_typicality_offsets(data),
        examples=examples,
        changed_example_count=changed_count,
        has_removed_examples=model.has_removed_examples or len(removed_rows) > 0,
    )
