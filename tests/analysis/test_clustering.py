import importlib
import sys
from collections import Counter

import numpy as np
import pytest
import spacy
from sklearn.metrics import adjusted_rand_score

from spacy_hdspace.analysis.clustering import cluster_texts, spectral
from spacy_hdspace.analysis.search import Index
from tests.helpers import LABELS, TEXTS

TOPICS = {
    "Karte": ["gesperrt", "verloren", "gestohlen", "abgelaufen", "defekt", "beantragen"],
    "Paket": ["verspätet", "beschädigt", "zugestellt", "abgeholt", "unterwegs", "geöffnet"],
    "Passwort": ["vergessen", "ändern", "ungültig", "zurücksetzen", "unsicher", "gespeichert"],
    "Rechnung": ["bezahlt", "doppelt", "storniert", "mahnung", "betrag", "überwiesen"],
}


def generate_topic_texts(sizes):
    """Return texts of a topic's noun, three of its other words and two common words."""
    rng = np.random.default_rng(0)
    labels = np.repeat(list(TOPICS), sizes).tolist()
    common_words = ["bitte", "heute", "leider", "schon", "wieder"]
    texts = [
        " ".join(
            rng.permutation([label, *rng.choice(TOPICS[label], 3), *rng.choice(common_words, 2)])
        )
        for label in labels
    ]
    return texts, labels


def test_automatic_count_does_not_mix_unbalanced_topics(blank_nlp):
    """Modularity can split the largest topic, so the count may exceed that of the topics."""
    texts, labels = generate_topic_texts([20, 70, 30, 50])
    result = cluster_texts(blank_nlp, texts)
    assert len(set(zip(labels, result.assignments.tolist()))) == len(result.clusters)
    assert len(result.clusters) < 2 * len(TOPICS)


def test_unbalanced_topics_are_recovered_and_named(blank_nlp):
    texts, labels = generate_topic_texts([20, 70, 30, 50])
    result = cluster_texts(blank_nlp, texts, 4)
    assert adjusted_rand_score(labels, result.assignments) == 1
    assert [cluster.size for cluster in result.clusters] == [70, 50, 30, 20]
    first_keywords = [cluster.keywords[0] for cluster in result.clusters]
    assert first_keywords == ["paket", "rechnung", "passwort", "karte"]
    for index, cluster in enumerate(result.clusters):
        assert cluster.name == ", ".join(cluster.keywords[:3])
        assert (result.assignments[cluster.example_indices] == index).all()
        best_cosines = np.sort(result.cosines[result.assignments == index])[:-4:-1]
        assert result.cosines[cluster.example_indices] == pytest.approx(best_cosines)


def test_rows_outside_graph_are_assigned_by_neighbours(blank_nlp, monkeypatch):
    monkeypatch.setattr(spectral, "MAX_GRAPH_ROW_COUNT", 100)
    monkeypatch.setattr(spectral, "_QUERY_BATCH_SIZE", 64)
    texts, labels = generate_topic_texts([60, 60, 60, 60])
    assert adjusted_rand_score(labels, cluster_texts(blank_nlp, texts, 4).assignments) == 1


def test_cosines_are_to_centroid_of_index_vectors(blank_nlp):
    result = cluster_texts(blank_nlp, TEXTS, 3)
    index = Index(blank_nlp, weighted=True)
    index.add(TEXTS, range(len(TEXTS)))
    hit_lists = index.search_batch(TEXTS, k=len(TEXTS))
    gram_matrix = np.array([[hit.cosine for hit in sorted(hits)] for hits in hit_lists])
    for label in range(3):
        members = np.flatnonzero(result.assignments == label)
        block = gram_matrix[np.ix_(members, members)]
        expected = block.sum(axis=1) / np.sqrt(block.sum())
        assert result.cosines[members] == pytest.approx(expected, abs=1e-5)


def test_repeated_texts_do_not_change_clusters(blank_nlp):
    expected = cluster_texts(blank_nlp, TEXTS, 3)
    actual = cluster_texts(blank_nlp, iter([*TEXTS, *[TEXTS[0]] * 50]), 3)
    assert adjusted_rand_score(expected.assignments, actual.assignments[: len(TEXTS)]) == 1
    assert set(actual.assignments[len(TEXTS) :]) == {actual.assignments[0]} == {0}
    assert max(actual.clusters[0].example_indices) < len(TEXTS)


def test_same_seed_gives_same_clusters_for_strings_and_docs(blank_nlp):
    expected = cluster_texts(blank_nlp, TEXTS, seed=3)
    assert cluster_texts(blank_nlp, blank_nlp.pipe(TEXTS), seed=3).clusters == expected.clusters


@pytest.mark.parametrize(
    ("texts", "cluster_count", "expected_sizes"),
    [
        ([], None, []),
        (["", ""], None, []),
        (["dog"], None, [1]),
        (["dog", "", "dog"], None, [2]),
        (["abc", "def", "ghi", "jkl"], None, [4]),
        (["abc", "def", "ghi", "jkl"], 4, [1, 1, 1, 1]),
        (["?", "!"], 2, [1, 1]),
        (TEXTS, 1, [15]),
        (TEXTS, 15, [1] * 15),
    ],
)
def test_degenerate_input_gives_consistent_result(blank_nlp, texts, cluster_count, expected_sizes):
    result = cluster_texts(blank_nlp, texts, cluster_count)
    assert [cluster.size for cluster in result.clusters] == expected_sizes
    assert len({cluster.name for cluster in result.clusters}) == len(expected_sizes)
    assert [label == -1 for label in result.assignments] == [not text for text in texts]
    assert Counter(result.assignments[result.assignments >= 0]) == dict(enumerate(expected_sizes))


def test_keywords_rank_stop_words_last_and_omit_punctuation(blank_nlp):
    (cluster,) = cluster_texts(blank_nlp, ["the refund!", "the refund?"], 1).clusters
    assert cluster.keywords == ["refund", "the"]


def test_encoder_without_words_names_clusters_by_its_symbols(build_word_pipeline):
    families = {"stems": {"@hdspace_families": "spacy_hdspace.Stems.v1"}}
    nlp = build_word_pipeline(families=families, weights={"stems": 1.0})
    result = cluster_texts(nlp, TEXTS, len(set(LABELS)))
    assert {cluster.keywords[0] for cluster in result.clusters} == {"card", "trans", "balan"}


@pytest.mark.parametrize(
    ("arguments", "error_type", "message"),
    [
        ({"texts": "one text"}, TypeError, "texts must be"),
        ({"texts": ["dog", None]}, TypeError, "row 1"),
        ({"texts": ["dog", "dog", ""], "cluster_count": 2}, ValueError, "features, 1, got 2"),
        ({"cluster_count": 0}, ValueError, "cluster_count must be"),
        ({"keyword_count": 0}, ValueError, "keyword_count must be"),
        ({"seed": -1}, ValueError, "seed must be"),
        ({"nlp": spacy.blank("en")}, ValueError, "no encoder"),
    ],
)
def test_invalid_input_raises_error_naming_cause(blank_nlp, arguments, error_type, message):
    with pytest.raises(error_type, match=message):
        cluster_texts(**{"nlp": blank_nlp, "texts": TEXTS} | arguments)


def test_missing_scikit_learn_error_names_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.cluster", None)
    monkeypatch.delitem(sys.modules, spectral.__name__)
    with pytest.raises(ImportError, match=r"spacy_hdspace\[sklearn\]"):
        importlib.import_module(spectral.__name__)
