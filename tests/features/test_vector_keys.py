"""The default `vectors` family for a table whose keys have no strings."""

import numpy as np
import spacy
from spacy.vectors import Vectors


def test_vectors_whose_keys_have_no_strings_are_used():
    nlp = spacy.blank("en")
    table = np.array([[1, 0, 0], [1, 0, 0], [0, 1, 0]], np.float32)
    keys = ["sofa", "couch", "bread"]
    nlp.vocab.vectors = Vectors(strings=nlp.vocab.strings, data=table, keys=keys)
    assert "sofa" not in nlp.vocab.strings
    nlp.add_pipe("hdspace")
    assert nlp("sofa")._.hypervector @ nlp("couch")._.hypervector > 0.5
