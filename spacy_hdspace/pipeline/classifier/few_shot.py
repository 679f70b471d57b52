"""Learning from descriptions and unlabelled texts. Each function returns a new model."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ...prototypes import updates
from ...prototypes.example_ids import make_unique_ids
from ...prototypes.examples import Examples, Origin
from ...prototypes.model import Model
from ...prototypes.training_data import TrainingContext
from ...supervision.label_inference import check_pool_size, infer_labels
from ...text.extraction import is_wordless
from ...vsa.records import FeatureRecords
from ..encoder import Encoder
from ..texts import Text
from .example_builder import ExampleBuilder
from .inputs import TrainingInput, get_string
from .teacher import Teacher, embed_texts, load_teacher

# Called with the name of the stage, and its completed and total number of steps.
type StageCallback = Callable[[str, int, int], object]

# The weight of a description, relative to the median example.
_DESCRIPTION_WEIGHT = 1.0


class Update[Id](NamedTuple):
    """The new model, and an id for each of the input rows."""

    model: Model | None
    ids: list[Id]


def has_content(texts: Sequence[Text], records: FeatureRecords) -> np.ndarray:
    """Return a boolean mask of the texts that have words and features."""
    wordless_mask = np.array([is_wordless(get_string(text)) for text in texts], bool)
    return ~wordless_mask & (np.diff(records.offsets) > 0)


def find_learnable_rows(
    digests: np.ndarray, content_mask: np.ndarray, labelled_digests: np.ndarray
) -> np.ndarray:
    """Return the first row of each distinct text that has content and is not yet labelled."""
    rows = np.sort(np.unique(digests, return_index=True)[1])
    return rows[content_mask[rows] & ~np.isin(digests[rows], labelled_digests)]


def remove_inferred_examples(model: Model, context: TrainingContext) -> Model:
    """Return the model that the real examples and descriptions give alone."""
    examples = model.require_examples()
    if not examples.is_inferred.any():
        return model
    given = examples.take_rows(np.flatnonzero(~examples.is_inferred))
    return updates.retrain_model(model, context, given)


def replace_descriptions(
    model: Model | None,
    labels: Collection[str],
    rows: TrainingInput,
    encoder: Encoder,
    context: TrainingContext,
) -> Update[str]:
    """Replace the descriptions of some labels.

    model (Model | None): The current model, if any.
    labels (Collection[str]): The labels whose earlier descriptions to remove.
    rows (TrainingInput): The new descriptions.
    encoder (Encoder): The encoder.
    context (TrainingContext): The settings, space and word vectors.
    RETURNS (Update[str]): The new model, and the ids of `rows`.
    """
    if model is None:
        ids = _make_ids(rows, "description", ())
        added = _build_descriptions(rows, ids, ExampleBuilder(encoder))
        return Update(updates.add_examples(None, added, context) if ids else None, ids)
    examples = model.require_examples()
    is_replaced = examples.origins == Origin.DESCRIPTION
    is_replaced &= (examples.targets > 0) @ np.array([label in labels for label in model.labels])
    remaining_ids = {examples.ids[row] for row in np.flatnonzero(~is_replaced)}
    ids = _make_ids(rows, "description", remaining_ids)
    added = _build_descriptions(rows, ids, ExampleBuilder(encoder))
    return Update(updates.replace_examples(model, np.flatnonzero(is_replaced), added, context), ids)


def replace_inferred_examples(
    model: Model,
    rows: TrainingInput,
    encoder: Encoder,
    context: TrainingContext,
    *,
    teacher: Teacher | None,
    example_texts: Mapping[str, str],
    progress: StageCallback | None,
) -> Update[str | None]:
    """Infer labels for texts, and learn them in place of the earlier inferred examples.

    model (Model): The current model.
    rows (TrainingInput): The unlabelled texts.
    encoder (Encoder): The encoder.
    context (TrainingContext): The settings, space and word vectors.
    teacher (Teacher | None): The teacher, if any.
    example_texts (Mapping[str, str]): The available texts of the model's examples, by id.
    progress (StageCallback | None): Receives the progress of each stage.
    RETURNS (Update[str | None]): The new model, and each text's id if it was learned.
    RAISES (ValueError): If there are too many texts, or the teacher's output is invalid.
    """
    report = progress or (lambda stage, completed, total: None)
    examples = model.require_examples()
    check_pool_size(len(rows.texts), len(model.labels))
    embed = None if teacher is None else load_teacher(teacher)
    given = examples.take_rows(np.flatnonzero(~examples.is_inferred))
    pool = _read_pool(rows, given, encoder, partial(report, "reading"))
    digests = pool.digests.tolist()
    strings = list(map(get_string, rows.texts))

    new_rows = find_learnable_rows(pool.digests, has_content(strings, pool.records), given.digests)
    inferred = pool.take_rows(new_rows)
    if len(inferred):
        embeddings = None
        if embed is not None:
            text_by_digest = dict(zip(digests, strings))
            texts = [
                example_texts.get(id_, text_by_digest.get(digest))
                for id_, digest in zip(given.ids, given.digests.tolist())
            ]
            texts += [strings[row] for row in new_rows.tolist()]
            embeddings = embed_texts(embed, texts, partial(report, "embedding"))
        data = context.build_training_data(given)
        inferred = infer_labels(data, inferred, embeddings, partial(report, "inferring"))

    report("training", 0, 1)
    updated = updates.replace_examples(
        model, np.flatnonzero(examples.is_inferred), inferred, context
    )
    report("training", 1, 1)
    id_by_digest = dict(zip(inferred.digests.tolist(), inferred.ids))
    return Update(updated, list(map(id_by_digest.get, digests)))


def _make_ids(rows: TrainingInput, origin: str, existing_ids: Collection[str]) -> list[str]:
    """Return content ids that differ from those of real examples with the same content."""
    marked = replace(rows, labels=[[*labels, "", origin] for labels in rows.labels])
    return make_unique_ids(marked.compute_content_ids(), existing_ids)


def _build_descriptions(rows: TrainingInput, ids: list[str], builder: ExampleBuilder) -> Examples:
    return replace(
        builder.build_examples(rows, ids, has_earlier_examples=True),
        weights=np.full(len(ids), _DESCRIPTION_WEIGHT, np.float32),
        origins=np.full(len(ids), Origin.DESCRIPTION, np.uint8),
    )


def _read_pool(
    rows: TrainingInput,
    given: Examples,
    encoder: Encoder,
    report_progress: Callable[[int, int], object],
) -> Examples:
    read_count = 0

    def count_texts(text_count: int) -> None:
        nonlocal read_count
        read_count += text_count
        report_progress(read_count, len(rows.texts))

    ids = _make_ids(rows, "inferred", given.id_to_row)
    return ExampleBuilder(encoder, count_texts).build_examples(rows, ids)
