"""Calibration, rejection, the audit and incremental updates, with defaults."""

import argparse
import json
import random
import time
from collections.abc import Callable
from functools import partial

lazy import numpy as np
lazy import spacy
lazy from sklearn.metrics import roc_auc_score
lazy from spacy.language import Language

from benchmarks.harness.datasets import (
    DATASETS,
    Rows,
    get_data_path,
    get_labels,
    get_texts,
    load_dataset,
    sample_items,
)
from benchmarks.harness.metrics import compute_score
from benchmarks.harness.results import Results
from benchmarks.harness.timing import round_values
from benchmarks.reporting.tables import format_grid
from benchmarks.systems.base import get_best_label
from benchmarks.systems.hdspace import CLASSIFIER, ENCODER

PAGE = "docs/benchmarks/classifier.md"
UPDATE_COUNT = 30

type Grid = dict[str, dict[str, float]]


def train_pipeline(rows: Rows) -> Language:
    """Each example's id is its row index."""
    nlp = spacy.blank("en")
    nlp.add_pipe(ENCODER)
    classifier = nlp.add_pipe(CLASSIFIER, config={"threads": 1})
    classifier.learn(get_texts(rows), get_labels(rows), ids=range(len(rows)))
    return nlp


def measure_cpu_seconds(function: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def measure_calibration(limit: int | None) -> Grid:
    grid = {}
    for name in ("trec6", "trec50", "banking77", "clinc150"):
        dataset = load_dataset(name, limit)
        nlp = train_pipeline(dataset.train)
        texts = get_texts(dataset.test)
        labels = get_labels(dataset.test)
        docs = list(nlp.pipe(texts))
        accuracy = compute_score([get_best_label(doc) for doc in docs], labels)
        accuracy_with_rejection = compute_score([doc._.hd_label for doc in docs], labels)
        report = nlp.get_pipe(CLASSIFIER).evaluate(texts, labels)
        grid[DATASETS[name].title] = {
            "Expected calibration error": report.calibration_error,
            "Accuracy lost to the default `reject` (points)": accuracy - accuracy_with_rejection,
        }
    return grid


def measure_rejection(limit: int | None) -> Grid:
    data = json.loads(get_data_path("clinc150", "data_full.json").read_bytes())
    nlp = train_pipeline(sample_items(data["train"], limit))
    classifier = nlp.get_pipe(CLASSIFIER)
    rejection_rates = {"default `reject`": classifier.reject, "`reject = 0.05`": 0.05}
    texts = {
        "in scope": get_texts(sample_items(data["test"], limit)),
        "out of scope": get_texts(sample_items(data["oos_test"], limit)),
    }

    def measure_column() -> dict[str, float]:
        in_scope, out_of_scope = (
            np.array([classifier.classify(doc)["typicality"] for doc in nlp.pipe(group)])
            for group in texts.values()
        )
        is_in_scope = [True] * len(in_scope) + [False] * len(out_of_scope)
        recall = np.mean(out_of_scope < np.quantile(in_scope, 0.05))
        column = {
            "AUROC of typicality": 100 * roc_auc_score(is_in_scope, [*in_scope, *out_of_scope]),
            "Recall at a false rejection rate of 5%": 100 * recall,
        }
        for title, rejection_rate in rejection_rates.items():
            classifier.reject = rejection_rate
            for scope, group in texts.items():
                is_rejected = [doc._.hd_label is None for doc in nlp.pipe(group)]
                column[f"Rejected, {scope}, {title}"] = 100 * np.mean(is_rejected)
        return column

    columns = {'No "none" examples': measure_column()}
    classifier.learn_none(get_texts(data["oos_train"]))
    classifier.calibrate()
    columns['100 "none" examples'] = measure_column()
    return {
        measure: {title: column[measure] for title, column in columns.items()}
        for measure in columns['No "none" examples']
    }


def measure_audit(limit: int | None) -> Grid:
    grid = {}
    for name in ("trec6", "banking77", "clinc150"):
        rows = load_dataset(name, limit).train
        labels = sorted(set(get_labels(rows)))
        rng = random.Random(0)
        corrupted = rng.sample(range(len(rows)), len(rows) // 20)
        for index in corrupted:
            text, label = rows[index]
            rows[index] = text, rng.choice([other for other in labels if other != label])
        audit = train_pipeline(rows).get_pipe(CLASSIFIER).audit()
        is_corrupted = np.isin([int(item["id"]) for item in audit.mislabelled], corrupted)
        grid[DATASETS[name].title] = {
            "Corrupted labels (k)": len(corrupted),
            "Rows listed": len(is_corrupted),
            "Recall": 100 * is_corrupted.sum() / len(corrupted),
            "Precision at k": 100 * is_corrupted[: len(corrupted)].sum() / len(corrupted),
        }
    return grid


def measure_updates(limit: int | None) -> Grid:
    dataset = load_dataset("banking77", limit)
    new_rows = sample_items(dataset.test, UPDATE_COUNT)
    train_pipeline(dataset.train[:300])  # Compilation is not timed.
    start = time.process_time()
    nlp = train_pipeline(dataset.train)
    train_seconds = time.process_time() - start
    updated = nlp.get_pipe(CLASSIFIER)
    seconds = [measure_cpu_seconds(updated.learn, [text], [label]) for text, label in new_rows]
    seconds += [measure_cpu_seconds(updated.forget, [index]) for index in range(UPDATE_COUNT)]
    retrained = train_pipeline(dataset.train[UPDATE_COUNT:] + new_rows).get_pipe(CLASSIFIER)
    max_difference = 0.0
    for doc in nlp.pipe(get_texts(dataset.test)):
        expected = retrained.scores(doc)
        differences = (abs(score - expected[key]) for key, score in updated.scores(doc).items())
        max_difference = max(max_difference, *differences)
    row = {
        "Time of one update (% of a full training)": 100 * np.mean(seconds) / train_seconds,
        "Largest score difference from retraining": max_difference,
    }
    return {"Banking77": row}


PARTS = frozendict(
    calibration=measure_calibration,
    rejection=measure_rejection,
    audit=measure_audit,
    updates=measure_updates,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--parts", nargs="+", choices=list(PARTS), default=list(PARTS))


def run_experiment(options: argparse.Namespace, results: Results) -> None:
    for part in options.parts:
        grid = PARTS[part](options.limit)
        results.put(part, value={title: round_values(row) for title, row in grid.items()})


def render_part(part: str, corner: str, formats: str | dict[str, str], results: Results) -> str:
    return format_grid(corner, results.get(part), formats)


BLOCKS = frozendict(
    calibration=partial(render_part, "calibration", "Dataset", ".3f"),
    rejection=partial(render_part, "rejection", "CLINC150, in percent", ".1f"),
    audit=partial(
        render_part, "audit", "Dataset", {"Corrupted labels (k)": ",.0f", "Rows listed": ",.0f"}
    ),
    updates=partial(render_part, "updates", "Dataset", ".2g"),
)
