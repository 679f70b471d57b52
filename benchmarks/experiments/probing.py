"""Recovery of role fillers from bare vectors, the recall at `width_for`, and Figure 1."""

import argparse
import itertools
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

lazy import numpy as np
lazy import spacy
lazy from spacy.tokens import Doc
lazy from spacy.vocab import Vocab

from benchmarks.harness.datasets import get_data_path
from benchmarks.harness.results import Results
from benchmarks.reporting.plots import draw_capacity
from benchmarks.reporting.tables import format_table
lazy from spacy_hdspace.analysis.probe import Probe, width_for
lazy from spacy_hdspace.vsa import CleanupMemory, Space

PAGE = "docs/benchmarks/probing.md"
FIGURES = frozendict({"docs/img/capacity.png": draw_capacity})
GOLD_SETTINGS = frozendict(
    annotations=["POS", "MORPH", "LEMMA", "DEP", "HEAD"], dependency_labels="ud"
)
# Sentences per Doc, and the encoder's settings.
RECOVERY_CASES = (
    (1, {}),
    (10, {}),
    (10, {"nonzeros": 8}),
    (50, {}),
    (50, {"nonzeros": 8}),
    (1, {"width": 2000, "nonzeros": 20}),
)
# Feature count, and non-zeros per seed.
WIDTH_CASES = ((100, 2), (100, 20), (1000, 2), (1000, 8), (10_000, 2), (10_000, 8))
CAPACITY_WIDTHS = (100, 500, 1000, 2000)
PAPER_NONZEROS = 20


def read_trees(vocab: Vocab) -> Iterator[Doc]:
    text = get_data_path("ud_ewt", "en_ewt-ud-dev.conllu").read_text("utf-8")
    for sentence in text.strip().split("\n\n"):
        rows = [line.split("\t") for line in sentence.split("\n")]
        # Comments, multiword tokens and empty nodes have no integer id.
        columns = map(list, zip(*(row for row in rows if row[0].isdecimal())))
        _, words, lemmas, pos, _, morphs, heads, deps, *_ = columns
        heads = [int(head) - 1 if int(head) else index for index, head in enumerate(heads)]
        yield Doc(vocab, words, lemmas=lemmas, pos=pos, morphs=morphs, heads=heads, deps=deps)


def measure_recovery(sentence_count: int, settings: dict, limit: int | None) -> dict[str, float]:
    """Query each vector for every role with every lemma of the treebank, and for tense."""
    nlp = spacy.blank("en")
    encoder = nlp.add_pipe("hdspace", config={**GOLD_SETTINGS, **settings})
    trees = list(itertools.islice(read_trees(nlp.vocab), limit))
    groups = itertools.batched(trees, sentence_count, strict=False)
    docs = [Doc.from_docs(list(group)) for group in groups]
    features_by_doc = [encoder.features(doc) for doc in docs]
    all_features = itertools.chain.from_iterable(features_by_doc)
    roles = sorted({feature.role for family, feature in all_features if family == "roles"})
    lemmas = {token.lemma_.lower() for tree in trees for token in tree}
    memory = CleanupMemory(encoder.space, sorted(lemmas))
    counts: Counter[str] = Counter()
    for doc, features in zip(encoder.pipe(docs), features_by_doc):
        probe = Probe(doc._.hypervector, encoder.space)
        encoded = {
            (f.role, f.symbol) for _, f in features if f.role in roles and f.symbol in lemmas
        }
        fillers = {(f.role, f.symbol) for family, f in features if family == "roles"}
        decoded = {(reading.role, reading.symbol) for reading in probe.decompose(roles, memory)}
        tenses = {feature.symbol for _, feature in features if feature.role == "tense"}
        tense_readings = probe.fillers("tense", ["past", "present", "future"])
        counts.update(
            fillers=len(fillers),
            true_positives=len(fillers & decoded),
            negatives=len(roles) * len(lemmas) - len(encoded),
            false_positives=len(decoded - encoded),
            docs_with_tense=bool(tenses),
            correct_tenses=bool(tenses) and tenses == {item.symbol for item in tense_readings},
        )
    return {
        "sentence_count": sentence_count,
        "token_count": round(sum(map(len, docs)) / len(docs)),
        "width": encoder.space.width,
        "nonzeros": encoder.space.nonzeros,
        "filler_count": counts["fillers"],
        "recall": round(100 * counts["true_positives"] / counts["fillers"], 2),
        "false_per_million": round(1e6 * counts["false_positives"] / counts["negatives"], 1),
        "false_per_doc": round(counts["false_positives"] / len(docs), 2),
        "tense_accuracy": round(100 * counts["correct_tenses"] / counts["docs_with_tense"], 1),
    }


