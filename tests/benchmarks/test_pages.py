"""The published pages equal what the raw results generate."""

import re

import pytest

from benchmarks.harness.discovery import import_experiment, list_experiments
from benchmarks.harness.results import REPOSITORY_ROOT, RESULTS_DIRECTORY
from benchmarks.reporting.headline import render_readme_blocks
from benchmarks.reporting.report import render_blocks, replace_block


@pytest.mark.parametrize("name", list_experiments())
def test_page_matches_raw_results(name):
    actual = (REPOSITORY_ROOT / import_experiment(name).PAGE).read_text("utf-8")
    expected = actual
    for block_name, content in render_blocks(name, RESULTS_DIRECTORY).items():
        expected = replace_block(expected, block_name, content)
    assert actual == expected, "Run `python -m benchmarks report`."


@pytest.mark.parametrize("name", list_experiments())
def test_blocks_render_without_results(name, tmp_path):
    blocks = render_blocks(name, tmp_path)
    assert blocks
    assert not any("<sub>" in content for content in blocks.values())


def test_readme_matches_raw_results():
    actual = (REPOSITORY_ROOT / "README.md").read_text("utf-8")
    expected = actual
    for block_name, content in render_readme_blocks(actual, RESULTS_DIRECTORY).items():
        expected = replace_block(expected, block_name, content)
    assert actual == expected, "Run `python -m benchmarks report`."


def test_every_marker_block_belongs_to_an_experiment():
    experiments = map(import_experiment, list_experiments())
    expected = {(module.PAGE, name) for module in experiments for name in module.BLOCKS}
    actual = {
        (path.relative_to(REPOSITORY_ROOT).as_posix(), name)
        for path in REPOSITORY_ROOT.glob("docs/**/*.md")
        for name in re.findall(r"<!-- /(\S+) -->", path.read_text("utf-8"))
    }
    assert actual == expected
