"""The tables of the accuracy experiment, and the summary statistics over datasets."""

import statistics
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from benchmarks.harness.datasets import DATASETS, SIB200_DATASETS
from benchmarks.harness.results import Results
from benchmarks.reporting.tables import NOT_RUN, format_summary, format_table
from benchmarks.systems.registry import BASELINE_SYSTEMS, HDSPACE_SYSTEMS, SYSTEMS

FULL = "full"
SHOT_COUNTS = ("5", "10")
# SST-5 has the sentences of SST-2, which would count twice in a mean.
ACCURACY_DATASETS = tuple(name for name in DATASETS if name != "sst5")
FEW_SHOT_DATASETS = ("trec6", "banking77", "clinc150")
SVM_SYSTEMS = ("svm_word_char", "svm_char")
MAIN_SYSTEMS = (*HDSPACE_SYSTEMS, *SVM_SYSTEMS, "minilm")


class Cell(NamedTuple):
    dataset: str
    shots: str = FULL
    # "test", or "pooled" for the dev and test splits together.
    split: str = "test"

    @property
    def title(self) -> str:
        title = DATASETS[self.dataset].title
        return title if self.shots == FULL else f"{title}, {self.shots}-shot"


FULL_CELLS = tuple(Cell(name) for name in ACCURACY_DATASETS)
FEW_SHOT_CELLS = tuple(Cell(name, shots) for name in FEW_SHOT_DATASETS for shots in SHOT_COUNTS)
POOLED_CELLS = tuple(Cell(name, split="pooled") for name in SIB200_DATASETS)


def get_scores(results: Results, system: str, cell: Cell) -> list[float]:
    return results.get(system, *cell, default=[])


def compute_means(results: Results, system: str, cells: Iterable[Cell]) -> dict[Cell, float]:
    """Return the mean over seeds of each cell that has a result."""
    scores = {cell: get_scores(results, system, cell) for cell in cells}
    return {cell: statistics.mean(values) for cell, values in scores.items() if values}


def compute_differences(
    results: Results, system: str, references: Sequence[str], cells: Sequence[Cell]
) -> dict[Cell, float]:
    """Subtract the best reference's score, in the cells where all systems have a result."""
    reference_means = [compute_means(results, name, cells) for name in references]
    return {
        cell: mean - max(means[cell] for means in reference_means)
        for cell, mean in compute_means(results, system, cells).items()
        if all(cell in means for means in reference_means)
    }


def format_mean_difference(differences: Mapping[Cell, float]) -> str:
    if not differences:
        return NOT_RUN
    return f"{statistics.mean(differences.values()):+.1f} ({len(differences)} sets)"


def format_worst_difference(differences: Mapping[Cell, float]) -> str:
    if not differences:
        return NOT_RUN
    cell = min(differences, key=differences.get)
    return f"{differences[cell]:+.1f} ({cell.title})"


def render_summary(results: Results) -> str:
    def format_column(system: str) -> list[str]:
        from_svm = compute_differences(results, system, SVM_SYSTEMS, FULL_CELLS)
        pooled = compute_differences(results, system, SVM_SYSTEMS, POOLED_CELLS)
        from_blank = compute_differences(results, system, ["blank"], FULL_CELLS)
        from_minilm = compute_differences(results, system, ["minilm"], FULL_CELLS + FEW_SHOT_CELLS)
        return [
            format_mean_difference(from_svm),
            format_worst_difference(from_svm),
            format_mean_difference(pooled),
            "" if system == "blank" else format_worst_difference(from_blank),
            format_worst_difference(from_minilm) if system == "sentence" else "",
        ]

    titles = [
        "From the better SVM: mean",
        "From the better SVM: worst set",
        "From the better SVM: SIB-200 mean, dev and test pooled",
        "From blank: worst set",
        "From MiniLM + logistic regression: worst cell, few-shot included",
    ]
    header = ["Difference in points", *(system.title for system in HDSPACE_SYSTEMS.values())]
    return format_table(header, zip(titles, *map(format_column, HDSPACE_SYSTEMS)))


def format_scores(
    results: Results, systems: Sequence[str], cells: Iterable[Cell]
) -> list[list[str]]:
    """Return one row per cell that has a result, with the best score of all systems in bold."""
    rows = []
    for cell in cells:
        scores = {name: get_scores(results, name, cell) for name in SYSTEMS}
        means = {
            name: round(statistics.mean(values), 1) for name, values in scores.items() if values
        }
        if means.keys().isdisjoint(systems):
            continue
        row = [cell.title]
        for name in systems:
            summary = format_summary(scores[name]) if scores[name] else "-"
            row.append(f"**{summary}**" if means.get(name) == max(means.values()) else summary)
        rows.append(row)
    return rows


def format_score_table(results: Results, systems: Sequence[str], cells: Iterable[Cell]) -> str:
    header = ["Dataset", *(SYSTEMS[name].title for name in systems)]
    return format_table(header, format_scores(results, systems, cells))


def render_main_table(results: Results) -> str:
    return format_score_table(results, MAIN_SYSTEMS, FULL_CELLS)


def render_other_baselines(results: Results) -> str:
    systems = [name for name in BASELINE_SYSTEMS if name not in MAIN_SYSTEMS]
    return format_score_table(results, systems, FULL_CELLS + FEW_SHOT_CELLS)


def render_few_shot(results: Results) -> str:
    return format_score_table(results, MAIN_SYSTEMS, FEW_SHOT_CELLS)


def render_losses(results: Results) -> str:
    """Compare each of our systems with the baselines that use no more pretraining than it."""
    lines = []
    for name, system in HDSPACE_SYSTEMS.items():
        baselines = [
            baseline_name
            for baseline_name, baseline in BASELINE_SYSTEMS.items()
            if system.uses_sentence_model or not baseline.uses_sentence_model
        ]
        losses = []
        for cell, mean in compute_means(results, name, FULL_CELLS + FEW_SHOT_CELLS).items():
            scores = {baseline: get_scores(results, baseline, cell) for baseline in baselines}
            means = {key: statistics.mean(values) for key, values in scores.items() if values}
            best = max(means, key=means.get, default=None)
            if best and (gap := round(means[best] - mean, 1)) > 0:
                losses.append(f"{cell.title}: {gap} behind {SYSTEMS[best].title}")
        if losses:
            lines.append(f"- **{system.title}.** {'; '.join(losses)}.")
    return "\n".join(lines) or "None of the measured cells."
