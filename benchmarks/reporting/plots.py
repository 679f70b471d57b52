"""Plots of the raw results. Each function returns None if there is no data to draw."""

lazy import numpy as np
lazy from matplotlib.figure import Figure

from benchmarks.harness.datasets import DATASETS
from benchmarks.harness.results import Results
from benchmarks.reporting.accuracy_tables import Cell, get_scores
from benchmarks.systems.registry import HDSPACE_SYSTEMS, SYSTEMS

PRIMARY_COLOR = "#d1495b"
SECONDARY_COLOR = "#30638e"
MARKERS = frozendict(zip(SYSTEMS, "opsD^shPov*X<", strict=True))
SCALING_LABELS = frozendict(
    examples="examples (CLINC150)",
    labels="labels (CLINC150, 1,500 examples)",
    words="words per text (newsgroups)",
)


def draw_accuracy_against_speed(results: Results) -> Figure | None:
    accuracy_results = results.open_experiment("accuracy")
    figure = Figure(figsize=(9, 4.4), layout="constrained")
    legend = {}
    for axes, dataset in zip(figure.subplots(1, 2), ("trec6", "banking77")):
        for name, system in SYSTEMS.items():
            microseconds = results.get(dataset, "systems", name, "batch_us")
            scores = get_scores(accuracy_results, name, Cell(dataset))
            if microseconds and scores:
                color = PRIMARY_COLOR if name in HDSPACE_SYSTEMS else SECONDARY_COLOR
                legend[system.title] = axes.scatter(
                    1e6 / microseconds, np.mean(scores), s=70, color=color, marker=MARKERS[name]
                )
        axes.set(title=DATASETS[dataset].title, xscale="log", ylabel="test accuracy (%)")
        axes.set_xlabel("texts per second, from raw text, one thread")
        axes.grid(alpha=0.3)
    if not legend:
        return None
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=3, frameon=False)
    return figure


def draw_scaling(results: Results) -> Figure | None:
    if not results.get():
        return None
    figure = Figure(figsize=(9, 5), layout="constrained")
    measures = {"train_s": "training (s)", "predict_ms": "prediction (ms per text)"}
    columns = figure.subplots(2, 3, sharex="col").T
    for column, (curve, label) in zip(columns, SCALING_LABELS.items()):
        points = results.get(curve, default={})
        sizes = sorted(map(int, points))
        for axes, (measure, unit) in zip(column, measures.items()):
            if times := [points[str(size)][measure] for size in sizes]:
                axes.plot(sizes, times, "o-", color=PRIMARY_COLOR)
                growth = f"{sizes[-1] / sizes[0]:.0f}x {curve}: {times[-1] / times[0]:.1f}x time"
                axes.set_title(growth, fontsize=10)
                axes.set(xlim=0, ylim=(0, 1.15 * max(times)))
            axes.set_ylabel(unit)
            axes.grid(alpha=0.3)
        column[-1].set_xlabel(label)
    return figure


def draw_capacity(results: Results) -> Figure | None:
    """Draw Figure 1 of Karlgren and Kanerva 2018."""
    curves = results.get("capacity")
    if not curves:
        return None
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    panels = figure.subplots(1, len(curves), sharey=True)
    for axes, (width, curve) in zip(panels, curves.items()):
        sizes = np.array(curve["sizes"])
        noise = 2 * int(width) ** -0.5
        for key, expected, color, name in (
            ("members", sizes**-0.5, PRIMARY_COLOR, "features in the sum"),
            ("others", 0 * sizes, SECONDARY_COLOR, "unrelated vectors"),
        ):
            label = f"{name}: theory ± 2σ"
            axes.fill_between(
                sizes, expected - noise, expected + noise, alpha=0.2, lw=0, color=color, label=label
            )
            axes.plot(sizes, expected, color=color, lw=1)
            errors = 2 * np.array(curve[key]["sd"])
            style = {"fmt": "o", "ms": 3, "lw": 0.8, "color": color, "label": "measured ± 2σ"}
            axes.errorbar(sizes, curve[key]["mean"], errors, **style)
        axes.set(title=f"width {int(width):,}", xscale="log", xlabel="features in the sum")
    panels[0].set_ylabel("cosine to the sum")
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=4, frameon=False)
    return figure
