"""The largest supported jobs, each in its own process with 8 GB of address space."""

import argparse
import gc
import itertools
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial

lazy import numpy as np
lazy import spacy
lazy from spacy.language import Language

from benchmarks.harness.datasets import get_labels, get_texts
from benchmarks.harness.results import Results
from benchmarks.harness.timing import read_memory_megabytes, round_values, run_in_subprocess
from benchmarks.reporting.tables import format_grid

PAGE = "docs/benchmarks/production.md"
ADDRESS_SPACE_BYTES = 8 * 10**9
VOCABULARY_SIZE = 50_000
BATCH_SIZE = 10_000


def generate_rows(label_count: int, seed: int = 0) -> Iterator[tuple[str, str]]:
    """Yield ten-word texts endlessly. Words follow Zipf's law, and three indicate the label."""
    letters = np.random.default_rng(0).choice(list("etaoinshrdlucm"), (VOCABULARY_SIZE, 6))
    words = np.array(["".join(word) for word in letters])
    rng = np.random.default_rng(seed + 1)
    while True:
        labels = rng.integers(label_count, size=BATCH_SIZE)
        indices = (VOCABULARY_SIZE ** rng.random((BATCH_SIZE, 10))).astype(int) - 1
        indices[:, :3] = 1000 + 20 * labels[:, None] + rng.integers(25, size=(BATCH_SIZE, 3))
        texts = map(" ".join, words[rng.permuted(indices, axis=1)].tolist())
        yield from zip(texts, map(str, labels.tolist()))


def train_pipeline(example_count: int = 2000, label_count: int = 20) -> Language:
    nlp = spacy.blank("en")
    nlp.add_pipe("hdspace")
    rows = list(itertools.islice(generate_rows(label_count), example_count))
    nlp.add_pipe("hdspace_textcat").learn(get_texts(rows), get_labels(rows))
    return nlp


def time_training(example_count: int, *, label_count: int) -> dict[str, float]:
    start = time.perf_counter()
    nlp = train_pipeline(example_count, label_count)
    with tempfile.TemporaryDirectory() as directory:
        nlp.to_disk(directory)
        del nlp
        gc.collect()
        nlp = spacy.load(directory)
    seconds = time.perf_counter() - start
    rows = list(itertools.islice(generate_rows(label_count, seed=1), 1000))
    accuracy = np.mean([nlp(text)._.hd_label == label for text, label in rows])
    return {"seconds": seconds, "accuracy": 100 * accuracy}


def time_text(text: str) -> dict[str, float]:
    nlp = train_pipeline()
    start = time.perf_counter()
    doc = nlp(text)
    seconds = time.perf_counter() - start
    nlp.get_pipe("hdspace_textcat").explain(doc)
    return {"seconds": seconds}


def time_document(character_count: int) -> dict[str, float]:
    rows = list(itertools.islice(generate_rows(20), 15_000))
    return time_text(" ".join(get_texts(rows))[:character_count])


def time_token(character_count: int) -> dict[str, float]:
    return time_text("x" * character_count)


def time_stream(text_count: int) -> dict[str, float]:
    nlp = train_pipeline()
    texts = (f"{text} id{index}" for index, (text, _) in zip(range(text_count), generate_rows(20)))
    peaks = []
    start = time.perf_counter()
    for batch in itertools.batched(texts, BATCH_SIZE, strict=False):
        with nlp.memory_zone():
            if not all(doc.cats for doc in nlp.pipe(batch)):
                raise RuntimeError("A Doc of the stream has no cats.")
        peaks.append(read_memory_megabytes())
    return {"seconds": time.perf_counter() - start, "early_peak_mb": peaks[len(peaks) // 5]}


# The function, size and title of each job.
JOBS = frozendict(
    examples=(
        partial(time_training, label_count=20),
        1_000_000,
        "Learn {:,} examples of 20 labels, save and load",
    ),
    labels=(
        partial(time_training, label_count=2000),
        40_000,
        "Learn {:,} examples of 2,000 labels, save and load",
    ),
    document=(time_document, 1_000_000, "Classify a text of {:,} characters"),
    token=(time_token, 100_000, "Classify a token of {:,} characters"),
    stream=(time_stream, 1_000_000, "Classify {:,} texts in memory zones, each with a new word"),
)


def run_job(name: str, limit: int | None) -> dict[str, float]:
    # thinc imports PyTorch if it is installed, which maps 3 GB. A plain install lacks it.
    sys.modules["torch"] = None
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE_BYTES, ADDRESS_SPACE_BYTES))
    time_job, size, _ = JOBS[name]
    return round_values(time_job(limit or size) | {"peak_mb": read_memory_megabytes()})


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--jobs", nargs="+", choices=list(JOBS), default=list(JOBS))


def run_experiment(options: argparse.Namespace, results: Results) -> None:
    for name in options.jobs:
        results.put(name, value=run_in_subprocess(run_job, name, options.limit))


def render_table(results: Results) -> str:
    grid = {
        title.format(size): {"Time (s)": row["seconds"], "Peak memory (GB)": row["peak_mb"] / 1e3}
        for name, (_, size, title) in JOBS.items()
        if (row := results.get(name))
    }
    return format_grid("Job", grid, {"Time (s)": ".3g", "Peak memory (GB)": ".2g"})


BLOCKS = frozendict(limits=render_table)
