"""Loading a sentence-transformers model and embedding strings. It needs the `sentence` extra."""

import math
import zlib
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ..vsa.algebra import normalize_l2

_BATCH_SIZE = 64
_SPECIAL_TOKEN_RESERVE = 8
# A byte-level tokenizer emits at most one token per UTF-8 byte.
_MAX_TOKENS_PER_CHARACTER = 4
# transformers reports a very large `model_max_length` if the tokenizer has no limit.
_UNLIMITED_LENGTH = 10**9
_FINGERPRINT_SAMPLE_SIZE = 256


class SentenceModel:
    """A sentence-transformers model that embeds texts of any length.

    name (str): The model's Hugging Face name, or a directory.
    RAISES (ImportError): If sentence-transformers is not installed.
    RAISES (OSError): If the model cannot be found or downloaded.
    """

    def __init__(self, name: str) -> None:
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError as error:
            raise ImportError(
                f"The sentence model {name!r} needs sentence-transformers. Install spacy_hdspace "
                'with its "sentence" extra.'
            ) from error
        self.name = name
        self._model = SentenceTransformer(name)

    @cached_property
    def fingerprint(self) -> str:
        """A checksum of the weights that is the same on every load.

        If a checkpoint has no pooler, transformers creates one with random weights and a zero
        bias on each load. The embeddings do not depend on it, so such a pooler is excluded.
        """
        parameters = dict(self._model.named_parameters())
        pooler_names = {name for name in parameters if "pooler" in name.split(".")}
        has_trained_pooler = any(
            _sample_parameter(parameters[name]).any()
            for name in pooler_names
            if name.endswith(".bias")
        )
        return _compute_checksum(
            parameter
            for name, parameter in parameters.items()
            if has_trained_pooler or name not in pooler_names
        )

    def matches_fingerprint(self, fingerprint: str) -> bool:
        """Check the weights against a stored fingerprint.

        fingerprint (str): An earlier value of `fingerprint`, or one from format 1, which covers
            every parameter.
        RETURNS (bool): Whether the weights are the same.
        """
        return fingerprint in (self.fingerprint, _compute_checksum(self._model.parameters()))

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Embed texts. One that exceeds the model's input length is embedded in chunks.

        texts (Sequence[str]): The texts. Surrounding whitespace is ignored.
        RETURNS (np.ndarray): float32 unit vectors of shape (len(texts), dimension). A long text
            gets the mean of its chunks, weighted by their lengths, and a blank text gets zeros.
        """
        chunks_by_text = [self._split_text(text.strip()) for text in texts]
        chunks = [*text_chunks for text_chunks in chunks_by_text]
        # Without any chunk, one placeholder is embedded to obtain the dimension.
        chunk_embeddings = normalize_l2(
            self._model.encode(chunks or ["."], batch_size=_BATCH_SIZE, show_progress_bar=False)
        )
        embeddings = np.zeros((len(texts), chunk_embeddings.shape[1]), np.float32)
        if chunks:
            chunk_lengths = np.array([[len(chunk)] for chunk in chunks], np.float32)
            counts = np.array([len(text_chunks) for text_chunks in chunks_by_text])
            starts = (counts.cumsum() - counts)[counts > 0]
            sums = np.add.reduceat(chunk_embeddings * chunk_lengths, starts)
            embeddings[counts > 0] = normalize_l2(sums)
        return embeddings

    @cached_property
    def _max_chunk_tokens(self) -> float:
        """The number of text tokens that the model reads without truncation. May be infinite."""
        max_length = self._model.max_seq_length
        if max_length is None:
            # The model then truncates at the tokenizer's limit, if it has one.
            tokenizer = getattr(self._model, "tokenizer", None)
            max_length = getattr(tokenizer, "model_max_length", None)
        if max_length is None or max_length >= _UNLIMITED_LENGTH:
            return math.inf
        return max(max_length - _SPECIAL_TOKEN_RESERVE, 2)

    def _split_text(self, text: str) -> list[str]:
        """Split a text into consecutive chunks that the model reads without truncation."""
        if _MAX_TOKENS_PER_CHARACTER * len(text) <= self._max_chunk_tokens:
            return [text] if text else []
        if getattr(self._model.tokenizer, "is_fast", False):
            return self._split_at_offsets(text)
        return self._bisect_text(text)

    def _split_at_offsets(self, text: str) -> list[str]:
        token_offsets = self._model.tokenizer(
            text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
        )["offset_mapping"]
        token_count = len(token_offsets)
        if token_count <= self._max_chunk_tokens:
            return [text]
        # Equal chunks with a margin, because a word that is split may yield more tokens.
        chunk_count = math.ceil(token_count / (self._max_chunk_tokens * 7 // 8))
        chunk_size = math.ceil(token_count / chunk_count)
        starts = [start for start, _ in token_offsets[chunk_size::chunk_size]]
        return [text[start:end] for start, end in pairwise([0, *starts, len(text)])]

    def _bisect_text(self, text: str) -> list[str]:
        """Halve the text until each part fits. A slow tokenizer reports no character offsets."""
        if len(text) < 2 or len(self._model.tokenizer.tokenize(text)) <= self._max_chunk_tokens:
            return [text]
        middle = len(text) // 2
        space_index = text.rfind(" ", middle // 2 + 1, middle + 1)
        split_index = space_index if space_index > 0 else middle
        return self._bisect_text(text[:split_index]) + self._bisect_text(text[split_index:])


def _sample_parameter(parameter: Any) -> np.ndarray:
    return parameter.detach().flatten()[:_FINGERPRINT_SAMPLE_SIZE].float().cpu().numpy()


def _compute_checksum(parameters: Iterable[Any]) -> str:
    checksum = 0
    for parameter in parameters:
        checksum = zlib.crc32(_sample_parameter(parameter).tobytes(), checksum)
    return f"{checksum:08x}"
