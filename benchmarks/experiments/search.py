"""Search accuracy, clustering quality and duplicate detection speed, against TF-IDF."""

from functools import partial

import numpy as np
import spacy
lazy from sklearn.cluster import KMeans
lazy from sklearn.decomposition import TruncatedSVD
lazy from sklearn.feature_extraction.text import TfidfVectorizer
lazy from sklearn.metrics import normalized_mutual_info_score, pairwise_distances_argmin
lazy from sklearn.neighbors import NearestNeighbors
lazy from sklearn.preprocessing import normalize
lazy from threadpoolctl import threadpool_limits

from benchmarks.harness.datasets import (
    DATASETS,
    SIB200_DATASETS,
    get_labels,
    get_texts,
    load_dataset,
    sample_items,
)
from benchmarks.harness.timing import round_values, time_best_call, time_interleaved
from benchmarks.reporting.tables import format_grid
lazy from spacy_hdspace.analysis.clustering import cluster_texts
lazy from spacy_hdspace.analysis.search import Index

PAGE = "docs/benchmarks/search.md"
BLOCKS = {
    "search-accuracy": lambda results: format_grid("Dataset", results.get("accuracy")),
    "search-clustering": lambda results: format_grid("Dataset", results.get("clustering")),
    "search-duplicates": lambda results: format_grid(
        "Texts", results.get("duplicates"), DUPLICATE_FORMATS
    ),
    "search-calls": lambda results: format_grid("Call", results.get("calls"), ",.2f"),
}
DUPLICATE_FORMATS = {"ours": ".2f", "scikit-learn": ".2f", "our pairs": ",", "its pairs": ","}
DATASET_NAMES = ("banking77", "clinc150", "trec50", "newsgroups", *SIB200_DATASETS)
PARTS = ("accuracy", "clustering", "duplicates", "calls")
COLLECTION_SIZES = (1_000, 50_000)
SEEDS = range(3)
THRESHOLD = 0.9
QUERY_COUNT = 200


def add_arguments(parser):
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--datasets", nargs="+", choices=DATASET_NAMES, default=DATASET_NAMES)


def run_experiment(options, results):
    scorers = {"accuracy": measure_accuracy, "clustering": measure_clustering}
    for part in filter(scorers.__contains__, options.parts):
        for name in options.datasets:
            limit = options.limit or (2_000 if DATASETS[name].has_long_texts else 15_000)
            results.put(part, DATASETS[name].title, value=scorers[part](load_dataset(name, limit)))
    if scorers.keys() >= set(options.parts):
        return

    names = ("sentiment140", "banking77", "clinc150")
    datasets = [load_dataset(name, options.limit) for name in names]
    all_texts = [*get_texts(dataset.train + dataset.test) for dataset in datasets]
    with threadpool_limits(1):
        for size in [options.limit] if options.limit else COLLECTION_SIZES:
            texts = sample_items(all_texts, size)
            if "duplicates" in options.parts:
                results.put("duplicates", f"{len(texts):,}", value=time_duplicates(texts))
            if "calls" in options.parts:
                for call_name, milliseconds in time_calls(texts).items():
                    results.put("calls", call_name, f"{len(texts):,} texts", value=milliseconds)


def build_pipeline(lang):
    nlp = spacy.blank(lang if lang == "en" else "xx")
    nlp.add_pipe("hdspace")
    return nlp


def build_index(nlp, texts, *, weighted=True):
    index = Index(nlp, weighted=weighted)
    index.add(texts, range(len(texts)))
    return index


def build_vectorizer(analyzer):
    ngram_range = (1, 1) if analyzer == "word" else (2, 5)
    return TfidfVectorizer(analyzer=analyzer, ngram_range=ngram_range, sublinear_tf=True)


