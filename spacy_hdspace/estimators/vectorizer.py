"""The `hdspace` encoder as a scikit-learn transformer."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self, cast

import numpy as np
from scipy.sparse import csr_array, csr_matrix
from sklearn import get_config
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from spacy.language import Language

from ..analysis.projection import MAX_EXPORT_WIDTH, project_batches
from ..features.doc_data.word_vector_cache import get_word_vectors
from ..pipeline.encoder import Encoder
from ..pipeline.texts import Text
from ..validation import check_int
from ..vsa.encoding import encode_records
from ..vsa.ragged import ENTRY_DTYPE, SparseVectors
from .base import DEFAULT_PIPELINE, ENCODER_NAME, TextEstimator, list_texts


class HDSpaceVectorizer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, TextEstimator):
    """A scikit-learn transformer from texts to unit hypervectors. It learns nothing from them.

    nlp (str | Path | Language): A name or path for `spacy.load`, or a pipeline, which is copied.
    encoder_config (Mapping | None): The settings of the `hdspace` component.
    dense_width (int | None): The width of a dense random projection, in [16, 65536]. With None,
        the result is sparse and exact.
    """

    def __init__(
        self,
        nlp: str | Path | Language = DEFAULT_PIPELINE,
        *,
        encoder_config: Mapping[str, object] | None = None,
        dense_width: int | None = None,
    ) -> None:
        self.nlp = nlp
        self.encoder_config = encoder_config
        self.dense_width = dense_width

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    def fit(self, X: Iterable[Text], y: object = None) -> Self:
        """Create the pipeline `nlp_`.

        X (Iterable[Text]): Unused, and not consumed.
        y (object): Unused.
        RETURNS (Self): The estimator.
        RAISES (ValueError): If a parameter is invalid.
        """
        if self.dense_width is not None:
            check_int("dense_width", self.dense_width, 16, MAX_EXPORT_WIDTH)
        nlp = self._build_pipeline()
        space = cast(Encoder, nlp.get_pipe(ENCODER_NAME)).space
        self._is_dense = self.dense_width is not None
        self._n_features_out = int(self.dense_width or space.width)
        self.nlp_ = nlp
        return self

    def transform(self, X: Iterable[Text]) -> np.ndarray | csr_array | csr_matrix:
        """Encode texts.

        X (Iterable[Text]): Strings, Docs or spans, also as a Series or a single column.
        RETURNS (np.ndarray | csr_array | csr_matrix): One float32 row per text, of norm 1, or 0
            without features. The sparse type follows scikit-learn's `sparse_interface` setting.
        RAISES (NotFittedError): If the estimator is not fitted.
        RAISES (TypeError): If `X` is not a sequence of texts.
        RAISES (ValueError): If a text is too long, or a dense result would exceed 4 GiB.
        """
        check_is_fitted(self)
        encoder = cast(Encoder, self.nlp_.get_pipe(ENCODER_NAME))
        space = encoder.space
        word_vectors = get_word_vectors(space, self.nlp_.vocab)
        batches = (
            encode_records(space, batch.records, word_vectors)
            for batch in encoder.read_records(list_texts(X))
        )
        if self._is_dense:
            return project_batches(((space, batch) for batch in batches), self._n_features_out)
        no_rows = SparseVectors.from_singleton_rows(np.zeros(0, ENTRY_DTYPE))
        matrix = SparseVectors.concatenate([no_rows, *batches]).to_csr(space.width)
        # The sparse kernels of SVC require sorted indices.
        matrix.sort_indices()
        return matrix if get_config()["sparse_interface"] == "sparray" else csr_matrix(matrix)
