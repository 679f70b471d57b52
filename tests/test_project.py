"""The TREC workflow of project.yml, on the real data, and the demo."""

import json
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from scripts import trec
from tests.conftest import skip_or_fail_test

ROOT = Path(__file__).parent.parent


@pytest.fixture
def project_directory(tmp_path):
    for name in ("configs", "scripts"):
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "project.yml", tmp_path)
    return tmp_path


@pytest.fixture
def corrupt_data_directory(tmp_path, monkeypatch):
    (tmp_path / "data" / "trec").mkdir(parents=True)
    (tmp_path / "data" / "trec" / "train_5500.label").write_text("DESC:def What is it ?\n")
    monkeypatch.setenv("HDSPACE_DATA", str(tmp_path / "data"))


def run_workflow(directory):
    command = [sys.executable, "-m", "spacy", "project", "run", "all", directory]
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


@pytest.mark.slow
def test_workflow_reaches_minimum_accuracy_and_builds_wheels(project_directory, load_english):
    try:
        trec.fetch_assets(project_directory / "assets")
    except SystemExit as error:
        skip_or_fail_test(str(error))
    process = run_workflow(project_directory)
    assert process.returncode == 0, process.stdout
    for level, min_accuracy in (("coarse", 0.92), ("fine", 0.855)):
        scores = json.loads((project_directory / "metrics" / f"{level}.json").read_text())
        assert scores["cats_micro_f"] >= min_accuracy
    assert len(list(project_directory.glob("packages/*/dist/*.whl"))) == 2


@pytest.mark.slow
def test_corrupt_asset_stops_workflow(project_directory, corrupt_data_directory):
    process = run_workflow(project_directory)
    assert process.returncode != 0
    assert "train_5500.label is corrupt" in process.stdout


def test_corrupt_asset_is_not_copied(tmp_path, corrupt_data_directory):
    with pytest.raises(SystemExit, match="train_5500.label is corrupt"):
        trec.fetch_assets(tmp_path / "assets")
    assert not (tmp_path / "assets").exists()


def test_demo_rejects_only_nonsense_text(load_english, capsys):
    runpy.run_path(str(ROOT / "examples" / "demo.py"))
    output = capsys.readouterr().out
    assert "'qwzx vbnm' -> None" in output
    assert output.count("-> None") == 1
