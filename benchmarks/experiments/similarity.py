"""Sentence similarity on PAWS, SICK and MRPC."""

import argparse
import random
from typing import Any, NamedTuple

lazy import numpy as np
lazy import spacy
lazy from scipy.sparse import csr_array
lazy from scipy.stats import spearmanr
lazy from sklearn.metrics import accuracy_score, f1_score, roc_auc_score
lazy from sklearn.preprocessing import normalize
lazy from spacy.language import Language
lazy from spacy.tokens import Doc

from benchmarks.harness.cache import load_parses
from benchmarks.harness.datasets import read_lines, sample_items
from benchmarks.harness.results import REPOSITORY_ROOT, Results
from benchmarks.harness.timing import round_values
from benchmarks.reporting.tables import format_grid
from benchmarks.systems.hdspace import PRETRAINED_COMPONENTS
from benchmarks.systems.sentence_models import get_sentence_model_name
lazy from spacy_hdspace.analysis.similarity import export

PAGE = "docs/benchmarks/similarity.md"
CONFIG_PATH = REPOSITORY_ROOT / "configs" / "similarity.cfg"
SENTENCE_WEIGHT = 0.65


class Pair(NamedTuple):
    first: str
    second: str
    gold: float


class PairSplits(NamedTuple):
    tuning: list[Pair]
    test: list[Pair]


class Variant(NamedTuple):
    # None selects the averaged word vectors of `Doc.similarity`.
    encoder_settings: dict[str, Any] | None
    export_width: int | None = None


def read_pairs(directory: str, name: str, columns: tuple[int, int, int]) -> list[Pair]:
    first, second, gold = columns
    rows = (line.split("\t") for line in read_lines(directory, name)[1:] if line)
    return [Pair(row[first], row[second], float(row[gold])) for row in rows]


def load_pairs(name: str) -> PairSplits:
    if name == "mrpc":
        names = (f"msr_paraphrase_{split}.txt" for split in ("train", "test"))
        return PairSplits(*(read_pairs(name, file_name, (3, 4, 0)) for file_name in names))
    names = ["dev.tsv"] if name == "paws" else ["SICK_train.txt", "SICK_trial.txt"]
    pairs = [*read_pairs(name, file_name, (1, 2, 3)) for file_name in names]
    random.Random(0).shuffle(pairs)
    return PairSplits(tuning=pairs[: len(pairs) // 4], test=pairs[len(pairs) // 4 :])


def build_variants(*, use_sentence_model: bool) -> dict[str, Variant]:
    settings = spacy.util.load_config(CONFIG_PATH)["components"]["hdspace"]
    del settings["factory"]
    variants = {
        "spaCy's own `Doc.similarity`, `en_core_web_lg`": Variant(None),
        "Default encoder": Variant({}),
        "`similarity.cfg`": Variant(settings),
    }
    for width in (384, 2048):
        variants[f"`similarity.cfg`, exported at width {width:,}"] = Variant(settings, width)
    if use_sentence_model:
        additions = {
            "sentence_model": get_sentence_model_name("en"),
            "weights": settings["weights"] | {"sentence": SENTENCE_WEIGHT},
        }
        variants["`similarity.cfg` and MiniLM"] = Variant(settings | additions)
    return variants


def encode_docs(nlp: Language, variant: Variant, docs: list[Doc]) -> csr_array:
    """Return one unit row per Doc."""
    if variant.encoder_settings is None:
        return csr_array(normalize(np.array([doc.vector for doc in docs])))
    encoder = nlp.create_pipe("hdspace", config=variant.encoder_settings)
    docs = list(encoder.pipe(docs))
    if variant.export_width:
        return csr_array(export(docs, variant.export_width))
    return csr_array(encoder.to_matrix(docs, sparse=True))


def compute_cosines(pairs: list[Pair], texts: list[str], matrix: csr_array) -> np.ndarray:
    row_by_text = {text: row for row, text in enumerate(texts)}
    first = matrix[[row_by_text[pair.first] for pair in pairs]]
    second = matrix[[row_by_text[pair.second] for pair in pairs]]
    return (first * second).sum(axis=1)


def score_pairs(name: str, splits: PairSplits, texts: list[str], matrix: csr_array) -> dict:
    cosines = compute_cosines(splits.test, texts, matrix)
    gold = [pair.gold for pair in splits.test]
    if name == "paws":
        return {"PAWS AUC": roc_auc_score(gold, cosines)}
    if name == "sick":
        return {"SICK Spearman": spearmanr(gold, cosines).statistic}
    tuning_cosines = compute_cosines(splits.tuning, texts, matrix)
    tuning_gold = np.array([pair.gold for pair in splits.tuning])
    threshold = max(
        np.unique(tuning_cosines), key=lambda t: np.sum((tuning_cosines >= t) == tuning_gold)
    )
    return {
        "MRPC accuracy": 100 * accuracy_score(gold, cosines >= threshold),
        "MRPC F1": 100 * f1_score(gold, cosines >= threshold),
    }


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tuning", action="store_true", help="score the tuning pairs")
    parser.add_argument("--sentence-model", action="store_true", help="add a row with MiniLM")


def run_experiment(options: argparse.Namespace, results: Results) -> None:
    variants = build_variants(use_sentence_model=options.sentence_model)
    nlp = spacy.load("en_core_web_sm", exclude=["ner"])
    vectors_nlp = spacy.load("en_core_web_lg", exclude=PRETRAINED_COMPONENTS)
    table: dict[str, dict[str, float]] = {title: {} for title in variants}
    for name in ("paws", "sick", "mrpc"):
        tuning, test = (sample_items(pairs, options.limit) for pairs in load_pairs(name))
        # Only MRPC fits something, its threshold, on the tuning pairs.
        splits = PairSplits(tuning if name == "mrpc" else [], tuning if options.tuning else test)
        parses = load_parses(nlp, [*pair[:2] for pair in splits.tuning + splits.test])
        for title, variant in variants.items():
            uses_word_vectors = variant.encoder_settings is None
            docs = vectors_nlp.pipe(parses) if uses_word_vectors else parses.values()
            matrix = encode_docs(nlp, variant, list(docs))
            table[title] |= score_pairs(name, splits, list(parses), matrix)
    for title, row in table.items():
        results.put("tuning" if options.tuning else "test", title, value=round_values(row))


def render_table(results: Results) -> str:
    return format_grid("System", results.get("test"), {"PAWS AUC": ".3f", "SICK Spearman": ".3f"})


BLOCKS = frozendict(similarity=render_table)
