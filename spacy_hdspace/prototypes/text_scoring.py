"""From strings to scores and labels in one kernel call, without feature records in between."""

from collections.abc import Sequence

import numpy as np

from ..text.character_table import register_characters
from ..text.extraction import allocate_text_buffers
from ..text.ngram_kernel import allocate_ngram_output
from ..text.preparation import encode_texts
from ..text.segmentation_kernel import NEEDS_CHARACTERS, NEEDS_MEMORY
from ..text.specs import CompiledSpecs
from ..vsa.kernel_arguments import allocate_encoding_buffers, get_encoding_parameters
from ..vsa.packed_arguments import PackedArgument, pack_argument
from ..vsa.ragged import ENTRY_DTYPE
from ..vsa.records import FEATURE_DTYPE, WordVectors
from ..vsa.space import Space
from .cached_families import allocate_sum_buffers
from .model import Model
from .prediction import Decision, ScoredRows, decide_labels, get_rejection_rule
from .text_kernel import ScoringBuffers, Workspace, score_texts
from .word_cache import NONZEROS, ROWS_PER_WORD, WordCache, allocate_word_cache, group_specs
from .word_vector_block import build_word_vector_block

# A workspace starts with room for a text of this many characters, and grows on demand.
_INITIAL_TEXT_LENGTH = 2**12
_GROWTH_FACTOR = 4
# A workspace that had to grow beyond these sizes is freed after its call. A full cache is emptied.
_MAX_TEXT_LENGTH = 2**18
_MAX_WORD_COUNT = 2**16
_MAX_CACHED_SCORES = 2**24
_FEATURES_PER_CHARACTER = 8
_NO_RESULTS = np.zeros((0, 0), np.float32)


def can_score_texts(space: Space) -> bool:
    """Return whether a `TextScorer` supports the seeds of `space`."""
    return space.nonzeros == NONZEROS


class TextScorer:
    """Scores strings with one model. Safe with threads, and releases the GIL.

    model (Model): The model.
    specs (CompiledSpecs): The text families of the model's space.
    word_vectors (WordVectors): The word vectors of that space.
    rejection_rate (float): The target false rejection rate; 0 disables rejection.
    content_role_ids (Sequence[int]): See `score_records`.
    """

    def __init__(
        self,
        model: Model,
        specs: CompiledSpecs,
        word_vectors: WordVectors,
        rejection_rate: float,
        content_role_ids: Sequence[int],
    ) -> None:
        self._model = model
        self._specs = specs
        self._parameters = get_encoding_parameters(model.space, word_vectors)
        self._rejection_rate = rejection_rate
        ngram_specs = specs.tables.specs
        content_families = ngram_specs["family"][np.isin(ngram_specs["role"], content_role_ids)]
        self._is_content = np.isin(np.arange(len(model.space.weights)), content_families)
        self._needs_probabilities = model.settings.multi_label or bool(model.manual_thresholds)
        row_size = model.prototypes.weights.shape[1]
        self._max_word_count = _MAX_WORD_COUNT
        while ROWS_PER_WORD * self._max_word_count * row_size > _MAX_CACHED_SCORES:
            self._max_word_count //= 2
        self._groups = group_specs(ngram_specs)
        self._block = build_word_vector_block(
            model.space, model.prototypes.table, self._groups.uncached, len(word_vectors.centre)
        )
        self._idle_workspaces: list[PackedArgument[Workspace]] = []

    def score_texts(self, texts: Sequence[str]) -> ScoredRows:
        """Return what `score_records` returns for the texts' records."""
        results = np.empty((len(texts), len(self._model.prototypes.intercepts) + 2), np.float32)
        self._run_kernel(texts, results)
        return ScoredRows(
            scores=results[:, :-2].copy(),
            coverage=results[:, -2].copy(),
            flags=results[:, -1].astype(np.uint8),
        )

    def predict_labels(self, texts: Sequence[str]) -> list[Decision]:
        """Return the labels that `decide_labels` selects for the texts."""
        if self._needs_probabilities:
            return decide_labels(self._model, self.score_texts(texts), self._rejection_rate).labels
        return self._model.label_lookup.take(self._run_kernel(texts, _NO_RESULTS)).tolist()

    def _run_kernel(self, texts: Sequence[str], results: np.ndarray) -> np.ndarray:
        """Fill `results` unless it is empty, and return each text's label index or -1."""
        data = encode_texts(texts)
        best_labels = np.empty(len(texts), np.int64)
        try:
            workspace = self._idle_workspaces.pop()
        except IndexError:
            cache = self._allocate_cache(self._max_word_count)
            workspace = self._allocate_workspace(_INITIAL_TEXT_LENGTH, cache)
        status, row, next_byte = score_texts(workspace.buffer, data, 0, 0, best_labels, results)
        is_oversized = False
        emptied_row = -1
        while status:
            text_length = len(workspace.value.text_buffers.characters)
            cache = workspace.value.cache
            if status == NEEDS_CHARACTERS:
                register_characters(data)
            elif status == NEEDS_MEMORY:
                is_oversized |= text_length >= _MAX_TEXT_LENGTH
                workspace = self._allocate_workspace(_GROWTH_FACTOR * text_length, cache)
            else:
                # Only a text that does not fit in an empty cache makes it grow.
                is_oversized |= row == emptied_row
                word_count = len(cache.words) * (_GROWTH_FACTOR if row == emptied_row else 1)
                workspace = self._allocate_workspace(text_length, self._allocate_cache(word_count))
                emptied_row = row
            status, row, next_byte = score_texts(
                workspace.buffer, data, next_byte, row, best_labels, results
            )
        if not is_oversized:
            self._idle_workspaces.append(workspace)
        return best_labels

    def _allocate_cache(self, word_count: int) -> WordCache:
        row_size = self._model.prototypes.weights.shape[1]
        return allocate_word_cache(word_count, self._groups, row_size)

    def _allocate_workspace(self, text_length: int, cache: WordCache) -> PackedArgument[Workspace]:
        capacity = _FEATURES_PER_CHARACTER * text_length
        table = self._model.prototypes.table
        workspace = Workspace(
            text_tables=self._specs.tables,
            first_code=len(self._specs.lookup_codes),
            groups=self._groups,
            parameters=self._parameters,
            is_content=self._is_content,
            weight_table=table,
            block=self._block,
            rejection_rule=get_rejection_rule(self._model, self._rejection_rate),
            cache=cache,
            text_buffers=allocate_text_buffers(self._specs, text_length, text_length),
            ngrams=allocate_ngram_output(capacity, with_locations=False),
            encoding_buffers=allocate_encoding_buffers(self._parameters, capacity),
            sum_buffers=allocate_sum_buffers(self._groups, capacity, self._model.space.width),
            buffers=ScoringBuffers(
                text_words=np.empty(text_length, np.uint32),
                weighted=np.empty(capacity, FEATURE_DTYPE),
                entries=np.empty(capacity, ENTRY_DTYPE),
                scores=np.empty((3, table.weights.shape[1]), np.float32),
                block_terms=np.empty(len(self._block.signs), ENTRY_DTYPE),
            ),
        )
        return pack_argument(workspace)
