"""Entry points, the cost of importing the package, and the wheel."""

import os
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import distribution
from pathlib import Path

import pytest

from spacy_hdspace.features.builtin import BUILTIN_FAMILIES

ROOT = Path(__file__).parent.parent


def test_entry_points_load_and_cover_every_builtin_family():
    entry_points = distribution("spacy_hdspace").entry_points
    assert [entry.name for entry in entry_points if not callable(entry.load())] == []
    family_entries = entry_points.select(group="spacy_hdspace_families")
    assert {entry.name: entry.load() for entry in family_entries} == dict(BUILTIN_FAMILIES)


def test_blank_pipeline_imports_neither_numba_nor_scipy():
    code = (
        "import sys, spacy; before = set(sys.modules); spacy.blank('en');"
        "assert 'spacy_hdspace' in sys.modules;"
        "print([name for name in ('numba', 'scipy') if name in set(sys.modules) - before])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.slow
def test_wheel_has_every_file_and_runs_without_a_cache_directory(tmp_path):
    source_directory = tmp_path / "source"
    site_directory = tmp_path / "site"
    package_directory = source_directory / "spacy_hdspace"
    shutil.copytree(
        ROOT / "spacy_hdspace", package_directory, ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source_directory)
    expected = {path.relative_to(source_directory) for path in package_directory.rglob("*.*")}
    # The wheel is built from the sdist, so both are tested.
    subprocess.run([sys.executable, "-m", "build", source_directory], check=True)
    with zipfile.ZipFile(next(source_directory.glob("dist/*.whl"))) as wheel:
        assert expected <= set(map(Path, wheel.namelist()))
        wheel.extractall(site_directory)
    # Permissions do not restrict root, so a regular file takes each cache directory's name.
    for directory in list(site_directory.glob("**/")):
        (directory / "__pycache__").touch()
    code = (
        "import spacy, spacy_hdspace; nlp = spacy.blank('en'); nlp.add_pipe('hdspace');"
        "print(spacy_hdspace.__file__, round(float((nlp('a b')._.hypervector ** 2).sum()), 3))"
    )
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment.update(PYTHONPATH=str(site_directory), HOME=os.devnull, XDG_CACHE_HOME=os.devnull)
    output = subprocess.check_output(
        [sys.executable, "-c", code], env=environment, cwd=site_directory, text=True
    )
    assert output.split() == [str(site_directory / "spacy_hdspace" / "__init__.py"), "1.0"]
