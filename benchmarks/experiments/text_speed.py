"""Speed of prediction and training against fastText and textcat's BOW model."""

import argparse
import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness.datasets import DATASETS, load_dataset
from benchmarks.harness.results import Results
from benchmarks.reporting.tables import format_grid, format_number, format_speedup, format_table
from benchmarks.systems import text_overheads
from benchmarks.systems.hdspace import HDSpaceVectors
from benchmarks.systems.text_comparisons import (
    CharacterFastText,
    Fixture,
    compare_commands,
    compare_components,
    compare_prediction,
    compare_threads,
    compare_training,
)

PAGE = "docs/benchmarks.md"
SHORT_TEXT_DATASETS = ("trec6", "banking77", "clinc150")
MAIN_DATASETS = (*SHORT_TEXT_DATASETS, "newsgroups")


class Comparison(NamedTuple):
    title: str
    measure: Callable[[Fixture], dict[str, float]]
    datasets: tuple[str, ...] = MAIN_DATASETS


# Training is first, so that the later rows reuse its models.
COMPARISONS = frozendict(
    learn=Comparison("`learn` against fastText", compare_training),
    batch=Comparison("`predict_labels` against fastText", compare_prediction),
    single=Comparison("The same, one text per call", partial(compare_prediction, is_batched=False)),
    vectors=Comparison(
        "`predict_labels` with `en_core_web_lg`'s vectors, against fastText",
        partial(compare_prediction, hdspace_class=HDSpaceVectors),
    ),
    docs=Comparison(
        "Our two components on Docs, against textcat BOW", compare_components, SHORT_TEXT_DATASETS
    ),
    scripts=Comparison(
        "`predict_labels` against fastText", compare_prediction, ("sib200_ru", "sib200_zh")
    ),
    segmented=Comparison(
        "The same, with spaces inserted between characters for fastText",
        partial(compare_prediction, baseline_class=CharacterFastText),
        ("sib200_zh",),
    ),
    multilabel=Comparison("`learn` against fastText one-vs-all", compare_training, ("cooking",)),
    threads=Comparison(
        "`predict_labels`, two threads against one", compare_threads, ("banking77",)
    ),
    command=Comparison(
        "`hdspace predict` against `fasttext predict`, 1,000,000 lines",
        compare_commands,
        ("banking77",),
    ),
)
# The title and the function of each cost that has no baseline. All use Banking77.
OVERHEADS = frozendict(
    first_use=("First use after installing, with compilation (s)", text_overheads.time_first_use),
    load_peak=(
        "Peak memory of loading a model, over its weights",
        text_overheads.measure_load_peak,
    ),
    token_loop=(
        "Reading every `token._.hv` of a 110,000-token Doc (s)",
        partial(text_overheads.time_long_doc, text_overheads.read_token_vectors),
    ),
    sentence_loop=(
        "`clf.classify` on every sentence of that Doc (s)",
        partial(text_overheads.time_long_doc, text_overheads.classify_sentences),
    ),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    rows = [*COMPARISONS, *OVERHEADS]
    datasets = list(dict.fromkeys(*row.datasets for row in COMPARISONS.values()))
    parser.add_argument("--rows", nargs="+", choices=rows, default=rows)
    parser.add_argument("--datasets", nargs="+", choices=datasets, default=datasets)


def run_experiment(options: argparse.Namespace, results: Results) -> None:
    for name in options.datasets:
        with tempfile.TemporaryDirectory() as directory:
            fixture = Fixture(load_dataset(name, options.limit), Path(directory), options.limit)
            for row, comparison in COMPARISONS.items():
                if row in options.rows and name in comparison.datasets:
                    results.put(row, name, value=comparison.measure(fixture))
    for row, (_, measure) in OVERHEADS.items():
        if row in options.rows:
            dataset = load_dataset("banking77", options.limit)
            results.put(row, value=round(measure(dataset, options.limit), 3))


def format_cell(cell: dict[str, float]) -> str:
    microseconds = format_number(1e6 * cell["hdspace_s"] / cell["text_count"], " µs")
    return f"{format_speedup(compute_speedup(cell))} ({microseconds})"


def render_comparisons(results: Results) -> str:
    grid = {}
    other_rows = []
    for row, comparison in COMPARISONS.items():
        cells = results.get(row, default={})
        texts = {
            DATASETS[n].title: format_cell(cells[n]) for n in comparison.datasets if n in cells
        }
        if "trec6" not in comparison.datasets:
            other_rows += [[comparison.title, *item] for item in texts.items()]
        elif cells:
            mean = statistics.geometric_mean(map(compute_speedup, cells.values()))
            grid[comparison.title] = {"Geometric mean": format_speedup(mean)} | texts
    other_table = format_table(["Work", "Dataset", "Ratio"], other_rows) if other_rows else ""
    return f"{format_grid('Work', grid)}\n\n{other_table}".strip()


def render_overheads(results: Results) -> str:
    rows = [[title, format_number(results.get(row))] for row, (title, _) in OVERHEADS.items()]
    return format_table(["Cost", "Banking77"], rows)


def compute_speedup(cell: dict[str, float]) -> float:
    return cell["baseline_s"] / cell["hdspace_s"]


BLOCKS = frozendict({"text-speed": render_comparisons, "text-overheads": render_overheads})
