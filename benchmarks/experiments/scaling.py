"""Time on a blank pipeline as the example count, label count or text length grows tenfold."""

import argparse
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness.datasets import (
    Dataset,
    Rows,
    get_labels,
    get_texts,
    load_dataset,
    sample_few_shot,
    sample_items,
)
from benchmarks.harness.results import Results
from benchmarks.harness.timing import round_values, time_best_call, time_interleaved
from benchmarks.reporting.plots import draw_scaling
from benchmarks.systems.hdspace import HDSpaceBlank
from benchmarks.systems.serving import set_up_batch_prediction

PAGE = "docs/benchmarks.md"
FIGURES = frozendict({"docs/img/scaling.png": draw_scaling})
SCALE_FACTORS = (1, 2, 5, 10)
MAX_WORD_COUNT = 400


class Workload(NamedTuple):
    size: int
    train: Rows
    test: Rows


def scale_examples(dataset: Dataset, factor: int) -> Workload:
    rows = sample_few_shot(dataset.train, 10 * factor, seed=0)
    return Workload(len(rows), rows, sample_items(dataset.test, 2000))


def scale_labels(dataset: Dataset, factor: int) -> Workload:
    """The example count is constant, so each label has fewer examples."""
    all_labels = sorted(set(get_labels(dataset.train)))
    labels = set(sample_items(all_labels, len(all_labels))[: len(all_labels) * factor // 10])
    rows = sample_few_shot([row for row in dataset.train if row[1] in labels], 100 // factor, 0)
    return Workload(len(labels), rows, sample_items(dataset.test, 2000))


def scale_text_length(dataset: Dataset, factor: int) -> Workload:
    """Every factor uses the same messages, truncated to a different word count."""
    word_count = MAX_WORD_COUNT * factor // 10

    def truncate_rows(rows: Rows, count: int) -> Rows:
        long_rows = sample_items([r for r in rows if len(r[0].split()) >= MAX_WORD_COUNT], count)
        return [(" ".join(text.split()[:word_count]), label) for text, label in long_rows]

    return Workload(
        word_count, truncate_rows(dataset.train, 1000), truncate_rows(dataset.test, 300)
    )


CURVES = frozendict(
    examples=("clinc150", scale_examples),
    labels=("clinc150", scale_labels),
    words=("newsgroups", scale_text_length),
)


def measure_workload(workload: Workload) -> dict[str, float]:
    system = HDSpaceBlank("en", is_timed=True)
    train_seconds = time_best_call(partial(system.train_model, workload.train), max_repeats=3)
    texts = get_texts(workload.test)
    warm_up_texts = get_texts(sample_items(workload.train, 500))
    with tempfile.TemporaryDirectory() as directory:
        system.save_model(Path(directory))
        setup = partial(set_up_batch_prediction, system, Path(directory), warm_up_texts, texts)
        predict_seconds = time_interleaved({"batch": setup}, max_rounds=3)["batch"]
    return round_values(
        {"train_s": train_seconds, "predict_ms": 1e3 * predict_seconds / len(texts)}
    )


def run_experiment(options: argparse.Namespace, results: Results) -> None:
    for curve, (dataset_name, scale_workload) in CURVES.items():
        dataset = load_dataset(dataset_name, options.limit)
        # The first training loads the kernels.
        HDSpaceBlank("en", is_timed=True).train_model(sample_items(dataset.train, 50))
        workloads = (scale_workload(dataset, factor) for factor in SCALE_FACTORS)
        results.put(curve, value={load.size: measure_workload(load) for load in workloads})


def render_image(results: Results) -> str:
    if not results.get():
        return "Not run."
    return "![Time as examples, labels and text length grow](img/scaling.png)"


BLOCKS = frozendict(scaling=render_image)
