import numpy as np
import pytest
import spacy
from spacy.vectors import Vectors

from spacy_hdspace.features.doc_data.word_vector_cache import check_word_vectors
from tests.helpers import build_trained_pipeline


@pytest.fixture
def nlp():
    nlp = spacy.blank("en")
    table = np.random.default_rng(0).normal(size=(3, 8)).astype("f")
    nlp.vocab.vectors = Vectors(strings=nlp.vocab.strings, data=table, keys=["cat", "dog", "hen"])
    nlp.add_pipe("hdspace", config={"width": 256})
    return nlp


def test_appended_rows_change_no_existing_vector(nlp, tmp_path):
    expected = nlp("cat and dog")._.hypervector
    nlp.vocab.set_vector("fox", np.ones(8, "f"))
    nlp.to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    np.testing.assert_array_equal(nlp("cat and dog")._.hypervector, expected)
    np.testing.assert_array_equal(loaded("cat and dog")._.hypervector, expected)
    np.testing.assert_array_equal(loaded("fox")._.hypervector, nlp("fox")._.hypervector)


def test_check_word_vectors_detects_row_modified_in_place(nlp):
    space = nlp.get_pipe("hdspace").space
    check_word_vectors(space, nlp.vocab)
    nlp.vocab.set_vector("cat", np.ones(8, "f"))
    with pytest.raises(ValueError, match="vocab.set_vector"):
        check_word_vectors(space, nlp.vocab)


def test_vector_in_a_preallocated_row_leaves_the_pipeline_loadable(tmp_path):
    nlp = spacy.blank("en")
    nlp.vocab.set_vector("card", np.array([1, 0], np.float32))
    nlp.vocab.set_vector("balance", np.array([0, 1], np.float32))
    nlp, _ = build_trained_pipeline(nlp)
    expected = nlp("my plastic card").cats
    nlp.vocab.set_vector("plastic", np.array([1, 0], np.float32))
    assert not nlp.vocab.vectors.is_full
    nlp.to_disk(tmp_path)
    assert spacy.load(tmp_path)("my plastic card").cats == pytest.approx(expected)
