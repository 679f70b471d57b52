"""Tables, plots and the README's blocks, from synthetic results."""

import pytest

from benchmarks.experiments import ablation, speed, text_speed
from benchmarks.harness.results import Provenance, Results
from benchmarks.reporting import accuracy_tables, headline, plots, report


def put_scores(results, dataset, **scores_by_system):
    for system, scores in scores_by_system.items():
        results.put(system, dataset, "full", "test", value=scores)


def get_cells(table, title):
    (row,) = [line for line in table.splitlines() if line.startswith(f"| {title} |")]
    return [cell.strip() for cell in row.split("|")[2:-1]]


def test_accuracy_table_shows_spread_missing_cells_and_best_score(results):
    put_scores(results, "trec6", blank=[89, 90, 91], svm_word_char=[92])
    cells = get_cells(accuracy_tables.render_main_table(results), "TREC-6")
    assert cells == ["90.0 ±1.0 (3)", "-", "-", "-", "-", "**92.0**", "-", "-"]


@pytest.fixture
def three_dataset_results(results):
    put_scores(results, "trec6", blank=[90], lg=[93], svm_word_char=[87], svm_char=[85])
    put_scores(results, "sst2", blank=[80], lg=[79.5], svm_word_char=[70], svm_char=[81])
    put_scores(results, "cooking", blank=[10], svm_word_char=[50])
    return results


@pytest.mark.parametrize(
    ("title", "column", "expected"),
    [
        ("From the better SVM: mean", 0, "+1.0 (2 sets)"),
        ("From the better SVM: worst set", 0, "-1.0 (SST-2)"),
        ("From the better SVM: mean", 1, "not run"),
        ("From blank: worst set", 3, "-0.5 (SST-2)"),
    ],
)
def test_summary_uses_better_svm_on_common_datasets(three_dataset_results, title, column, expected):
    table = accuracy_tables.render_summary(three_dataset_results)
    assert get_cells(table, title)[column] == expected


def test_headline_averages_both_sides_over_same_datasets(three_dataset_results):
    text = headline.render_mean(three_dataset_results.directory)
    for expected in ("Over 2 public", "scores **85.0**", "averages **84.0**", "ahead on 1 "):
        assert expected in text


def test_losses_name_best_baseline_and_omit_wins(results):
    put_scores(
        results, "trec6", blank=[90], sm=[93], svm_word=[91], svm_word_char=[92], minilm=[99]
    )
    expected = "- **hdspace, blank.** TREC-6: 2 behind word + character SVM."
    assert accuracy_tables.render_losses(results) == expected


def test_speed_ratio_above_one_means_faster(results):
    times = {"blank": {"batch_us": 100, "train_s": 4}, "textcat": {"batch_us": 600, "train_s": 2}}
    results.put("trec6", "systems", value=times)
    table = speed.render_ratios(results)
    assert get_cells(table, "Batch: spaCy textcat, default")[:2] == ["6x", "not run"]
    assert get_cells(table, "Training: spaCy textcat, default")[0] == "**0.50x**"


def test_text_speed_table_shows_geometric_mean(results):
    for dataset, baseline_seconds in (("trec6", 2), ("banking77", 8)):
        cell = {"hdspace_s": 1, "baseline_s": baseline_seconds, "text_count": 500_000}
        results.put("batch", dataset, value=cell)
    cells = get_cells(text_speed.render_comparisons(results), "`predict_labels` against fastText")
    assert cells == ["4x", "2x (2 µs)", "8x (2 µs)"]


def test_ablation_table_shows_changes_from_default(results):
    variants = {"default": [90], "without words": [88.5], "width 2048": [90.5]}
    results.put("lg", "trec6", value=variants)
    table = ablation.render_tables(results)
    assert [get_cells(table, variant)[0] for variant in variants] == ["90.0", "-1.5", "+0.5"]


def test_speed_plot_requires_accuracy_and_speed(results):
    speed_results = Results(results.directory, "speed")
    speed_results.put("trec6", "systems", "blank", "batch_us", value=1000)
    assert plots.draw_accuracy_against_speed(speed_results) is None
    put_scores(results, "trec6", blank=[90])
    (points,) = plots.draw_accuracy_against_speed(speed_results).axes[0].collections
    assert points.get_offsets().tolist() == [[1000, 90]]


def test_caption_names_each_commit_and_platform():
    sources = {
        Provenance("2027-01-02", "bbb", "3.15.1", "x86", ""),
        Provenance("2027-01-01", "aaa", "3.15.1", "x86", ""),
        Provenance("2026-01-01", "ccc", "3.11.7", "x86", ""),
    }
    assert report.format_caption(sources) == (
        "<sub>Commit ccc (2026-01-01); Python 3.11.7; x86. "
        "Commit aaa, bbb (2027-01-01 to 2027-01-02); Python 3.15.1; x86.</sub>"
    )


def test_page_without_closing_marker_is_refused():
    with pytest.raises(SystemExit, match="ratios"):
        report.replace_block("<!-- ratios --> text", "ratios", "table")
