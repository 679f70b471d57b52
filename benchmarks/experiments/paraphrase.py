"""The paraphrase classifier on MRPC and PAWS."""

import argparse
import time
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

lazy import numpy as np
lazy import spacy
lazy from sklearn.metrics import accuracy_score, f1_score, roc_auc_score
lazy from spacy.language import Language
lazy from spacy.tokens import Doc

from benchmarks.experiments.similarity import Pair, PairSplits, load_pairs
from benchmarks.harness.cache import load_parses
from benchmarks.harness.datasets import sample_items
from benchmarks.harness.results import Results
from benchmarks.harness.timing import round_values
from benchmarks.reporting.tables import format_grid
lazy from spacy_hdspace.paraphrase import ParaphraseClassifier

PAGE = "docs/benchmarks/paraphrase.md"
FOLD_COUNT = 5
# Socher et al. (2011), "Dynamic Pooling and Unfolding Recursive Autoencoders for Paraphrase
# Detection", Table 2.
PUBLISHED_MRPC = frozendict(accuracy=76.8, f1=83.6)


class Variant(NamedTuple):
    title: str
    is_parsed: bool
    use_autoencoder: bool = False


VARIANTS = frozendict(
    blank=Variant("Blank pipeline", is_parsed=False),
    parsed=Variant("`en_core_web_lg`", is_parsed=True),
    autoencoder=Variant("`en_core_web_lg`, `use_autoencoder`", True, use_autoencoder=True),
)


def iter_folds(pairs: list[Pair]) -> Iterator[PairSplits]:
    for fold in range(FOLD_COUNT):
        tuning = [pair for index, pair in enumerate(pairs) if index % FOLD_COUNT != fold]
        yield PairSplits(tuning=tuning, test=pairs[fold::FOLD_COUNT])


def score_probabilities(pairs: list[Pair], probabilities: np.ndarray) -> dict[str, float]:
    gold = [bool(pair.gold) for pair in pairs]
    return {
        "accuracy": 100 * accuracy_score(gold, probabilities >= 0.5),
        "f1": 100 * f1_score(gold, probabilities >= 0.5),
        "auc": roc_auc_score(gold, probabilities),
    }


def measure_variant(
    nlp: Language, variant: Variant, folds: list[PairSplits], parses: dict[str, Doc]
) -> dict[str, float]:
    """Train on the tuning pairs of each fold, and score the test pairs of all folds together."""

    def get_inputs(pairs: list[Pair]) -> list[tuple[str | Doc, str | Doc]]:
        return [tuple(parses.get(text, text) for text in pair[:2]) for pair in pairs]

    classifier = ParaphraseClassifier(nlp, use_autoencoder=variant.use_autoencoder)
    probabilities = []
    cpu_seconds = 0.0
    for tuning, test in folds:
        start = time.process_time()
        classifier.train(get_inputs(tuning), [pair.gold for pair in tuning])
        cpu_seconds += time.process_time() - start
        probabilities.append(classifier.score(get_inputs(test)))
    scores = score_probabilities([*fold.test for fold in folds], np.concatenate(probabilities))
    return round_values(scores | {"cpu_s": cpu_seconds / len(folds)})


def add_arguments(parser: argparse.ArgumentParser) -> None:
    datasets = ["mrpc", "paws"]
    parser.add_argument("--datasets", nargs="+", choices=datasets, default=datasets)
    parser.add_argument("--variants", nargs="+", choices=list(VARIANTS), default=list(VARIANTS))
    parser.add_argument(
        "--split",
        choices=["dev", "test"],
        default="test",
        help="dev cross-validates on the training pairs",
    )


def run_experiment(options: argparse.Namespace, results: Results) -> None:
    parser_nlp = spacy.load("en_core_web_lg", exclude=["ner"])
    for name in options.datasets:
        splits = PairSplits(*(sample_items(pairs, options.limit) for pairs in load_pairs(name)))
        folds = [splits] if options.split == "test" else list(iter_folds(splits.tuning))
        parses = load_parses(parser_nlp, [*pair[:2] for pair in splits.tuning + splits.test])
        for key in options.variants:
            variant = VARIANTS[key]
            nlp = parser_nlp if variant.is_parsed else spacy.blank("en")
            cell = measure_variant(nlp, variant, folds, parses if variant.is_parsed else {})
            results.put(options.split, name, key, value=cell)
        scored_pairs = [*fold.test for fold in folds]
        is_positive_majority = np.mean([pair.gold for pair in splits.tuning]) >= 0.5
        constant = np.full(len(scored_pairs), float(is_positive_majority))
        cell = round_values(score_probabilities(scored_pairs, constant))
        results.put(options.split, name, "majority", value=cell)


def render_table(name: str, results: Results) -> str:
    cells = {"Majority class": results.get("test", name, "majority")}
    if name == "mrpc":
        cells["Socher et al. 2011, published"] = PUBLISHED_MRPC
    cells |= {variant.title: results.get("test", name, key) for key, variant in VARIANTS.items()}
    columns = {"Accuracy": "accuracy", "F1": "f1", "AUC": "auc", "Training, CPU s": "cpu_s"}
    grid = {
        title: {column: cell.get(key, "") for column, key in columns.items()}
        for title, cell in cells.items()
        if cell
    }
    return format_grid("System", grid, {"AUC": ".3f"})


BLOCKS = frozendict({name: partial(render_table, name) for name in ("mrpc", "paws")})
