"""Accuracy from five examples a label with unlabelled texts, and from selected examples."""

import argparse
import json
import random
import re
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache
from typing import Any, NamedTuple

lazy import numpy as np
lazy import spacy

from benchmarks.harness.datasets import (
    DATASETS,
    Dataset,
    Rows,
    get_labels,
    get_texts,
    load_dataset,
    sample_few_shot,
    sample_items,
)
from benchmarks.harness.embedding_cache import cache_embeddings
from benchmarks.harness.metrics import compute_score
from benchmarks.harness.results import REPOSITORY_ROOT, Results
from benchmarks.reporting.tables import format_grid
from benchmarks.systems.baselines.setfit import measure_setfit
lazy from spacy_hdspace.features.sentence_model import SentenceModel

PAGE = "docs/benchmarks/few-examples.md"
DESCRIPTIONS_PATH = REPOSITORY_ROOT / "benchmarks" / "data" / "label_descriptions.json"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MPNET = "sentence-transformers/all-mpnet-base-v2"
SHOT_COUNT = 5
INTENT_DATASETS = ("banking77", "clinc150")
# The number of rows labelled in each round of the selection experiment.
BATCH_SIZES = frozendict(banking77=200, clinc150=250, trec50=100, sst2=100, nlupp=50, sib200_de=30)
ROUND_COUNT = 4
# In an unbalanced pool, the labels retain from all of their texts down to this fraction.
MIN_RETAINED_FRACTION = 0.05


class Setup(NamedTuple):
    """What the classifier learns. `pool` is "all", "unbalanced", "out_of_scope" or None."""

    title: str
    teacher: str | None = None
    pool: str | None = "all"
    has_examples: bool = True
    has_names: bool = True
    has_descriptions: bool = True


SETUPS = frozendict(
    examples=Setup("Examples alone", pool=None, has_names=False, has_descriptions=False),
    descriptions=Setup("Descriptions, no pool", pool=None),
    self_names=Setup("Names, no teacher", has_descriptions=False),
    self=Setup("Descriptions, no teacher"),
    minilm_names=Setup("Names, MiniLM", MINILM, has_descriptions=False),
    minilm=Setup("Descriptions, MiniLM", MINILM),
    mpnet=Setup("Descriptions, MPNet", MPNET),
    zero_shot_names=Setup(
        "No examples: names, MiniLM", MINILM, has_examples=False, has_descriptions=False
    ),
    zero_shot=Setup("No examples: descriptions, MiniLM", MINILM, has_examples=False),
    self_out_of_scope=Setup("No teacher, a fifth out of scope", pool="out_of_scope"),
    minilm_out_of_scope=Setup("MiniLM, a fifth out of scope", MINILM, "out_of_scope"),
    minilm_unbalanced=Setup("MiniLM, unbalanced pool", MINILM, "unbalanced"),
)
POOL_SETUPS = ("self_out_of_scope", "minilm_out_of_scope", "minilm_unbalanced")
METRIC_TITLES = frozendict(
    accuracy="Accuracy",
    calibration_error="Calibration error",
    rejected="In scope, rejected",
    out_of_scope_rejected="Out of scope, rejected",
    out_of_scope_learned="Out of scope in the pool, learned",
)

# Each function returns the indices of the next texts to label.
type Strategy = Callable[[Any, list[str], int], list[int]]


def select_smallest_margins(classifier: Any, texts: list[str], count: int) -> list[int]:
    probabilities = classifier.predict_probabilities(texts)
    if classifier.multi_label:
        margins = np.abs(probabilities - 0.5).min(axis=1)
    else:
        margins = np.diff(np.sort(probabilities)[:, -2:]).ravel()
    return np.argsort(margins, kind="stable")[:count].tolist()


