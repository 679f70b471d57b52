"""Test accuracy with the default settings and after `tune_pipeline`."""

import argparse
import json
from typing import Any

lazy import spacy
lazy from spacy.language import Language

from benchmarks.harness.datasets import DATASETS, Dataset, Rows, get_labels, get_texts, load_dataset
from benchmarks.harness.metrics import compute_score
from benchmarks.harness.results import Results
from benchmarks.reporting.tables import format_table
from benchmarks.systems.hdspace import CLASSIFIER, ENCODER
lazy from spacy_hdspace.tuning import TuningReport, tune_pipeline

PAGE = "docs/benchmarks/tuning.md"
DEFAULT_DATASETS = ("trec6", "sst2", "nlupp", "sib200_de", "sib200_th", "sib200_tr")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--datasets", nargs="+", choices=list(DATASETS), default=DEFAULT_DATASETS)
    parser.add_argument("--timeout", type=float, default=60)


def score_pipeline(nlp: Language, rows: Rows) -> float:
    predicted = nlp.get_pipe(CLASSIFIER).predict_labels(get_texts(rows))
    return round(compute_score(predicted, get_labels(rows)), 2)


def measure_dataset(dataset: Dataset, timeout: float) -> dict[str, Any]:
    nlp = spacy.blank("en" if dataset.lang == "en" else "xx")
    nlp.add_pipe(ENCODER)
    # Every test text has a label, so none is rejected.
    config = {"multi_label": dataset.is_multilabel, "reject": 0}
    classifier = nlp.add_pipe(CLASSIFIER, config=config)
    texts = get_texts(dataset.train)
    labels = get_labels(dataset.train)
    tuned = tune_pipeline(nlp, texts, labels, timeout)
    classifier.learn(texts, labels)
    return {
        "default": score_pipeline(nlp, dataset.test),
        "tuned": score_pipeline(tuned, dataset.test),
        "timeout": timeout,
        "report": TuningReport.from_pipeline(tuned).to_dict(),
    }


def run_experiment(options: argparse.Namespace, results: Results) -> None:
    for name in options.datasets:
        results.put(name, value=measure_dataset(load_dataset(name, options.limit), options.timeout))


def format_row(name: str, cell: dict[str, Any]) -> list[str]:
    report = cell["report"]
    reported_gain = report["score"] - report["baseline_score"]
    return [
        DATASETS[name].title,
        f"{cell['default']:.1f}",
        f"{cell['tuned']:.1f}",
        f"{100 * report['score']:.1f} ({100 * reported_gain:+.1f})",
        f"{report['candidate_count']}{'+' * report['timed_out']}",
        f"`{json.dumps(report['changes'])}`" if report["changes"] else "none",
    ]


def render_table(results: Results) -> str:
    rows = [format_row(name, cell) for name, cell in results.get().items()]
    header = ["Data set", "Default", "Tuned", "Reported", "Candidates", "Changes"]
    return format_table(header, rows) if rows else "Not run."


BLOCKS = frozendict(tuning=render_table)
