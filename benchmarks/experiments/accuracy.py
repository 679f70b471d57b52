"""Test accuracy of every system on every dataset, with all training rows and few-shot."""

import argparse
import itertools
from collections.abc import Sequence
from typing import Any

from benchmarks.harness.datasets import (
    DATASETS,
    SIB200_DATASETS,
    Dataset,
    load_dataset,
    sample_few_shot,
)
from benchmarks.harness.results import Results
from benchmarks.reporting import accuracy_tables
from benchmarks.reporting.accuracy_tables import (
    ACCURACY_DATASETS,
    FEW_SHOT_DATASETS,
    FULL,
    SHOT_COUNTS,
)
from benchmarks.systems.base import System
from benchmarks.systems.registry import SYSTEMS, add_systems_argument, open_embedding_cache

PAGE = "docs/benchmarks.md"
BLOCKS = frozendict(
    {
        "accuracy-summary": accuracy_tables.render_summary,
        "accuracy": accuracy_tables.render_main_table,
        "accuracy-other": accuracy_tables.render_other_baselines,
        "few-shot": accuracy_tables.render_few_shot,
        "losses": accuracy_tables.render_losses,
    }
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_systems_argument(parser, default=SYSTEMS)
    parser.add_argument("--datasets", nargs="+", choices=list(DATASETS), default=ACCURACY_DATASETS)
    shots = [FULL, *SHOT_COUNTS]
    parser.add_argument("--shots", nargs="+", choices=shots, default=shots)
    parser.add_argument("--seeds", nargs="+", type=int, help="default: those of each system")
    parser.add_argument("--slow", action="store_true", help="run neural systems on long texts too")
    parser.add_argument("--missing", action="store_true", help="skip cells that have a result")


def measure_cell(
    system_class: type[System], dataset: Dataset, shots: str, seeds: Sequence[int]
) -> dict[str, Any]:
    """Tune with the first seed, then train and test with each seed."""
    cell: dict[str, Any] = {}
    settings = None
    for seed in seeds:
        # Few-shot rows come from `fit`, so that none of them is in `dev`.
        fit = dataset.fit if shots == FULL else sample_few_shot(dataset.fit, int(shots), seed)
        train = dataset.train if shots == FULL else fit
        system = system_class(dataset.lang, seed)
        is_trained = False
        if settings is None and system.grid:
            settings = system.tune_settings(fit, dataset.dev)
            cell["settings"] = settings
            is_trained = train == fit
        if not is_trained:
            system.train_model(train, **(settings or {}))
        cell.setdefault("test", []).append(round(system.score_rows(dataset.test), 2))
        if dataset.name in SIB200_DATASETS:
            pooled_score = system.score_rows(dataset.dev + dataset.test)
            cell.setdefault("pooled", []).append(round(pooled_score, 2))
    return cell


def run_experiment(options: argparse.Namespace, results: Results) -> None:
    with open_embedding_cache(options.systems):
        for dataset_name, system_name in itertools.product(options.datasets, options.systems):
            dataset = load_dataset(dataset_name, options.limit)
            system_class = SYSTEMS[system_name]
            is_slow = system_class.is_neural and DATASETS[dataset_name].has_long_texts
            if not system_class.is_applicable(dataset) or (is_slow and not options.slow):
                continue
            pending_shots = [
                shots
                for shots in options.shots
                if shots == FULL or dataset_name in FEW_SHOT_DATASETS
                if not (options.missing and results.get(system_name, dataset_name, shots))
            ]
            if pending_shots:
                system_class.load_annotations(dataset)
            for shots in pending_shots:
                seeds = system_class.seeds if shots == FULL else system_class.few_shot_seeds
                cell = measure_cell(system_class, dataset, shots, options.seeds or seeds)
                results.put(system_name, dataset_name, shots, value=cell)