def sum_seeds(space: Space, names: list[str]) -> np.ndarray:
    coordinates, signs = space.get_seed_entries(names)
    return np.bincount(coordinates.ravel(), signs.ravel(), space.width)


def measure_recall(feature_count: int, width: int, nonzeros: int, query_count: int) -> float:
    names = [str(index) for index in range(feature_count)]
    spaces = [Space(width, nonzeros, seed) for seed in range(math.ceil(query_count / len(names)))]
    counts = [len(Probe(sum_seeds(space, names), space).fillers(None, names)) for space in spaces]
    return round(100 * np.mean(counts) / feature_count, 1)


def measure_width(feature_count: int, nonzeros: int, limit: int | None) -> dict[str, float]:
    width = width_for(feature_count, nonzeros=nonzeros)
    return {
        "feature_count": feature_count,
        "nonzeros": nonzeros,
        "width": width,
        "recall": measure_recall(feature_count, width, nonzeros, limit or 20_000),
        "half_width_recall": measure_recall(feature_count, width // 2, nonzeros, limit or 20_000),
    }


def measure_capacity(width: int, limit: int | None) -> dict[str, Any]:
    """Return the cosines to a sum of seeds, of its members and of as many other seeds."""
    sizes = np.unique(np.geomspace(5, 500, 16).astype(int)).tolist()
    curve: dict[str, Any] = {key: {"mean": [], "sd": []} for key in ("members", "others")}
    for size in sizes:
        names = [str(index) for index in range(2 * size)]
        rows = []
        for seed in range(math.ceil((limit or 2000) / size)):
            space = Space(width, PAPER_NONZEROS, seed)
            nearest = CleanupMemory(space, names).nearest(sum_seeds(space, names[:size]), 2 * size)
            rows.append(list(map(dict(nearest).get, names)))
        for summary, cosines in zip(curve.values(), np.hsplit(np.array(rows), 2)):
            summary["mean"].append(round(float(cosines.mean()), 4))
            summary["sd"].append(round(float(cosines.std()), 4))
    return {"sizes": sizes, **curve}


def run_experiment(options: argparse.Namespace, results: Results) -> None:
    limit = options.limit
    results.put("recovery", value=[measure_recovery(*case, limit) for case in RECOVERY_CASES])
    results.put("widths", value=[measure_width(*case, limit) for case in WIDTH_CASES])
    curves = {width: measure_capacity(width, limit) for width in CAPACITY_WIDTHS}
    results.put("capacity", value=curves)


def format_records(columns: dict[str, str], records: list[dict[str, float]]) -> str:
    """`columns` maps each column title to the format string of its cells."""
    rows = [[template.format(**record) for template in columns.values()] for record in records]
    return format_table(list(columns), rows)


def render_recovery(results: Results) -> str:
    columns = {
        "Sentences per Doc": "{sentence_count} ({token_count} tokens)",
        "Width, non-zeros": "{width:,}, {nonzeros}",
        "Filler recall": "{recall:.2f}% of {filler_count:,}",
        "False positives per million": "{false_per_million:.1f}",
        "False positives per Doc": "{false_per_doc:.2f}",
        "Docs with all tenses correct": "{tense_accuracy:.1f}%",
    }
    return format_records(columns, results.get("recovery", default=[]))


def render_widths(results: Results) -> str:
    columns = {
        "Features": "{feature_count:,}",
        "Non-zeros": "{nonzeros}",
        "`width_for`": "{width:,}",
        "Recall at that width": "{recall:.1f}%",
        "At half the width": "{half_width_recall:.1f}%",
    }
    return format_records(columns, results.get("widths", default=[]))


BLOCKS = frozendict(recovery=render_recovery, widths=render_widths)
