"""Language identification with both configs, and torchhd with the paper's method."""

import argparse
import random
import statistics
import time
from collections.abc import Callable
from functools import partial

lazy import torch
lazy import torchhd
lazy from spacy.util import load_config, load_model_from_config

from benchmarks.harness.datasets import (
    Rows,
    Splits,
    get_data_path,
    get_labels,
    get_texts,
    read_lines,
    sample_items,
)
from benchmarks.harness.metrics import compute_score
from benchmarks.harness.results import REPOSITORY_ROOT, Results
from benchmarks.harness.timing import round_values
from benchmarks.reporting.tables import format_grid

PAGE = "docs/benchmarks/language-identification.md"
CONFIG_DIRECTORY = REPOSITORY_ROOT / "configs"
DEV_LINE_COUNT = 500
ACCURACY = "Accuracy"
LEARN = "Learn, µs per text"
PREDICT = "Predict, µs per text"
RELATIVE_TIME = "Total time over `langid_paper.cfg`"

type Predictor = Callable[[list[str]], list[str]]
# Trains on rows with a seed.
type Trainer = Callable[[Rows, int], Predictor]


def read_splits(line_count: int) -> Splits:
    """Draw `line_count` training lines per language, disjoint from the dev lines."""
    train: Rows = []
    dev: Rows = []
    for path in sorted(get_data_path("langid", "train").glob("*.txt.gz")):
        lines = read_lines("langid", "train", path.name, encoding="latin-1")
        rows = [(line.strip(), path.name.split(".")[0]) for line in lines if line.strip()]
        random.Random(0).shuffle(rows)
        dev += rows[:DEV_LINE_COUNT]
        train += rows[DEV_LINE_COUNT : DEV_LINE_COUNT + line_count]
    test = [(line[3:], line[:2]) for line in read_lines("langid", "test.tsv", encoding="latin-1")]
    return Splits(train=train, test=test, dev=dev)


def train_hdspace(config_name: str, rows: Rows, seed: int) -> Predictor:
    overrides = {"components.hdspace.seed": seed, "components.hdspace_textcat.threads": 1}
    config = load_config(CONFIG_DIRECTORY / config_name, overrides)
    classifier = (nlp := load_model_from_config(config, auto_fill=True)).get_pipe("hdspace_textcat")
    classifier.learn(get_texts(rows), get_labels(rows))
    return lambda texts: [doc._.hd_label for doc in nlp.pipe(texts)]


def train_torchhd(dtype: str, rows: Rows, seed: int) -> Predictor:
    """Encode one text at a time, as torchhd's own example does, so that nothing is padded."""
    settings = load_config(CONFIG_DIRECTORY / "langid_paper.cfg")["components"]["hdspace"]
    width = settings["width"]
    ngram_size = settings["families"]["letters"]["longest"]
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    letters = torchhd.random(256, width, dtype=getattr(torch, dtype))

    def encode_text(text: str) -> torch.Tensor:
        codes = torch.tensor(list(f" {text} ".ljust(ngram_size).encode("latin-1")))
        return torchhd.ngrams(letters[codes], ngram_size).float()

    labels = sorted(set(get_labels(rows)))
    sums = torch.zeros(len(labels), width)
    for text, label in rows:
        sums[labels.index(label)] += encode_text(text)
    prototypes = torch.nn.functional.normalize(sums)
    return lambda texts: [labels[(prototypes @ encode_text(text)).argmax()] for text in texts]


def measure_system(train_model: Trainer, train: Rows, test: Rows, seed_count: int) -> dict:
    """Return the means over seeds of accuracy and of CPU time per text."""
    texts = get_texts(test)
    train_model(sample_items(train, 200), 0)(texts[:20])  # Imports and compilation are not timed.
    runs = []
    for seed in range(seed_count):
        start = time.process_time()
        predict_labels = train_model(train, seed)
        trained = time.process_time()
        predicted = predict_labels(texts)
        end = time.process_time()
        runs.append(
            {
                ACCURACY: compute_score(predicted, get_labels(test)),
                LEARN: 1e6 * (trained - start) / len(train),
                PREDICT: 1e6 * (end - trained) / len(test),
            }
        )
    return {key: statistics.mean(run[key] for run in runs) for key in runs[0]}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seeds", type=int, default=3, help="seed count")
    parser.add_argument("--lines", type=int, default=2000, help="training lines per language")
    parser.add_argument("--dev", action="store_true", help="score on held-out training lines")
    parser.add_argument(
        "--torchhd-texts", type=int, default=1000, help="texts per split for torchhd; 0 omits it"
    )


def run_experiment(options: argparse.Namespace, results: Results) -> None:
    splits = read_splits(options.lines)
    train = sample_items(splits.train, options.limit)
    test = sample_items(splits.dev if options.dev else splits.test, options.limit)
    table = {
        f"`{name}`": measure_system(partial(train_hdspace, name), train, test, options.seeds)
        for name in ("langid_paper.cfg", "langid.cfg")
    }
    if options.torchhd_texts:
        samples = [sample_items(rows, options.torchhd_texts) for rows in (train, test)]
        for title, dtype in (("its default float32", "float32"), ("int8", "int8")):
            row = measure_system(partial(train_torchhd, dtype), *samples, options.seeds)
            if options.torchhd_texts < len(train):
                del row[ACCURACY]
            table[f"torchhd, {title}"] = row
    totals = {key: row[LEARN] * len(train) + row[PREDICT] * len(test) for key, row in table.items()}
    for title, row in table.items():
        row[RELATIVE_TIME] = totals[title] / totals["`langid_paper.cfg`"]
    rounded = {title: round_values(row) for title, row in table.items()}
    results.put("dev" if options.dev else "test", value=rounded)


def render_table(results: Results) -> str:
    formats = {ACCURACY: ".2f", LEARN: ",.0f", PREDICT: ",.0f"}
    return format_grid("System", results.get("test"), formats)


BLOCKS = frozendict(langid=render_table)
