"""The priority of labelling each of a list of texts."""

from collections.abc import Sequence
from itertools import batched

import numpy as np

from ...features.doc_data.word_vector_cache import get_word_vectors
from ...prototypes.model import Model
from ...supervision import selection
from ...supervision.terms import build_term_matrix
from ...vsa.encoding import sum_feature_vectors
from ...vsa.records import FeatureRecords
from ..encoder import Encoder
from ..texts import Text
from .example_builder import ExampleBuilder
from .few_shot import find_learnable_rows, has_content


def compute_priorities(model: Model | None, encoder: Encoder, texts: Sequence[Text]) -> np.ndarray:
    """Rank texts for labelling.

    model (Model | None): The model. Without one, all texts are equally uncertain.
    encoder (Encoder): The encoder, in the model's space.
    texts (Sequence[Text]): Validated texts.
    RETURNS (np.ndarray): See `selection.convert_to_priorities`.
    """
    if not texts:
        return np.zeros(0, np.float32)
    builder = ExampleBuilder(encoder)
    parts = []
    for batch in batched(texts, selection.MAX_CANDIDATE_COUNT, strict=False):
        records = builder.build_records(batch)
        uncertainty = _compute_uncertainty(model, encoder, records)
        parts.append((records.compute_digests(), has_content(batch, records), uncertainty))
    digests, content_mask, all_uncertainty = map(np.concatenate, zip(*parts))
    examples = model.examples if model else None
    labelled_digests = examples.digests[examples.is_real] if examples else digests[:0]
    uncertainty = np.zeros(len(texts))
    rows = find_learnable_rows(digests, content_mask, labelled_digests)
    uncertainty[rows] = all_uncertainty[rows]

    candidates = selection.sample_rows(uncertainty, selection.MAX_CANDIDATE_COUNT)
    if not len(candidates):
        return np.zeros(len(texts), np.float32)
    # Only one batch of records is in memory at a time, so a long list is read a second time.
    if len(parts) == 1:
        records = records.take_rows(candidates)
    else:
        records = builder.build_records([texts[row] for row in candidates.tolist()])
    if examples:
        example_rows = selection.sample_rows(examples.is_real, selection.MAX_EXAMPLE_COUNT)
        records = FeatureRecords.concatenate([records, examples.records.take_rows(example_rows)])
    terms = build_term_matrix(encoder.space, records)
    selected = selection.select_covering_rows(terms, uncertainty[candidates])
    return selection.convert_to_priorities(candidates[selected], uncertainty)


def _compute_uncertainty(
    model: Model | None, encoder: Encoder, records: FeatureRecords
) -> np.ndarray:
    if model is None:
        return np.ones(len(records))
    word_vectors = get_word_vectors(model.space, encoder.nlp.vocab)
    vectors = sum_feature_vectors(model.space, records, word_vectors).vectors
    probabilities = model.calibration.compute_probabilities(
        model.prototypes.score_vectors(vectors).scores
    )
    return selection.compute_uncertainty(probabilities, multi_label=model.settings.multi_label)
