"""The models of configs/neural, trained by spaCy's loop, against the prototype classifier."""

import argparse
import copy
import io
import statistics
import tempfile
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

lazy import spacy
lazy from spacy.language import Language
lazy from spacy.tokens import DocBin
lazy from spacy.training.initialize import init_nlp
lazy from spacy.training.loop import train
lazy from spacy.vectors import Vectors

from benchmarks.harness.datasets import (
    DATASETS,
    Dataset,
    Rows,
    get_labels,
    get_texts,
    load_dataset,
    sample_items,
)
from benchmarks.harness.metrics import compute_score
from benchmarks.harness.results import REPOSITORY_ROOT, Results
from benchmarks.harness.sst_phrases import read_training_phrases
from benchmarks.harness.timing import round_values
from benchmarks.reporting.tables import format_grid
from benchmarks.systems.base import get_best_label

PAGE = "docs/benchmarks/neural.md"
CONFIG_DIRECTORY = REPOSITORY_ROOT / "configs" / "neural"
SENTENCE_MODELS = frozendict(
    nbow="NBoW",
    max_tdnn="Max-TDNN",
    dcnn="DCNN",
    autoencoder="Recursive autoencoder",
    default="spaCy's default textcat",
    prototypes="`hdspace_textcat`",
)
HYPERVECTOR_MODELS = frozendict(
    default="`default`: spaCy's default ensemble",
    ensemble="`ensemble`: the same, with `Embed` and `TextCat` as its two inputs",
    linear="`linear`: `TextCat` on a blank pipeline",
    linear_parser="`linear_parser`: `TextCat` on a frozen `en_core_web_sm`",
)
# From the slide "Question Classification Task". The text of the sentiment slide has no figures.
PUBLISHED_TREC_ACCURACY = frozendict(nbow=88.2, max_tdnn=84.4, dcnn=93.0)
# Kalchbrenner, Grefenstette and Blunsom (2014), "A Convolutional Neural Network for Modelling
# Sentences", Tables 1 and 3.
PUBLISHED_SENTIMENT_ACCURACY = frozendict(
    sst2_phrases={"nbow": 80.5, "max_tdnn": 77.1, "dcnn": 86.8},
    sst5_phrases={"nbow": 42.4, "max_tdnn": 37.4, "dcnn": 48.5},
    sentiment140={"nbow": 80.9, "max_tdnn": 78.8, "dcnn": 87.4},
)
SENTIMENT_TITLES = frozendict(
    sst2_phrases="SST-2, phrases", sst5_phrases="SST-5, phrases", sentiment140="Sentiment140"
)
PHRASE_DATASETS = frozendict(sst2_phrases="sst2", sst5_phrases="sst5")
# There are ten to twenty phrases per sentence, so an epoch is longer and overfits less.
PHRASE_OVERRIDES = frozendict(
    {
        "training.batcher.size": 200,
        "training.dropout": 0.2,
        "training.max_epochs": 3,
    }
)
# The dev split is a quarter of the size of the training split, so it is scored less often.
TWEET_OVERRIDES = frozendict({"training.eval_frequency": 250, "training.max_steps": 1001})
DATASET_OVERRIDES = frozendict(
    sst2_phrases=PHRASE_OVERRIDES, sst5_phrases=PHRASE_OVERRIDES, sentiment140=TWEET_OVERRIDES
)


class Run(NamedTuple):
    accuracy: float
    cpu_seconds: float


def load_training_data(name: str, limit: int | None) -> Dataset:
    """Load a dataset. One of `PHRASE_DATASETS` trains on phrases and is scored on sentences."""
    if name not in PHRASE_DATASETS:
        return load_dataset(name, limit)
    dataset = load_dataset(PHRASE_DATASETS[name], limit)
    phrases = sample_items(read_training_phrases(is_binary=dataset.name == "sst2"), limit)
    return copy.replace(dataset, name=name, train=phrases, fit=phrases)


def score_pipeline(nlp: Language, rows: Rows) -> float:
    return compute_score(list(map(get_best_label, nlp.pipe(get_texts(rows)))), get_labels(rows))


def write_inputs(dataset: Dataset, pipeline: str, directory: Path) -> None:
    """Write what `spacy train` reads: the two corpora and the word vectors."""
    nlp = spacy.blank(dataset.lang)
    labels = sorted(set(get_labels(dataset.fit + dataset.dev)))
    for name, rows in {"train": dataset.fit, "dev": dataset.dev}.items():
        corpus = DocBin(attrs=["ORTH"])
        for doc, gold_label in nlp.pipe(rows, as_tuples=True):
            doc.cats = {label: float(label == gold_label) for label in labels}
            corpus.add(doc)
        corpus.to_disk(directory / f"{name}.spacy")

    # Every checkpoint holds a copy of the vectors. They are not trained, so omitting the words
    # that the dataset lacks changes no score.
    source_vocab = spacy.load(pipeline).vocab
    texts = get_texts(dataset.fit + dataset.dev + dataset.test)
    tokens = {token.text for doc in nlp.pipe(texts) for token in doc}
    words = sorted(filter(source_vocab.has_vector, tokens))
    table = source_vocab.vectors.get_batch(words)
    nlp.vocab.vectors = Vectors(strings=nlp.vocab.strings, data=table, keys=words)
    nlp.to_disk(directory / "vectors")


