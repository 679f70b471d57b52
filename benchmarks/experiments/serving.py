"""The memory of a forked worker of examples/serving.py, before and after it reloads. Linux only."""

import argparse
import multiprocessing
import re
import tempfile
from collections.abc import Sequence
from multiprocessing.connection import Connection
from pathlib import Path

lazy import spacy

from benchmarks.harness.datasets import get_texts, load_dataset
from benchmarks.harness.results import Results
from benchmarks.harness.timing import read_memory_megabytes, round_values, run_in_subprocess
from benchmarks.reporting.tables import format_number, format_table
from benchmarks.systems.hdspace import HDSpaceBlank
lazy from examples.serving import Worker, publish

PAGE = "docs/benchmarks/production.md"
RELOAD_COUNT = 10
ROW_TITLES = frozendict(
    parent="Parent process, resident",
    forked="Forked worker before its first reload, private",
    reloaded_min="After a reload, private, minimum",
    reloaded_max="After a reload, private, maximum",
)


def read_private_megabytes() -> float:
    sizes = re.findall(r"Private_\w+:\s*(\d+)", Path("/proc/self/smaps_rollup").read_text())
    return sum(map(int, sizes)) * 1024 / 1e6


def serve_requests(worker: Worker, connection: Connection) -> None:
    """Answer each list of texts with this process's private memory, until an empty list."""
    while texts := connection.recv():
        for text in texts:
            worker.classify(text)
        connection.send(read_private_megabytes())


def measure_workers(directory: Path, texts: Sequence[str]) -> dict[str, float]:
    worker = Worker(directory)
    worker.classify(texts[0])
    parent_megabytes = read_memory_megabytes("VmRSS")
    connection, worker_connection = multiprocessing.Pipe()
    context = multiprocessing.get_context("fork")
    process = context.Process(target=serve_requests, args=(worker, worker_connection), daemon=True)
    process.start()
    worker_connection.close()
    sizes = []
    for _ in range(1 + RELOAD_COUNT):
        connection.send(texts)
        sizes.append(connection.recv())
        publish(spacy.load(directory / "current").get_pipe("hdspace_textcat"), directory)
    connection.send([])
    process.join()
    return {
        "parent": parent_megabytes,
        "forked": sizes[0],
        "reloaded_min": min(sizes[1:]),
        "reloaded_max": max(sizes[1:]),
    }


def run_experiment(options: argparse.Namespace, results: Results) -> None:
    dataset = load_dataset("banking77", options.limit)
    system = HDSpaceBlank(dataset.lang, is_timed=True)
    system.train_model(dataset.train)
    with tempfile.TemporaryDirectory() as directory:
        publish(system.classifier, directory)
        sizes = run_in_subprocess(measure_workers, Path(directory), get_texts(dataset.test[:100]))
    results.put("megabytes", value=round_values(sizes))


def render_table(results: Results) -> str:
    rows = [
        [title, format_number(results.get("megabytes", key))] for key, title in ROW_TITLES.items()
    ]
    return format_table(["Process", "Memory (MB)"], rows)


BLOCKS = frozendict(serving=render_table)
