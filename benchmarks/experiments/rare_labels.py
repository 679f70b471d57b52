"""Rare and new labels, multi-label thresholds, example weights and near-duplicates."""

import argparse
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

lazy import numpy as np
lazy import spacy
lazy from sklearn.feature_extraction.text import TfidfVectorizer
lazy from sklearn.linear_model import LogisticRegression
lazy from sklearn.metrics import f1_score
lazy from sklearn.pipeline import make_pipeline, make_union
lazy from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.harness.datasets import (
    DATASETS,
    Rows,
    get_labels,
    get_texts,
    load_dataset,
    sample_items,
)
from benchmarks.harness.metrics import compute_score
from benchmarks.harness.results import Results
from benchmarks.harness.timing import round_values
from benchmarks.reporting.tables import format_grid
from benchmarks.systems.hdspace import CLASSIFIER, ENCODER
lazy from spacy_hdspace.pipeline.classifier.component import Classifier

PAGE = "docs/benchmarks/rare-labels.md"
CLASS_BALANCES = (0, 0.5, 1)
FEW_SHOT_COUNT = 5
RARE_COUNT = 12
MAJORITY_COUNT = 6000
RARE_TASKS = (
    ("banking77", "lost_or_stolen_card"),
    ("banking77", "card_arrival"),
    ("clinc150", "report_fraud"),
    ("sms_spam", "spam"),
)
LIVE_LABELS = ("gratitude", "amusement", "anger")

type Grid = dict[str, dict[str, float]]


class Split(NamedTuple):
    train: Rows
    test: Rows


def load_split(name: str, options: argparse.Namespace) -> Split:
    dataset = load_dataset(name, options.limit)
    if options.split == "dev":
        return Split(dataset.fit, dataset.dev)
    return Split(dataset.train, dataset.test)


def train_classifier(
    rows: Rows, weights: Sequence[float] | None = None, **settings: object
) -> Classifier:
    """Each example's id is its row index."""
    nlp = spacy.blank("en")
    nlp.add_pipe(ENCODER)
    multi_label = not isinstance(rows[0][1], str)
    config = {"threads": 1, "multi_label": multi_label, **settings}
    classifier = nlp.add_pipe(CLASSIFIER, config=config)
    classifier.learn(get_texts(rows), get_labels(rows), ids=range(len(rows)), weights=weights)
    return classifier


def truncate_labels(rows: Rows, max_counts: dict[str, int]) -> Rows:
    """Retain only the first `max_counts[label]` rows of each listed label."""
    counts: Counter = Counter()
    retained = []
    for text, label in rows:
        counts[label] += 1
        if counts[label] <= max_counts.get(str(label), len(rows)):
            retained.append((text, label))
    return retained


def measure_few_shot(options: argparse.Namespace) -> Grid:
    grid = {}
    for name in ("banking77", "clinc150"):
        train, test = load_split(name, options)
        rare_labels = sorted(set(map(str, get_labels(train))))[::3]
        train = truncate_labels(train, dict.fromkeys(rare_labels, FEW_SHOT_COUNT))
        is_rare = np.isin(get_labels(test), rare_labels)
        for class_balance in CLASS_BALANCES:
            classifier = train_classifier(train, class_balance=class_balance)
            predicted = np.array(classifier.predict_labels(get_texts(test)), object)
            is_correct = predicted == get_labels(test)
            grid[f"{DATASETS[name].title}, {class_balance}"] = {
                "Recall, rare labels": 100 * is_correct[is_rare].mean(),
                "Recall, other labels": 100 * is_correct[~is_rare].mean(),
                "Rejected, rare labels": 100 * np.equal(predicted[is_rare], None).mean(),
            }
    return grid


def measure_natural_skew(options: argparse.Namespace) -> Grid:
    grid = {}
    for name in ("trec50", "sms_spam"):
        train, test = load_split(name, options)
        for class_balance in CLASS_BALANCES:
            classifier = train_classifier(train, class_balance=class_balance)
            report = classifier.evaluate(get_texts(test), get_labels(test))
            grid[f"{DATASETS[name].title}, {class_balance}"] = {
                "Accuracy": 100 * report.accuracy,
                "Macro F1": 100 * report.macro_f1,
                "Expected calibration error": report.calibration_error,
            }
    return grid


