import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csc_array

from spacy_hdspace.analysis.search import Index, duplicates
from spacy_hdspace.vsa.algebra import normalize_l2
from tests.helpers import TEXTS


@given(st.integers(0, 1000), st.floats(0.01, 1), st.sampled_from([0.1, 0.4, 1]))
def test_prefix_filter_finds_same_pairs_as_dense_product(seed, threshold, density):
    rng = np.random.default_rng(seed)
    templates = rng.normal(size=(6, 20)) * (rng.random((6, 20)) < density)
    noise = rng.normal(size=(60, 20)) * (rng.random((60, 20)) < 0.08)
    rows = normalize_l2(templates[rng.integers(6, size=60)] + noise)
    cosines = np.triu(rows.astype(float) @ rows.T, 1)
    pairs = duplicates.find_similar_pairs(csc_array(rows), threshold)
    actual = set(zip(pairs.first_rows.tolist(), pairs.second_rows.tolist()))
    assert len(actual) == len(pairs.cosines)
    assert set(zip(*np.nonzero(cosines >= threshold - 5e-7))) <= actual
    assert actual <= set(zip(*np.nonzero(cosines >= threshold - 2e-6)))
    assert pairs.cosines == pytest.approx(cosines[pairs.first_rows, pairs.second_rows], abs=1e-5)


@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize("threshold", [0.3, 0.7, 0.9])
def test_duplicates_are_search_hits_above_threshold(blank_nlp, weighted, threshold):
    rng = random.Random(0)
    texts = [rng.choice(TEXTS) + rng.choice(["", "?", " please", " now"]) for _ in range(60)]
    index = Index(blank_nlp, weighted=weighted)
    index.add(texts[:50], range(50))
    index.add(texts[50:], range(50, 60))
    index.remove([3, 55])
    expected = {
        (first_id, hit.id): hit.cosine
        for first_id, hits in enumerate(index.search_batch(texts, k=60))
        for hit in hits
        if first_id in index and first_id < hit.id and hit.cosine >= threshold
    }
    pairs = index.find_duplicates(threshold)
    assert expected
    assert {pair[:2]: pair.cosine for pair in pairs} == pytest.approx(expected, abs=1e-5)
    assert pairs == sorted(pairs, key=lambda pair: (-pair.cosine, pair.first_id, pair.second_id))


def test_threshold_1_finds_identical_texts_but_not_empty_ones(blank_nlp):
    index = Index(blank_nlp)
    index.add([*TEXTS, *TEXTS, "", ""], range(2 * len(TEXTS) + 2))
    assert index.find_duplicates(1) == [(row, row + len(TEXTS), 1) for row in range(len(TEXTS))]


@pytest.mark.parametrize("texts", [[], [""], ["", ""], ["dog"]])
def test_index_without_pairs_has_no_duplicates(blank_nlp, texts):
    index = Index(blank_nlp)
    index.add(texts, range(len(texts)))
    assert index.find_duplicates() == []


def test_too_many_pairs_are_refused(blank_nlp, monkeypatch):
    monkeypatch.setattr(duplicates, "MAX_DUPLICATE_PAIRS", 10)
    index = Index(blank_nlp)
    index.add(["same text"] * 5, range(5))
    assert len(index.find_duplicates()) == 10
    index.add(["same text"], [5])
    with pytest.raises(ValueError, match="More than 10 pairs reach threshold=0.9"):
        index.find_duplicates()