def run_network(model: str, rows: Rows, settings: Mapping[str, object], directory: Path) -> Run:
    """Train the config `model` with the overrides `settings`, and score its best checkpoint."""
    path = CONFIG_DIRECTORY / f"{model}.cfg"
    overrides = {
        "paths.train": str(directory / "train.spacy"),
        "paths.dev": str(directory / "dev.spacy"),
        **settings,
    }
    # An encoder reads any vectors in its vocabulary, so only a config that names some gets them.
    if spacy.util.load_config(path)["paths"]["vectors"]:
        overrides["paths.vectors"] = str(directory / "vectors")
    config = spacy.util.load_config(path, overrides=overrides)
    start = time.process_time()
    train(init_nlp(config), directory, stdout=io.StringIO())
    cpu_seconds = time.process_time() - start
    return Run(score_pipeline(spacy.load(directory / "model-best"), rows), cpu_seconds)


def run_prototypes(dataset: Dataset, rows: Rows, pipeline: str) -> Run:
    nlp = spacy.load(pipeline, exclude=["ner"])
    nlp.add_pipe("hdspace")
    classifier = nlp.add_pipe("hdspace_textcat")
    start = time.process_time()
    classifier.learn(get_texts(dataset.fit), get_labels(dataset.fit))
    cpu_seconds = time.process_time() - start
    return Run(score_pipeline(nlp, rows), cpu_seconds)


def summarize_runs(runs: list[Run]) -> dict[str, float]:
    scores = [run.accuracy for run in runs]
    summary = {"mean": statistics.mean(scores)}
    if len(runs) > 1:
        summary |= {"min": min(scores), "max": max(scores)}
    return round_values(summary | {"cpu_s": statistics.mean(run.cpu_seconds for run in runs)})


def add_arguments(parser: argparse.ArgumentParser) -> None:
    models = list(SENTENCE_MODELS | HYPERVECTOR_MODELS)
    datasets = ["trec6", "sst2", "banking77", "sentiment140", *PHRASE_DATASETS]
    parser.add_argument("--models", nargs="+", choices=models, default=list(SENTENCE_MODELS))
    parser.add_argument("--datasets", nargs="+", choices=datasets, default=datasets[:2])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--max-steps", type=int, help="maximum updates per network")
    parser.add_argument("--split", choices=["dev", "test"], default="test", help="split to score")
    parser.add_argument("--pipeline", default="en_core_web_lg", help="source of vectors and parses")


def run_experiment(options: argparse.Namespace, results: Results) -> None:
    for name in options.datasets:
        dataset = load_training_data(name, options.limit)
        rows = getattr(dataset, options.split)
        settings = dict(DATASET_OVERRIDES.get(name, {}))
        if options.max_steps:
            settings["training.max_steps"] = options.max_steps
        with tempfile.TemporaryDirectory() as directory:
            write_inputs(dataset, options.pipeline, Path(directory))
            for model in options.models:
                if model == "prototypes":
                    runs = [run_prototypes(dataset, rows, options.pipeline)]
                else:
                    runs = [
                        run_network(model, rows, settings | {"system.seed": seed}, Path(directory))
                        for seed in options.seeds
                    ]
                results.put(options.split, model, name, value=summarize_runs(runs))


def format_accuracy(cell: Mapping[str, float]) -> str:
    spread = f" ({cell['min']:.1f}-{cell['max']:.1f})" if "min" in cell else ""
    return f"{cell['mean']:.1f}{spread}"


def render_table(titles: Mapping[str, str], datasets: tuple[str, ...], results: Results) -> str:
    grid: dict[str, dict] = {}
    for model, title in titles.items():
        row = grid.setdefault(title, {})
        if titles is SENTENCE_MODELS:
            row["TREC-6, slides"] = PUBLISHED_TREC_ACCURACY.get(model, "")
        for name in datasets:
            if cell := results.get("test", model, name):
                row[DATASETS[name].title] = format_accuracy(cell)
                if titles is SENTENCE_MODELS:
                    row[f"{DATASETS[name].title}, CPU s"] = f"{cell['cpu_s']:.0f}"
    return format_grid("Model", grid)


def render_sentiment_table(results: Results) -> str:
    grid = {
        f"{dataset_title}: {model_title}": {
            "Accuracy": format_accuracy(cell),
            "Published": PUBLISHED_SENTIMENT_ACCURACY[name].get(model, ""),
            "CPU s": f"{cell['cpu_s']:.0f}",
        }
        for name, dataset_title in SENTIMENT_TITLES.items()
        for model, model_title in SENTENCE_MODELS.items()
        if (cell := results.get("test", model, name))
    }
    return format_grid("Data and model", grid)


BLOCKS = frozendict(
    {
        "sentence-models": partial(render_table, SENTENCE_MODELS, ("trec6", "sst2")),
        "sentiment": render_sentiment_table,
        "hypervector-models": partial(render_table, HYPERVECTOR_MODELS, ("trec6", "banking77")),
    }
)