def measure_extreme_imbalance(options: argparse.Namespace) -> Grid:
    grid = {}
    for name, label in RARE_TASKS:
        train, test = (
            [(text, "rare" if gold == label else "other") for text, gold in rows]
            for rows in load_split(name, options)
        )
        shuffled = sample_items(train, len(train))
        train = truncate_labels(shuffled, {"rare": RARE_COUNT, "other": MAJORITY_COUNT})
        is_rare = np.array(get_labels(test)) == "rare"
        if len(set(get_labels(train))) < 2 or not is_rare.any():
            continue
        baseline = make_pipeline(
            make_union(
                TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
                TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True),
            ),
            LogisticRegression(class_weight="balanced"),
        ).fit(get_texts(train), get_labels(train))
        predicted = np.array(train_classifier(train).predict_labels(get_texts(test)), object)
        baseline_predicted = baseline.predict(get_texts(test))
        grid[f"{DATASETS[name].title}, `{label}`"] = {
            "Rejected": 100 * np.equal(predicted[is_rare], None).mean(),
            "Recall": 100 * np.mean(predicted[is_rare] == "rare"),
            "False positive rate": 100 * np.mean(predicted[~is_rare] == "rare"),
            "Baseline recall": 100 * np.mean(baseline_predicted[is_rare] == "rare"),
            "Baseline false positive rate": 100 * np.mean(baseline_predicted[~is_rare] == "rare"),
        }
    return grid


def measure_thresholds(options: argparse.Namespace) -> Grid:
    grid = {}
    for name, row_count in (("goemotions", 300), ("goemotions", 10_000), ("nlupp", 10_000)):
        train, test = load_split(name, options)
        train = train[:row_count]
        texts = get_texts(test[:1000])
        classifier = train_classifier(train)
        predicted = classifier.predict_labels(texts)
        binarizer = MultiLabelBinarizer().fit([classifier.labels, *get_labels(test)])
        matrices = map(binarizer.transform, (get_labels(test[:1000]), predicted))
        row = {
            "Micro F1": compute_score(predicted, get_labels(test[:1000])),
            "Macro F1": 100 * f1_score(*matrices, average="macro", zero_division=0),
        }
        change_rates = []
        for id_ in range(10 if len(train) <= 300 else 1):
            classifier.forget([id_])
            classifier.calibrate()
            previous = predicted
            predicted = classifier.predict_labels(texts)
            change_rates.append(100 * np.mean([a != b for a, b in zip(previous, predicted)]))
        grid[f"{DATASETS[name].title}, {len(train):,} examples"] = row | {
            "Label sets changed, mean": np.mean(change_rates),
            "Label sets changed, maximum": max(change_rates),
        }
    return grid


def measure_live_label(options: argparse.Namespace) -> Grid:
    train, test = load_split("goemotions", options)
    grid = {}
    for label in LIVE_LABELS:
        texts = [text for text, labels in test if label in labels]
        added = [row for row in train if label in row[1]][:50]
        classifier = train_classifier([row for row in train[:3000] if label not in row[1]])
        classifier.learn(get_texts(added), get_labels(added))
        live_count = sum(label in labels for labels in classifier.predict_labels(texts))
        classifier.calibrate()
        grid[f"`{label}`"] = {
            "Rows": len(texts),
            "Found after `learn`": live_count,
            "Found after `calibrate`": sum(label in x for x in classifier.predict_labels(texts)),
        }
    return grid


def measure_invariance(options: argparse.Namespace) -> Grid:
    train = sample_items(load_split("banking77", options).train, 2000)
    classifiers = {
        "Original rows": train_classifier(train),
        "Weights that sum to 1": train_classifier(train, [1 / len(train)] * len(train)),
        'Each row again with " Thanks"': train_classifier(
            train + [(f"{text} Thanks", label) for text, label in train]
        ),
    }
    return {
        title: {"Cross-validated accuracy": 100 * classifier.evaluate().accuracy}
        for title, classifier in classifiers.items()
    }


PARTS = frozendict(
    few_shot=measure_few_shot,
    natural_skew=measure_natural_skew,
    extreme_imbalance=measure_extreme_imbalance,
    thresholds=measure_thresholds,
    live_label=measure_live_label,
    invariance=measure_invariance,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--parts", nargs="+", choices=list(PARTS), default=list(PARTS))
    parser.add_argument(
        "--split", choices=["test", "dev"], default="test", help="use dev to choose settings"
    )


def run_experiment(options: argparse.Namespace, results: Results) -> None:
    for part in options.parts:
        grid = {title: round_values(row) for title, row in PARTS[part](options).items()}
        results.put(options.split, part, value=grid)


def render_part(part: str, corner: str, formats: str | dict[str, str], results: Results) -> str:
    return format_grid(corner, results.get("test", part), formats)


BLOCKS = frozendict(
    few_shot=partial(render_part, "few_shot", "Dataset, `class_balance`", ".1f"),
    natural_skew=partial(
        render_part,
        "natural_skew",
        "Dataset, `class_balance`",
        {"Expected calibration error": ".3f"},
    ),
    extreme_imbalance=partial(render_part, "extreme_imbalance", "Rare label", ".1f"),
    thresholds=partial(render_part, "thresholds", "Training set", ".1f"),
    live_label=partial(render_part, "live_label", "New label", ".0f"),
    invariance=partial(render_part, "invariance", "Training set", ".1f"),
)