STRATEGIES: frozendict[str, Strategy] = frozendict(
    {
        # The pool is shuffled.
        "Random": lambda classifier, texts, count: list(range(min(count, len(texts)))),
        "Smallest margin": select_smallest_margins,
        "`select_examples`": lambda classifier, texts, count: classifier.select_examples(
            texts, count
        ),
    }
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    setups = list(SETUPS)
    parser.add_argument("--setups", nargs="*", choices=setups, default=setups)
    parser.add_argument("--datasets", nargs="+", choices=INTENT_DATASETS, default=INTENT_DATASETS)
    parser.add_argument("--selection", nargs="*", choices=BATCH_SIZES, default=list(BATCH_SIZES))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--setfit", action="store_true", help="run SetFit too, which is slow")


def create_classifier(dataset: Dataset) -> Any:
    nlp = spacy.blank("en" if dataset.lang == "en" else "xx")
    nlp.add_pipe("hdspace")
    return nlp.add_pipe("hdspace_textcat", config={"multi_label": dataset.is_multilabel})


@cache
def load_teacher(name: str) -> Callable[[list[str]], np.ndarray]:
    return SentenceModel(name).embed_texts


def build_descriptions(dataset: Dataset, setup: Setup) -> dict[str, list[str]]:
    descriptions = json.loads(DESCRIPTIONS_PATH.read_bytes())[dataset.name]
    return {
        label: [re.sub(r"[_?]", " ", label).lower().strip()] * setup.has_names
        + [description] * setup.has_descriptions
        for label, description in descriptions.items()
    }


def build_pool(rows: Rows, kind: str, seed: int) -> list[str]:
    """Return the in-scope texts of a pool."""
    if kind != "unbalanced":
        return get_texts(rows)
    labels = sample_items(sorted(set(get_labels(rows))), len(rows), seed)
    fractions = dict(zip(labels, np.geomspace(1, MIN_RETAINED_FRACTION, len(labels))))
    rng = random.Random(seed)
    return [text for text, label in rows if rng.random() < fractions[label]]


def measure_setup(dataset: Dataset, setup: Setup, seed: int) -> dict[str, float]:
    classifier = create_classifier(dataset)
    classifier.learn_descriptions(build_descriptions(dataset, setup))
    if setup.has_examples:
        examples = sample_few_shot(dataset.fit, SHOT_COUNT, seed)
        classifier.learn(get_texts(examples), get_labels(examples))
    questions = load_dataset("trec50")
    metrics = {}
    if setup.pool:
        pool = build_pool(dataset.train, setup.pool, seed)
        extra_count = len(pool) // 4 if setup.pool == "out_of_scope" else 0
        extra_texts = get_texts(sample_items(questions.train, extra_count, seed))
        teacher = load_teacher(setup.teacher) if setup.teacher else None
        ids = classifier.learn_unlabelled(pool + extra_texts, teacher=teacher)
        if extra_texts:
            metrics["out_of_scope_learned"] = 100 - 100 * ids[len(pool) :].count(None) / len(
                extra_texts
            )
    texts = get_texts(dataset.test)
    labels = get_labels(dataset.test)
    predicted = classifier.predict_labels(texts)
    other_predicted = classifier.predict_labels(get_texts(questions.test))
    return metrics | {
        "accuracy": compute_score(predicted, labels),
        "calibration_error": classifier.evaluate(texts, labels).calibration_error,
        "rejected": 100 * predicted.count(None) / len(predicted),
        "out_of_scope_rejected": 100 * other_predicted.count(None) / len(other_predicted),
    }


def measure_strategy(dataset: Dataset, strategy: Strategy, seed: int) -> float:
    """Label one random batch, then ROUND_COUNT batches that `strategy` selects."""
    batch_size = BATCH_SIZES[dataset.name]
    pool = sample_items(dataset.train, len(dataset.train), seed)
    classifier = create_classifier(dataset)
    for select_rows in [STRATEGIES["Random"], *[strategy] * ROUND_COUNT]:
        indices = set(select_rows(classifier, get_texts(pool), batch_size))
        batch = [pool[index] for index in sorted(indices)]
        classifier.learn(get_texts(batch), get_labels(batch))
        pool = [row for index, row in enumerate(pool) if index not in indices]
    predicted = classifier.predict_labels(get_texts(dataset.test))
    return round(compute_score(predicted, get_labels(dataset.test)), 2)


def run_experiment(options: argparse.Namespace, results: Results) -> None:
    for name in options.setups:
        setup = SETUPS[name]
        for dataset_name in options.datasets:
            dataset = load_dataset(dataset_name, options.limit)
            # Without examples, nothing is drawn at random.
            seeds = options.seeds if setup.has_examples else options.seeds[:1]
            with cache_embeddings() if setup.teacher else nullcontext():
                runs = [measure_setup(dataset, setup, seed) for seed in seeds]
            value = {metric: [round(run[metric], 3) for run in runs] for metric in runs[0]}
            results.put("setups", name, dataset_name, value=value)
    for dataset_name in options.datasets if options.setfit else ():
        dataset = load_dataset(dataset_name, options.limit)
        scores = [
            measure_setfit(
                MINILM, sample_few_shot(dataset.fit, SHOT_COUNT, seed), dataset.test, seed
            )
            for seed in options.seeds
        ]
        results.put("setfit", dataset_name, value=[round(score, 2) for score in scores])
    for dataset_name in options.selection:
        dataset = load_dataset(dataset_name, options.limit)
        for title, strategy in STRATEGIES.items():
            scores = [measure_strategy(dataset, strategy, seed) for seed in options.seeds]
            results.put("selection", dataset_name, title, value=scores)


def render_accuracy(results: Results) -> str:
    titles = {dataset: DATASETS[dataset].title for dataset in INTENT_DATASETS}
    baseline = results.open_experiment("accuracy")
    grid = {
        "MiniLM + logistic regression": {
            title: baseline.get("minilm", dataset, SHOT_COUNT, "test")
            for dataset, title in titles.items()
        },
        "SetFit on MiniLM": {
            title: results.get("setfit", dataset) for dataset, title in titles.items()
        },
    }
    for name, setup in SETUPS.items():
        if name not in POOL_SETUPS:
            grid[setup.title] = {
                title: results.get("setups", name, dataset, "accuracy")
                for dataset, title in titles.items()
            }
    return format_grid("", grid)


def render_pools(results: Results) -> str:
    grid = {
        f"{DATASETS[dataset].title}: {SETUPS[name].title}": {
            title: float(np.mean(cell[metric])) if metric in cell else "-"
            for metric, title in METRIC_TITLES.items()
        }
        for dataset in INTENT_DATASETS
        for name in ("descriptions", "self", "minilm", "zero_shot", *POOL_SETUPS)
        if (cell := results.get("setups", name, dataset))
    }
    return format_grid("", grid, {METRIC_TITLES["calibration_error"]: ".3f"})


def render_selection(results: Results) -> str:
    grid = {
        f"{DATASETS[dataset].title}, {(ROUND_COUNT + 1) * BATCH_SIZES[dataset]:,} labels": cells
        for dataset, cells in results.get("selection", default={}).items()
    }
    return format_grid("", grid)


BLOCKS = frozendict(
    {"few-shot": render_accuracy, "few-shot-pools": render_pools, "selection": render_selection}
)
