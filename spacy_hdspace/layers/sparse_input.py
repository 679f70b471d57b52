"""The sparse input matrix of a projection layer, built from the records of a batch of Docs."""

from typing import NamedTuple

from scipy.sparse import csr_array
from spacy.tokens import Doc

from ..features.doc_data.encoding import collect_records, split_features_by_token
from ..features.doc_data.records import get_doc_record
from ..features.doc_data.word_vector_cache import get_word_vectors
from ..vsa.encoding import encode_records, sum_feature_vectors
from ..vsa.records import FeatureRecords
from ..vsa.space import Space


class InputMatrix(NamedTuple):
    """Unit hypervectors, one per row, and the serialized space that they were encoded in."""

    matrix: csr_array
    space_json: str


def build_input_matrix(
    docs: list[Doc],
    *,
    encoder_name: str | None,
    space_json: str,
    column_count: int,
    per_token: bool,
    is_train: bool,
) -> InputMatrix:
    """Encode Docs or their tokens, and reduce each coordinate modulo `column_count`.

    docs (list[Doc]): At least one encoded Doc.
    encoder_name (str | None): The encoder's name, or None for the first encoder that ran.
    space_json (str): The expected space, or "" to accept that of the first Doc.
    column_count (int): The width of the matrix.
    per_token (bool): Whether to return one row per token instead of one per Doc.
    is_train (bool): Whether an error message should explain how to encode Docs in training.
    RETURNS (InputMatrix): The matrix and its space.
    RAISES (ValueError): If a record is missing, stale or in another space, or if `per_token` is
        set and the space is dense.
    """
    try:
        space, records = collect_records(
            docs,
            encoder_name=encoder_name,
            expected_space=Space.from_json(space_json) if space_json else None,
            space_source="this layer is trained with",
        )
    except ValueError as error:
        if not is_train:
            raise
        raise ValueError(
            f"{error} In training, spaCy runs the encoder and the components that it depends on "
            "only if they are listed in training.annotating_components, or in the annotates "
            "argument of nlp.update."
        ) from None
    word_vectors = get_word_vectors(space, docs[0].vocab)
    if per_token:
        _check_sparse_space(space)
        token_records = FeatureRecords.concatenate(
            [
                split_features_by_token(get_doc_record(doc, encoder_name), len(doc), doc.vocab)
                for doc in docs
            ]
        )
        vectors = sum_feature_vectors(space, token_records, word_vectors).vectors
    else:
        vectors = encode_records(space, records, word_vectors)
    # This can duplicate a column index within a row. SciPy's products sum such entries.
    vectors.items["coordinate"] %= column_count
    return InputMatrix(vectors.to_csr(column_count), space.json)


def _check_sparse_space(space: Space) -> None:
    if space.has_products or space.nonzeros == space.width:
        raise ValueError(
            "The encoder has dense seeds or a LetterProducts family, so each token would have "
            f"{space.width} non-zero coordinates. Embed tokens from an encoder with sparse seeds, "
            "and use the Characters family for character n-grams."
        )
