"""Run one experiment and regenerate its tables, or regenerate all tables with `report`."""

import argparse
import os
import sys
from pathlib import Path

from benchmarks.harness.discovery import import_experiment, list_experiments
from benchmarks.harness.results import REPOSITORY_ROOT, RESULTS_DIRECTORY, Results
from benchmarks.reporting.report import render_blocks, update_page
lazy from benchmarks.reporting.headline import render_readme_blocks

THREADED_LIBRARIES = ("OMP", "OPENBLAS", "MKL", "BLIS", "RAYON")


def parse_options(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="NAME")
    commands.add_parser("report", help="Regenerate every table and plot from the raw results.")
    names = list_experiments()
    # Only the requested experiment is imported, unless all are needed for the help text.
    for name in [name for name in names if name in argv[:1]] or names:
        experiment = import_experiment(name)
        command = commands.add_parser(
            name, help=experiment.__doc__.splitlines()[0], description=experiment.__doc__
        )
        command.add_argument("--limit", type=int, help="maximum rows per split, for a smoke test")
        command.add_argument(
            "--results",
            type=Path,
            default=RESULTS_DIRECTORY,
            help="directory of the JSON files; with another one, tables are printed, not published",
        )
        if hasattr(experiment, "add_arguments"):
            experiment.add_arguments(command)
    options = parser.parse_args(argv)
    if getattr(options, "limit", None) and options.results.resolve() == RESULTS_DIRECTORY.resolve():
        parser.error("--limit requires a separate --results directory.")
    return options


def publish_results(name: str) -> None:
    experiment = import_experiment(name)
    update_page(REPOSITORY_ROOT / experiment.PAGE, render_blocks(name, RESULTS_DIRECTORY))
    for path, draw_figure in getattr(experiment, "FIGURES", {}).items():
        if figure := draw_figure(Results(RESULTS_DIRECTORY, name)):
            figure.savefig(REPOSITORY_ROOT / path, dpi=100)
    readme_path = REPOSITORY_ROOT / "README.md"
    update_page(
        readme_path, render_readme_blocks(readme_path.read_text("utf-8"), RESULTS_DIRECTORY)
    )


def main(argv: list[str]) -> None:
    options = parse_options(argv)
    if options.command == "report":
        for name in list_experiments():
            publish_results(name)
        return
    name = options.command
    import_experiment(name).run_experiment(options, Results(options.results, name))
    if options.results.resolve() == RESULTS_DIRECTORY.resolve():
        publish_results(name)
    else:
        print(*render_blocks(name, options.results).values(), sep="\n\n")


if __name__ == "__main__":
    # Libraries read these variables on import, which happens inside main().
    os.environ.update({f"{library}_NUM_THREADS": "1" for library in THREADED_LIBRARIES})
    main(sys.argv[1:])
