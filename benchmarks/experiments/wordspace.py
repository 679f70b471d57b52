"""Word spaces against fastText's skip-gram, on the same tokens and one thread."""

import argparse
import re
import statistics
import tempfile
import time
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

lazy import fasttext
lazy import numpy as np
lazy from scipy.stats import spearmanr

from benchmarks.harness.datasets import get_data_path, read_lines, sample_items
from benchmarks.harness.results import Results
from benchmarks.harness.timing import round_values
from benchmarks.reporting.tables import format_grid
from benchmarks.systems.baselines.fasttext import FIXED_SETTINGS, zero_allocations
lazy from spacy_hdspace.analysis.wordspace import WordSpace

PAGE = "docs/benchmarks/word-spaces.md"
PAIR_FILES = frozendict({"SimLex-999": "EN-SIMLEX-999.txt", "WordSim-353": "EN-WS-353-ALL.txt"})
PAPER_SETTINGS = frozendict(width=2000, nonzeros=20, window=2)
# The default minimum count of both WordSpace and fastText.
MIN_COUNT = 5
CPU_SECONDS = "CPU seconds"
SPEEDUP = "Speed over fastText"

type Sentences = list[list[str]]
type Similarity = Callable[[str, str], float]
type RatedPairs = list[tuple[str, str, float]]


def read_corpus_lines() -> Iterator[str]:
    for name in ("brown", "abc", "movie_reviews"):
        with zipfile.ZipFile(get_data_path("corpora", f"{name}.zip")) as archive:
            for member in sorted(archive.namelist()):
                if re.fullmatch(r"brown/c[a-r]\d\d|(abc|movie_reviews)/.*\.txt", member):
                    text = archive.read(member).decode("latin-1")
                    if name == "brown":
                        text = re.sub(r"/[^/\s]+(?!\S)", "", text)  # Removes the tags.
                    yield from text.splitlines()


def read_rated_pairs(file_name: str, counts: Counter[str]) -> RatedPairs:
    """Return the pairs whose words both have a vector in every system."""
    rows = (line.lower().split() for line in read_lines("wordsim", file_name))
    return [
        (first, second, float(rating))
        for first, second, rating in rows
        if min(counts[first], counts[second]) >= MIN_COUNT
    ]


def train_word_space(sentences: Sentences, seed: int, **settings: Any) -> Similarity:
    space = WordSpace(seed=seed, **settings)
    space.add(sentences)
    # Vectors are computed on first access, which belongs to the training time.
    if not space.words:
        raise RuntimeError(f"No word occurs {MIN_COUNT} times.")
    return space.similarity


def train_skip_gram(sentences: Sentences, seed: int, *, epoch_count: int) -> Similarity:
    with tempfile.TemporaryDirectory() as directory, zero_allocations():
        path = Path(directory, "corpus.txt")
        path.write_text("".join(" ".join(words) + "\n" for words in sentences), "utf-8")
        settings = {**FIXED_SETTINGS, "dim": 100, "epoch": epoch_count}
        # train_unsupervised has no seed parameter, so the runs differ only in time.
        model = fasttext.train_unsupervised(str(path), model="skipgram", **settings)

    def compute_cosine(first: str, second: str) -> float:
        return (
            model[first]
            @ model[second]
            / np.linalg.norm(model[first])
            / np.linalg.norm(model[second])
        )

    return compute_cosine


def measure_system(
    train_model: Callable[[Sentences, int], Similarity],
    sentences: Sentences,
    pairs_by_title: dict[str, RatedPairs],
    seed_count: int,
) -> dict[str, float]:
    """Return the means over seeds of each Spearman correlation and of the CPU time."""
    train_model(sentences[:1000], 0)  # Imports and compilation are not timed.
    runs = []
    for seed in range(seed_count):
        start = time.process_time()
        compute_similarity = train_model(sentences, seed)
        cpu_seconds = time.process_time() - start
        run = {}
        for title, pairs in pairs_by_title.items():
            cosines = [compute_similarity(first, second) for first, second, _ in pairs]
            run[title] = spearmanr(cosines, [rating for *_, rating in pairs]).statistic
        runs.append(run | {CPU_SECONDS: cpu_seconds})
    return {key: statistics.fmean(run[key] for run in runs) for key in runs[0]}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seeds", type=int, default=3, help="seed count of the word spaces")
    parser.add_argument("--epochs", type=int, default=5, help="of fastText, whose default is 5")


def run_experiment(options: argparse.Namespace, results: Results) -> None:
    tokenized = (re.findall("[a-z]+(?:'[a-z]+)?", line.lower()) for line in read_corpus_lines())
    sentences = sample_items(list(filter(None, tokenized)), options.limit)
    counts = Counter(*words for words in sentences)
    pairs = {title: read_rated_pairs(name, counts) for title, name in PAIR_FILES.items()}
    train_baseline = partial(train_skip_gram, epoch_count=options.epochs)
    baseline = measure_system(train_baseline, sentences, pairs, seed_count=1)
    table = {f"fastText skip-gram, {options.epochs} epochs": baseline}
    for title, settings in {
        "`reflective`, the defaults": {},
        "`ppmi`, the paper's sizes": {"method": "ppmi", **PAPER_SETTINGS},
        "`plain`, the paper's sizes": {"method": "plain", **PAPER_SETTINGS},
    }.items():
        train_model = partial(train_word_space, **settings)
        table[title] = measure_system(train_model, sentences, pairs, options.seeds)
    for title, row in table.items():
        table[title] = round_values(row | {SPEEDUP: baseline[CPU_SECONDS] / row[CPU_SECONDS]})
    results.put("systems", value=table)


def render_table(results: Results) -> str:
    formats = dict.fromkeys(PAIR_FILES, ".3f") | {SPEEDUP: ".0f"}
    return format_grid("System", results.get("systems"), formats)


BLOCKS = frozendict(wordspace=render_table)
