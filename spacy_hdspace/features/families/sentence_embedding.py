"""The embedding from a sentence model as a family. It needs the `sentence` extra."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, override

import numpy as np
from spacy.vocab import Vocab

from ...vsa.hashing import hash_role
from ...vsa.space import EncodingKind
from ..base import ExtractedFeatures, Family
from ..extraction.token_batch import TokenBatch
from ..sentence_model import SentenceModel


@dataclass
class SentenceEmbedding(Family):
    """The embedding of the whole text, as document-level features.

    model (str): A sentence-transformers model: its Hugging Face name, or a directory.
    fingerprint (str): A checksum of the model's weights. It is set when the model is first
        loaded, and verified on every later load.
    """

    kind: ClassVar[EncodingKind] = EncodingKind.AXIS
    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    fingerprint: str = ""

    def __post_init__(self) -> None:
        self._loaded_model: SentenceModel | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_loaded_model": None}

    @property
    @override
    def reads(self) -> Sequence[str]:
        return ("SPACY",)

    @override
    def prepare(self, vocab: Vocab) -> None:
        self.load_model()

    def load_model(self) -> SentenceModel:
        """Load the model, or return it if it is already loaded.

        RETURNS (SentenceModel): The model.
        RAISES (ImportError): If sentence-transformers is not installed.
        RAISES (ValueError): If the model's weights do not match `fingerprint`.
        """
        if self._loaded_model is None:
            model = SentenceModel(self.model)
            if self.fingerprint and not model.matches_fingerprint(self.fingerprint):
                raise ValueError(
                    f"The weights of {self.model!r} have fingerprint {model.fingerprint}, but the "
                    f"encoder was set up with {self.fingerprint}. Restore that model, or set up a "
                    "new encoder and call `reencode`."
                )
            self.fingerprint = self.fingerprint or model.fingerprint
            self._loaded_model = model
        return self._loaded_model

    def extract_features(self, batch: TokenBatch) -> ExtractedFeatures | None:
        texts = [doc.text.strip() for doc in batch.docs]
        if not any(texts):
            return None
        embeddings = self.load_model().embed_texts([text for text in texts if text])
        text_count, dimension = embeddings.shape
        return ExtractedFeatures.from_arrays(
            offsets=np.cumsum([0, *(dimension if text else 0 for text in texts)]),
            role_ids=hash_role("sentence_meaning"),
            symbols=np.tile(np.arange(dimension, dtype=np.uint64), text_count),
            weights=embeddings.ravel(),
            token_ranges=np.full((embeddings.size, 2), -1, np.int32),
            get_name=lambda index: ("sentence_meaning", "embedding"),
        )
