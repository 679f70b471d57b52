"""The accuracy that `hdspace train` reports during a simulated review loop, against the truth."""

import argparse
from typing import Any, cast

import numpy as np
lazy import spacy

from benchmarks.harness.datasets import DATASETS, Rows, get_labels, get_texts, load_dataset
from benchmarks.harness.results import Results
from benchmarks.reporting.tables import format_table
from benchmarks.systems.hdspace import CLASSIFIER, ENCODER
lazy from spacy_hdspace.cli.accuracy_estimate import estimate_accuracy
lazy from spacy_hdspace.pipeline.classifier.component import Classifier

PAGE = "docs/benchmarks/review-loop.md"
DEFAULT_DATASETS = ("banking77", "trec6", "sst2", "nlupp")
ROUND_COUNT = 6
# The share of the sheet that is labelled at random first, and then in each round of review.
BATCH_FRACTION = 0.05


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--datasets", nargs="+", choices=list(DATASETS), default=DEFAULT_DATASETS)


def simulate_review(sheet: Rows, held_out: Rows, *, multi_label: bool) -> list[dict[str, Any]]:
    batch_size = max(10, round(BATCH_FRACTION * len(sheet)))
    labelled = sheet[:batch_size]
    unlabelled = sheet[batch_size:]
    rounds = []
    for _ in range(ROUND_COUNT):
        nlp = spacy.blank("en")
        nlp.add_pipe(ENCODER)
        config = {"multi_label": multi_label}
        classifier = cast(Classifier, nlp.add_pipe(CLASSIFIER, config=config))
        classifier.learn(get_texts(labelled), get_labels(labelled))
        evaluation = classifier.evaluate()
        texts = get_texts(unlabelled)
        rounds.append(
            {
                "labelled": len(labelled),
                "held_out": classifier.evaluate(get_texts(held_out), get_labels(held_out)).accuracy,
                "estimated": estimate_accuracy(classifier, evaluation, texts).accuracy,
                "cross_validated": evaluation.accuracy,
            }
        )
        selected = set(classifier.select_examples(texts, batch_size))
        labelled = [*labelled, *(unlabelled[index] for index in sorted(selected))]
        unlabelled = [row for index, row in enumerate(unlabelled) if index not in selected]
    return rounds


def run_experiment(options: argparse.Namespace, results: Results) -> None:
    for name in options.datasets:
        dataset = load_dataset(name, options.limit)
        order = np.random.default_rng(0).permutation(len(dataset.train))
        rows = [dataset.train[index] for index in order]
        split = len(rows) // 3
        rounds = simulate_review(rows[split:], rows[:split], multi_label=dataset.is_multilabel)
        results.put(name, value=rounds)


def render_table(results: Results) -> str:
    keys = ("held_out", "estimated", "cross_validated")
    rows = [
        [DATASETS[name].title, f"{cell['labelled']:,}", *(f"{100 * cell[key]:.1f}" for key in keys)]
        for name, rounds in results.get().items()
        for cell in rounds
    ]
    header = ["Data set", "Labelled rows", "Held-out", "Estimated", "Cross-validated"]
    return format_table(header, rows) if rows else "Not run."


BLOCKS = frozendict(review_loop=render_table)
