"""Raw results: one JSON file per experiment, with the provenance of every cell.

`values` is a tree of dicts. `runs` lists the date, commit, Python version and machine of each
run, with the paths of the cells that it wrote, so that a partial rerun keeps the provenance of
the other cells.
"""

import datetime
import json
import os
import platform
import re
import subprocess
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

REPOSITORY_ROOT = Path(__file__).parents[2]
RESULTS_DIRECTORY = REPOSITORY_ROOT / "benchmarks" / "results"
LIBRARIES = ("spacy", "numba", "scikit-learn", "fasttext", "sentence-transformers", "torch-hd")


class Provenance(NamedTuple):
    date: str
    commit: str
    python: str
    machine: str
    libraries: str


class Results:
    """The result file of one experiment. Keys are converted to strings."""

    def __init__(self, directory: Path, name: str, sources: set[Provenance] | None = None):
        self.directory = directory
        self.name = name
        self.path = directory / f"{name}.json"
        # The provenance of every cell that `get` has returned, for the caption.
        self.sources = set() if sources is None else sources
        self._content = self._read_file()

    def open_experiment(self, name: str) -> Results:
        """Return the results of another experiment in the same directory."""
        return Results(self.directory, name, self.sources)

    def get(self, *keys: object, default: Any = None) -> Any:
        """Return the value or subtree at `keys`, or `default` if there is none."""
        path = [str(key) for key in keys]
        node = self._content["values"]
        for key in path:
            if key not in node:
                return default
            node = node[key]
        for run in self._content["runs"]:
            if any(_is_prefix(cell, path) or _is_prefix(path, cell) for cell in run["cells"]):
                self.sources.add(_parse_provenance(run))
        return node

    def put(self, *keys: object, value: Any, provenance: Provenance | None = None) -> None:
        """Replace the subtree at `keys` and write the file, so an interrupted run loses nothing."""
        path = [str(key) for key in keys]
        provenance = provenance or get_current_provenance()
        content = self._read_file()
        node = content["values"]
        for key in path[:-1]:
            node = node.setdefault(key, {})
        node[path[-1]] = value

        runs = {_parse_provenance(run): run["cells"] for run in content["runs"]}
        for cells in runs.values():
            cells[:] = [cell for cell in cells if not _is_prefix(path, cell)]
        runs.setdefault(provenance, []).append(path)
        content["runs"] = [run._asdict() | {"cells": cells} for run, cells in runs.items() if cells]

        self.directory.mkdir(parents=True, exist_ok=True)
        temporary_path = self.path.with_suffix(f".{os.getpid()}.tmp")
        temporary_path.write_text(_format_json(content), "utf-8")
        temporary_path.replace(self.path)
        self._content = self._read_file()
        print(self.name, *path, value, flush=True)

    def _read_file(self) -> dict[str, Any]:
        if not self.path.exists():
            return {"values": {}, "runs": []}
        return json.loads(self.path.read_text("utf-8"))


def _is_prefix(prefix: list[str], path: list[str]) -> bool:
    return path[: len(prefix)] == prefix


def _parse_provenance(run: dict[str, Any]) -> Provenance:
    return Provenance(*(run[field] for field in Provenance._fields))


def _format_json(content: dict[str, Any]) -> str:
    """Serialize with each innermost list or dict on one line. NumPy values become plain ones."""
    text = json.dumps(content, indent=1, ensure_ascii=False, default=lambda value: value.tolist())
    return (
        re.sub(r"[{\[][^{}\[\]]*[}\]]", lambda match: re.sub(r"\n *", " ", match[0]), text) + "\n"
    )


@cache
def get_current_provenance() -> Provenance:
    """Describe this process. The commit ends in `+` if the measured code has local changes."""
    commit = _run_git("rev-parse", "--short=7", "HEAD") or "unknown"
    if _run_git("status", "--porcelain", "--", "spacy_hdspace"):
        commit += "+"
    cpuinfo = Path("/proc/cpuinfo")
    cpu_model = re.search(r"model name\s*: (.*)", cpuinfo.read_text() if cpuinfo.exists() else "")
    processor = cpu_model[1] if cpu_model else platform.machine()
    versions = {
        name: distribution.version
        for name in LIBRARIES
        for distribution in metadata.distributions(name=name)
    }
    return Provenance(
        date=datetime.date.today().isoformat(),
        commit=commit,
        python=platform.python_version(),
        machine=f"{processor}, {os.process_cpu_count()} cores, {platform.system()}",
        libraries=", ".join(f"{name} {version}" for name, version in versions.items()),
    )


def _run_git(*arguments: str) -> str:
    command = ["git", "-C", str(REPOSITORY_ROOT), *arguments]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()
