"""Training time, prediction time, memory and size of each system."""

import argparse
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from benchmarks.harness.datasets import DATASETS, Dataset, get_texts, load_dataset, sample_items
from benchmarks.harness.results import Results
from benchmarks.harness.timing import (
    read_memory_megabytes,
    round_values,
    run_in_subprocess,
    time_call,
    time_interleaved,
)
from benchmarks.reporting.accuracy_tables import FULL
from benchmarks.reporting.plots import draw_accuracy_against_speed
from benchmarks.reporting.tables import compute_ratio, format_number, format_speedup, format_table
from benchmarks.systems import overheads
from benchmarks.systems.base import Settings, System
from benchmarks.systems.registry import SYSTEMS, add_systems_argument
from benchmarks.systems.serving import predict_individually, reload_and_warm_up

PAGE = "docs/benchmarks.md"
FIGURES = frozendict({"docs/img/accuracy-speed.png": draw_accuracy_against_speed})
SPEED_DATASETS = ("trec6", "banking77", "newsgroups")
# The text_speed experiment times fastText's tutorial settings.
SPEED_SYSTEMS = tuple(name for name in SYSTEMS if name not in ("fasttext25", "svm_char"))
LONG_TEXT_SYSTEMS = ("blank", "svm_word", "svm_word_char")
PRETRAINED_SYSTEMS = ("sm", "lg", "sentence", "minilm")
COST_COLUMNS = frozendict(
    train_s="Training (s)",
    batch_us="Batch (µs per text)",
    batch_again_us="Batch, known words",
    single_us="One text (µs)",
    peak_mb="Peak memory (MB)",
    size_mb="On disk (MB)",
)
RATIO_TITLES = frozendict(train_s="Training", batch_us="Batch", single_us="One text")
RATIO_BASELINES = ("textcat", "svm_word_char", "svm_word")
OVERHEAD_KEYS = frozendict(
    {
        "Time added to `en_core_web_sm` (%)": ("sm", "added_percent"),
        "Memory retained on a 10-token Doc (bytes)": ("blank", "doc_bytes"),
        "Time added to a new process's first prediction (s)": ("blank", "first_prediction_s"),
    }
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_systems_argument(parser, default=SPEED_SYSTEMS)
    parser.add_argument("--datasets", nargs="+", choices=SPEED_DATASETS, default=SPEED_DATASETS)


def sample_timed_texts(name: str, dataset: Dataset) -> list[str]:
    is_slow = name in PRETRAINED_SYSTEMS or DATASETS[dataset.name].has_long_texts
    return get_texts(sample_items(dataset.test, 500 if is_slow else 4000))


def measure_training(
    name: str, dataset: Dataset, settings: Settings, directory: Path
) -> dict[str, float]:
    """Time the training, and save the model to `directory`."""
    system: System

    def set_up_training(rows=dataset.train):
        nonlocal system
        system = SYSTEMS[name](dataset.lang, is_timed=True)
        return partial(system.train_model, rows, **settings)

    # Imports, compiled kernels and pretrained weights load here, outside every timing.
    set_up_training(sample_items(dataset.train, 50))()
    values = time_interleaved({"train_s": set_up_training}, timeout=10)
    texts = sample_timed_texts(name, dataset)
    system.predict_labels(texts)
    values["peak_mb"] = read_memory_megabytes()
    directory.mkdir()
    system.save_model(directory)
    values["size_mb"] = sum(p.stat().st_size for p in directory.rglob("*") if p.is_file()) / 1e6
    if name == "blank" and not DATASETS[dataset.name].has_long_texts:
        values["first_prediction_s"] = overheads.time_first_prediction(directory, texts[0])
        values["doc_bytes"] = overheads.measure_doc_bytes(system, texts)
    elif name == "sm":
        values["added_percent"] = overheads.measure_added_percent(system, texts)
    return values


def time_prediction_round(name: str, dataset: Dataset, directory: Path) -> dict[str, float]:
    """Return microseconds per text: for new texts, and again when all their words are cached."""
    system = SYSTEMS[name](dataset.lang, is_timed=True)
    texts = sample_timed_texts(name, dataset)
    warm_up_count = 1000 if DATASETS[dataset.name].has_long_texts else 5000
    if name in PRETRAINED_SYSTEMS:
        warm_up_count = 200
    warm_up_texts = get_texts(sample_items(dataset.train, warm_up_count))
    single_texts = texts[:300]
    reload_and_warm_up(system, directory, warm_up_texts)
    single_seconds = time_call(partial(predict_individually, system, single_texts))
    reload_and_warm_up(system, directory, warm_up_texts)
    predict_batch = partial(system.predict_labels, texts)
    return {
        "single_us": 1e6 * single_seconds / len(single_texts),
        "batch_us": 1e6 * time_call(predict_batch) / len(texts),
        "batch_again_us": 1e6 * time_call(predict_batch) / len(texts),
    }


def measure_prediction(
    names: list[str], dataset: Dataset, directory: Path, round_count: int
) -> dict[str, dict[str, float]]:
    """The systems alternate, so that a change in machine load affects all of them."""
    best_times: dict[str, dict[str, float]] = {name: {} for name in names}
    for _ in range(round_count):
        for name, best in best_times.items():
            for key, value in time_prediction_round(name, dataset, directory / name).items():
                best[key] = min(value, best.get(key, value))
    return best_times


def measure_systems(names: list[str], dataset: Dataset, results: Results) -> dict[str, dict]:
    accuracy_results = results.open_experiment("accuracy")
    values = {}
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        for name in names:
            settings = accuracy_results.get(name, dataset.name, FULL, "settings", default={})
            if SYSTEMS[name].grid and not settings:
                settings = SYSTEMS[name](dataset.lang).tune_settings(dataset.fit, dataset.dev)
            arguments = name, dataset, settings, directory / name
            values[name] = run_in_subprocess(measure_training, *arguments)
        slow_names = [name for name in names if name in PRETRAINED_SYSTEMS]
        fast_names = [name for name in names if name not in slow_names]
        fast_round_count = 2 if DATASETS[dataset.name].has_long_texts else 5
        for group, round_count in ((fast_names, fast_round_count), (slow_names, 1)):
            times = run_in_subprocess(measure_prediction, group, dataset, directory, round_count)
            for name in group:
                values[name] = round_values(values[name] | times[name])
    return values


def run_experiment(options: argparse.Namespace, results: Results) -> None:
    for dataset_name in options.datasets:
        dataset = load_dataset(dataset_name, options.limit)
        has_long_texts = DATASETS[dataset_name].has_long_texts
        names = [n for n in options.systems if not has_long_texts or n in LONG_TEXT_SYSTEMS]
        # All of a dataset's timings are replaced together, so that no ratio mixes two runs.
        results.put(dataset_name, "systems", value=measure_systems(names, dataset, results))
        if "blank" in names and not has_long_texts and find_spec("torchhd"):
            texts = get_texts(sample_items(dataset.test, 500))
            rates = run_in_subprocess(overheads.measure_dense_encoding, texts)
            results.put(dataset_name, "dense_encoding", value=round_values(rates))


def get_speedup(results: Results, dataset: str, baseline: str, key: str) -> float | None:
    times = (results.get(dataset, "systems", name, key) for name in (baseline, "blank"))
    return compute_ratio(*times)


def render_ratios(results: Results) -> str:
    rows = [
        [
            f"{title}: {SYSTEMS[baseline].title}",
            *(format_speedup(get_speedup(results, name, baseline, key)) for name in SPEED_DATASETS),
        ]
        for key, title in RATIO_TITLES.items()
        for baseline in RATIO_BASELINES
    ]
    dense_row = ["Dense encoding: torchhd"]
    for name in SPEED_DATASETS:
        rates = results.get(name, "dense_encoding", default={})
        ratio = compute_ratio(rates.get("hdspace_per_s"), rates.get("torchhd_per_s"))
        dense_row.append(format_speedup(ratio))
    header = ["Work: baseline", *(DATASETS[name].title for name in SPEED_DATASETS)]
    return format_table(header, [*rows, dense_row])


def render_costs(results: Results) -> str:
    tables = []
    for dataset in SPEED_DATASETS:
        values = results.get(dataset, "systems", default={})
        rows = [
            [system.title, *(format_number(values[name].get(key)) for key in COST_COLUMNS)]
            for name, system in SYSTEMS.items()
            if name in values
        ]
        tables.append(format_table([DATASETS[dataset].title, *COST_COLUMNS.values()], rows))
    return "\n\n".join(tables)


def render_overheads(results: Results) -> str:
    datasets = [name for name in SPEED_DATASETS if not DATASETS[name].has_long_texts]
    rows = [
        [title, *(format_number(results.get(name, "systems", *keys)) for name in datasets)]
        for title, keys in OVERHEAD_KEYS.items()
    ]
    return format_table(["Overhead", *(DATASETS[name].title for name in datasets)], rows)


BLOCKS = frozendict(ratios=render_ratios, costs=render_costs, overheads=render_overheads)
