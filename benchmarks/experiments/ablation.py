"""Dev accuracy without each feature family, and at smaller widths."""

import argparse
import statistics
from collections.abc import Sequence

from benchmarks.harness.datasets import DATASETS, Dataset, load_dataset
from benchmarks.harness.results import Results
from benchmarks.reporting.tables import format_grid, format_summary
from benchmarks.systems.hdspace import HDSpaceBlank
from benchmarks.systems.registry import HDSPACE_SYSTEMS, open_embedding_cache

PAGE = "docs/benchmarks/ablation.md"
# `lg` has the most families and is the slowest, so it runs on one dataset by default.
DEFAULT_DATASETS = frozendict(blank=("trec6", "banking77", "sst2"), lg=("trec6",))
WIDTHS = (2048, 16384, 65536)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    systems = list(HDSPACE_SYSTEMS)
    parser.add_argument("--systems", nargs="+", choices=systems, default=list(DEFAULT_DATASETS))
    parser.add_argument("--datasets", nargs="+", choices=list(DATASETS))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])


def measure_variants(
    system_class: type[HDSpaceBlank], dataset: Dataset, seeds: Sequence[int]
) -> dict[str, list[float]]:
    default_system = system_class(dataset.lang)
    default_system.add_components()
    # These datasets have no context.
    families = sorted(default_system.encoder.families.keys() - {"context"})
    variants = {
        "default": {},
        **{f"without {family}": {"weights": {family: 0}} for family in families},
        **{f"width {width}": {"width": width} for width in WIDTHS},
    }
    scores: dict[str, list[float]] = {variant: [] for variant in variants}
    for variant, settings in variants.items():
        for seed in seeds:
            system = system_class(dataset.lang, seed)
            system.train_model(dataset.fit, **settings)
            scores[variant].append(round(system.score_rows(dataset.dev), 2))
    return scores


def run_experiment(options: argparse.Namespace, results: Results) -> None:
    with open_embedding_cache(options.systems):
        for name in options.systems:
            system_class = HDSPACE_SYSTEMS[name]
            for dataset_name in options.datasets or DEFAULT_DATASETS.get(name, ["trec6"]):
                dataset = load_dataset(dataset_name, options.limit)
                if system_class.is_applicable(dataset):
                    system_class.load_annotations(dataset)
                    scores = measure_variants(system_class, dataset, options.seeds)
                    results.put(name, dataset_name, value=scores)


def render_tables(results: Results) -> str:
    tables = []
    for name, scores_by_dataset in results.get().items():
        grid: dict[str, dict[str, str]] = {}
        for dataset, scores_by_variant in scores_by_dataset.items():
            default_mean = statistics.mean(scores_by_variant["default"])
            for variant, scores in scores_by_variant.items():
                change = f"{statistics.mean(scores) - default_mean:+.1f}"
                cell = format_summary(scores) if variant == "default" else change
                grid.setdefault(variant, {})[DATASETS[dataset].title] = cell
        tables.append(format_grid(HDSPACE_SYSTEMS[name].title, grid))
    return "\n\n".join(tables) or "Not run."


BLOCKS = frozendict(ablation=render_tables)
