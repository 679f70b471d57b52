"""Regeneration of the marker blocks in the documentation from the raw results."""

import re
from pathlib import Path

from benchmarks.harness.discovery import import_experiment
from benchmarks.harness.results import Provenance, Results


def replace_block(page: str, name: str, content: str) -> str:
    """Replace the text between `<!-- name -->` and `<!-- /name -->`."""
    start = f"<!-- {name} -->"
    end = f"<!-- /{name} -->"
    pattern = re.compile(f"{re.escape(start)}.*?{re.escape(end)}", re.DOTALL)
    page, match_count = pattern.subn(lambda _: f"{start}\n\n{content}\n\n{end}", page)
    if match_count != 1:
        raise SystemExit(f"The page must contain one {start} ... {end} pair, got {match_count}.")
    return page


def format_caption(sources: set[Provenance]) -> str:
    """Describe the runs behind a block, with one sentence per Python version and machine."""
    runs_by_platform: dict[str, list[Provenance]] = {}
    for run in sorted(sources):
        runs_by_platform.setdefault(f"Python {run.python}; {run.machine}", []).append(run)
    sentences = []
    for platform, runs in runs_by_platform.items():
        commits = ", ".join(dict.fromkeys(run.commit for run in runs))
        dates = " to ".join(dict.fromkeys([runs[0].date, runs[-1].date]))
        sentences.append(f"Commit {commits} ({dates}); {platform}.")
    return f"<sub>{' '.join(sentences)}</sub>"


def render_blocks(experiment_name: str, results_directory: Path) -> dict[str, str]:
    """Return the Markdown of each of an experiment's blocks, with its caption."""
    blocks = {}
    for block_name, render in import_experiment(experiment_name).BLOCKS.items():
        results = Results(results_directory, experiment_name)
        blocks[block_name] = render(results)
        if results.sources:
            blocks[block_name] += f"\n\n{format_caption(results.sources)}"
    return blocks


def update_page(path: Path, blocks: dict[str, str]) -> None:
    page = path.read_text("utf-8")
    for name, content in blocks.items():
        page = replace_block(page, name, content)
    path.write_text(page, "utf-8")