def measure_accuracy(dataset):
    """Return each system's top-1 label accuracy in percent."""
    nlp = build_pipeline(dataset.lang)
    texts = get_texts(dataset.train)
    queries = get_texts(dataset.test)
    nearest_rows = {}
    for title, weighted in [("ours", True), ("ours, unweighted", False)]:
        hit_lists = build_index(nlp, texts, weighted=weighted).search_batch(queries, k=1)
        nearest_rows[title] = [hits[0].id for hits in hit_lists]
    for title, analyzer in [("character TF-IDF", "char_wb"), ("word TF-IDF", "word")]:
        vectorizer = build_vectorizer(analyzer)
        matrix = vectorizer.fit_transform(texts)
        query_matrix = vectorizer.transform(queries)
        nearest_rows[title] = pairwise_distances_argmin(query_matrix, matrix, metric="cosine")
    labels = np.array(get_labels(dataset.train))
    expected = np.array(get_labels(dataset.test))
    return round_values(
        {title: 100 * np.mean(labels[rows] == expected) for title, rows in nearest_rows.items()}
    )


def measure_clustering(dataset):
    """Return each system's NMI in percent for each seed, and our automatic cluster counts."""
    nlp = build_pipeline(dataset.lang)
    texts = get_texts(dataset.test)
    labels = get_labels(dataset.test)
    label_count = len(set(labels))
    word_matrix = build_vectorizer("word").fit_transform(texts)
    matrices = {
        "word TF-IDF": word_matrix,
        "word LSA": normalize(TruncatedSVD(100, random_state=0).fit_transform(word_matrix)),
        "character TF-IDF": build_vectorizer("char_wb").fit_transform(texts),
    }

    def compute_nmi(assignments):
        return round(100 * normalized_mutual_info_score(labels, assignments), 2)

    scores = {
        "ours": [
            compute_nmi(cluster_texts(nlp, texts, label_count, seed=seed).assignments)
            for seed in SEEDS
        ]
    }
    for title, matrix in matrices.items():
        scores[title] = [
            compute_nmi(KMeans(label_count, n_init=3, random_state=seed).fit_predict(matrix))
            for seed in SEEDS
        ]
    automatic_results = [cluster_texts(nlp, texts, seed=seed) for seed in SEEDS]
    scores["ours, automatic"] = [compute_nmi(result.assignments) for result in automatic_results]
    scores["automatic count"] = [len(result.clusters) for result in automatic_results]
    return scores | {"labels": str(label_count)}


def time_duplicates(texts):
    """Time both systems from strings to pairs, and count their pairs."""
    pair_counts = {}

    def run_ours(nlp, texts):
        pair_counts["our pairs"] = len(build_index(nlp, texts).find_duplicates(THRESHOLD))

    def run_peer(texts):
        matrix = build_vectorizer("word").fit_transform(texts)
        model = NearestNeighbors(radius=1 - THRESHOLD, metric="cosine").fit(matrix)
        # Without queries, each row is looked up and left out of its own result.
        neighbour_lists = model.radius_neighbors(return_distance=False)
        pair_counts["its pairs"] = sum(map(len, neighbour_lists)) // 2

    # Imports and kernel compilation are not timed.
    run_ours(build_pipeline("en"), texts[:100])
    run_peer(texts[:100])
    setups = {
        "ours": lambda: partial(run_ours, build_pipeline("en"), texts),
        "scikit-learn": lambda: partial(run_peer, texts),
    }
    seconds = time_interleaved(setups, max_rounds=3, timeout=30)
    speedup = seconds["scikit-learn"] / seconds["ours"]
    return round_values(seconds | {"speedup": speedup}) | pair_counts


def time_calls(texts):
    """Return the milliseconds of each call on a collection of `texts`."""
    nlp = build_pipeline("en")
    index = build_index(nlp, texts)
    queries = texts[:QUERY_COUNT]
    # Imports and kernel compilation are not timed.
    cluster_texts(nlp, queries)

    def replace_and_search():
        index.add(texts[:1], [0])
        index.search(queries[0])

    seconds = {
        "add, whole collection": time_best_call(lambda: build_index(nlp, texts)),
        "search": time_best_call(lambda: list(map(index.search, queries))) / len(queries),
        "search_batch, per query": time_best_call(lambda: index.search_batch(queries))
        / len(queries),
        "add one text, then search": time_best_call(replace_and_search),
        "cluster_texts, automatic count": time_best_call(lambda: cluster_texts(nlp, texts)),
    }
    return round_values({name: 1000 * value for name, value in seconds.items()})
