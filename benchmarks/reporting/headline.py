"""The generated blocks of the README, which summarize the benchmarks page."""

import statistics
from pathlib import Path

from benchmarks.experiments import text_speed
from benchmarks.harness.results import Results
from benchmarks.reporting.accuracy_tables import (
    FULL_CELLS,
    SVM_SYSTEMS,
    Cell,
    compute_differences,
    compute_means,
)
from benchmarks.reporting.tables import format_number, format_table
from benchmarks.systems.registry import SYSTEMS

TABLE_CELLS = tuple(map(Cell, ("trec6", "trec50", "banking77", "clinc150", "sst2")))
TABLE_SYSTEMS = frozendict(
    blank="**hdspace** on `spacy.blank`",
    lg="**hdspace** on `en_core_web_lg`",
    sentence="**hdspace** on `en_core_web_lg`, with MiniLM",
    textcat="spaCy's default textcat",
    svm_word_char="TF-IDF word + character SVM",
    minilm=SYSTEMS["minilm"].title,
)
SPEED_TITLES = frozendict(
    batch="Prediction, against fastText",
    single="Prediction of one text per call, against fastText",
    learn="Training, against fastText",
    docs="Components on Docs, against textcat BOW",
)


def render_mean(results_directory: Path) -> str:
    results = Results(results_directory, "accuracy")
    differences = compute_differences(results, "blank", SVM_SYSTEMS, FULL_CELLS)
    if not differences:
        return "Not run."
    mean = statistics.mean(compute_means(results, "blank", differences).values())
    svm_mean = mean - statistics.mean(differences.values())
    win_count = sum(difference > 0 for difference in differences.values())
    return (
        f"Over {len(differences)} public datasets, a blank pipeline with default settings scores "
        f"**{mean:.1f}** on average (accuracy, or micro-F1 where multi-label).\nThe better of two "
        f"tuned TF-IDF SVMs on each dataset averages **{svm_mean:.1f}**; hdspace is ahead on "
        f"{win_count} of them."
    )


def render_accuracy(results_directory: Path) -> str:
    results = Results(results_directory, "accuracy")
    rows = []
    for name, title in TABLE_SYSTEMS.items():
        means = compute_means(results, name, TABLE_CELLS)
        rows.append([title, *(f"{means[c]:.1f}" if c in means else "-" for c in TABLE_CELLS)])
    return format_table(["Test accuracy (%)", *(cell.title for cell in TABLE_CELLS)], rows)


def render_speed(results_directory: Path) -> str:
    text_results = Results(results_directory, "text_speed")
    ratios_by_title = {
        title: list(map(text_speed.compute_speedup, text_results.get(row, default={}).values()))
        for row, title in SPEED_TITLES.items()
    }
    rows = [
        [
            title,
            format_number(statistics.geometric_mean(ratios), "x"),
            f"{format_number(min(ratios), 'x')} to {format_number(max(ratios), 'x')}",
        ]
        for title, ratios in ratios_by_title.items()
        if ratios
    ]
    return format_table(["Speed on a blank pipeline, one thread", "Geometric mean", "Range"], rows)


README_BLOCKS = frozendict(
    {
        "headline-mean": render_mean,
        "headline-accuracy": render_accuracy,
        "headline-speed": render_speed,
    }
)


def render_readme_blocks(readme: str, results_directory: Path) -> dict[str, str]:
    """Return the Markdown of each block whose marker is in the text `readme`."""
    return {
        name: render(results_directory)
        for name, render in README_BLOCKS.items()
        if f"<!-- {name} -->" in readme
    }
