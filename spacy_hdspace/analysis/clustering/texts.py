"""`cluster_texts`: from texts to clusters with names and typical examples."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from spacy.language import Language

from ...features.doc_data.word_vector_cache import get_word_vectors
from ...pipeline.texts import Text
from ...validation import check_int
from ...vsa.encoding import weight_features
from ...vsa.hash_table import factorize_keys
from ...vsa.space import Space
from ..encoders import get_encoder
from ..terms.postings import Postings
from ..terms.rows import TermRows
from ..terms.weighting import compute_unit_rows
from .keywords import KeywordExtractor
from .spectral import MAX_CLUSTER_COUNT, assign_clusters

_NAME_KEYWORD_COUNT = 3


class Cluster(NamedTuple):
    """One group of texts.

    name (str): Its first three keywords, joined by commas. No two clusters have the same name.
    keywords (list[str]): The words that best distinguish it from the other texts.
    size (int): The number of texts.
    example_indices (list[int]): The indices of the distinct texts closest to its centroid.
    """

    name: str
    keywords: list[str]
    size: int
    example_indices: list[int]


class Clustering(NamedTuple):
    """The result of `cluster_texts`.

    clusters (list[Cluster]): The clusters, largest first.
    assignments (np.ndarray): For each text, its index in `clusters`, or -1 if it has no features.
    cosines (np.ndarray): For each text, its cosine to the centroid of its cluster, or 0.
    """

    clusters: list[Cluster]
    assignments: np.ndarray
    cosines: np.ndarray


def cluster_texts(
    nlp: Language,
    texts: Iterable[Text],
    cluster_count: int | None = None,
    *,
    encoder: str = "hdspace",
    keyword_count: int = 5,
    example_count: int = 3,
    seed: int = 0,
) -> Clustering:
    """Group texts by topic. Texts with the same features are always in the same cluster.

    nlp (Language): A pipeline with an encoder. It needs no classifier.
    texts (Iterable[str | Doc | Span]): The texts.
    cluster_count (int | None): The number of clusters, at most 1000. None chooses up to 100.
    encoder (str): The name of the pipeline's encoder.
    keyword_count (int): The maximum number of keywords per cluster.
    example_count (int): The maximum number of examples per cluster.
    seed (int): The random seed. The same texts and seed give the same result.
    RETURNS (Clustering): The clusters, and each text's cluster and cosine to its centroid.
    RAISES (TypeError): If `texts` is a single text, or a text has another type.
    RAISES (ValueError): If the pipeline has no such encoder, an argument is out of range, or
        `cluster_count` exceeds the number of distinct texts with features.
    """
    if cluster_count is not None:
        check_int("cluster_count", cluster_count, 1, MAX_CLUSTER_COUNT)
    check_int("keyword_count", keyword_count, 1)
    check_int("example_count", example_count, 0)
    check_int("seed", seed, 0, 2**32 - 1)
    component = get_encoder(nlp, encoder)
    space = component.space
    word_vectors = get_word_vectors(space, nlp.vocab)
    keyword_extractor = KeywordExtractor(space, nlp.Defaults.stop_words)
    term_batches = [TermRows.create_empty()]
    digest_batches = [np.zeros(0, np.uint64)]
    for batch in component.read_records(texts):
        keyword_extractor.add_batch(batch)
        records = weight_features(space, batch.records, word_vectors).records
        term_batches.append(TermRows.from_records(space, records, word_vectors))
        digest_batches.append(term_batches[-1].compute_digests())
    rows = TermRows.concatenate(term_batches)

    # Copies of a text would fill each other's neighbour lists, so each text is clustered once.
    text_indices = np.flatnonzero(np.diff(rows.offsets))
    codes, first_indices = factorize_keys(np.concatenate(digest_batches)[text_indices])
    distinct_indices = text_indices[first_indices]
    if cluster_count is not None and cluster_count > len(distinct_indices):
        raise ValueError(
            f"cluster_count must be at most the number of distinct texts with features, "
            f"{len(distinct_indices)}, got {cluster_count}."
        )
    assignments = np.full(len(rows), -1)
    cosines = np.zeros(len(rows), np.float32)
    if not len(distinct_indices):
        return Clustering([], assignments, cosines)

    rows = rows.take_rows(distinct_indices)
    labels = _rank_labels_by_size(assign_clusters(space, rows, cluster_count, seed), codes)
    distinct_groups = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    distinct_cosines = _compute_centroid_cosines(space, rows, distinct_groups)
    assignments[text_indices] = labels[codes]
    cosines[text_indices] = distinct_cosines[codes]

    groups = [np.flatnonzero(assignments == label) for label in range(len(distinct_groups))]
    keyword_lists = keyword_extractor.extract_keywords(groups, keyword_count)
    clusters = []
    for label, name in enumerate(_build_names(keyword_lists)):
        members = distinct_indices[distinct_groups[label]]
        examples = members[np.argsort(-cosines[members], kind="stable")[:example_count]]
        clusters.append(Cluster(name, keyword_lists[label], len(groups[label]), examples.tolist()))
    return Clustering(clusters, assignments, cosines)


def _rank_labels_by_size(labels: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Renumber the labels from 0 by descending size. `codes` maps each text to its row."""
    order = np.argsort(-np.bincount(labels[codes]), kind="stable")
    return order.argsort()[labels]


def _compute_centroid_cosines(space: Space, rows: TermRows, groups: list[np.ndarray]) -> np.ndarray:
    unit_rows = compute_unit_rows(space, Postings(rows)).tocsr()
    cosines = np.zeros(len(rows), np.float32)
    for group in groups:
        members = unit_rows[group]
        centroid = members.sum(axis=0)
        cosines[group] = members @ centroid / (np.linalg.norm(centroid) or 1)
    return cosines.clip(-1, 1)


def _build_names(keyword_lists: list[list[str]]) -> list[str]:
    """Join each cluster's first keywords, and number a name that occurred before."""
    names = []
    name_counts: Counter[str] = Counter()
    for keywords in keyword_lists:
        name = ", ".join(keywords[:_NAME_KEYWORD_COUNT]) or "other"
        name_counts[name] += 1
        names.append(name if name_counts[name] == 1 else f"{name} ({name_counts[name]})")
    return names
