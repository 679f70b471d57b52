"""Table 1 of Karlgren and Kanerva 2018 in the paper's setting, with the published figures."""

import argparse
import itertools
import statistics
from collections import defaultdict
from typing import Any, NamedTuple

lazy import spacy
lazy from spacy.language import Language
lazy from spacy.tokens import Doc
lazy from spacy.vocab import Vocab

from benchmarks.harness.datasets import Dataset, get_labels, get_texts, load_dataset
from benchmarks.harness.results import REPOSITORY_ROOT, Results
from benchmarks.harness.timing import round_values
from benchmarks.reporting.tables import format_grid


class Reading(NamedTuple):
    """An interpretation of the paper's roles. An empty `main_clause_roles` means all."""

    main_clause_roles: list[str]
    has_target: bool


PAGE = "docs/benchmarks/training.md"
SEEDS = range(5)
LEVEL_DATASETS = frozendict(Coarse="trec6", Fine="trec50")
ROLE_FAMILIES = ("roles", "target")
NAMED_ROLES = ["question_word", "tense", "subject", "adverbial", "polarity"]
# By title: the roles of the MainClause family, and whether the question's target is added.
READINGS = frozendict(
    {
        "The five roles that the paper names": Reading(NAMED_ROLES, has_target=False),
        "Also the main verb and the question word's head": Reading([], has_target=False),
        "Also the question's target (`paper.cfg`)": Reading([], has_target=True),
    }
)
SCORED_FAMILIES = frozendict(
    {"words": ("words",), "roles": ROLE_FAMILIES, "roles + words": ("words", *ROLE_FAMILIES)}
)
COLUMN_FORMATS = frozendict(
    {"Coarse rank": ".2f", "Coarse accuracy": ".1f", "Fine rank": ".2f", "Fine accuracy": ".1f"}
)
# By space and scored families, in the order of COLUMN_FORMATS.
PUBLISHED = frozendict(
    {
        "words only": {"words": (1.91, 60.2, 4.84, 57.4)},
        "combined": {
            "words": (1.92, 60.2, 5.88, 56.8),
            "roles": (1.91, 58.0, 6.78, 60.2),
            "roles + words": (1.85, 66.2, 4.64, 62.4),
        },
    }
)


def build_pipeline(vocab: Vocab, space: str, seed: int, reading: Reading | None = None) -> Language:
    """Build the two components of `paper.cfg`, for Docs that are already parsed."""
    components = spacy.util.load_config(REPOSITORY_ROOT / "configs" / "paper.cfg")["components"]
    components["hdspace"] |= {
        "annotations": ["POS", "MORPH", "LEMMA", "DEP", "HEAD"],
        "dependency_labels": "english",
        "seed": seed,
    }
    if space == "words only":
        components["hdspace"]["weights"] = dict.fromkeys(ROLE_FAMILIES, 0)
    if reading:
        components["hdspace"]["families"]["roles"]["only"] = reading.main_clause_roles
        components["hdspace"]["weights"]["target"] = float(reading.has_target)
    nlp = spacy.blank("en", vocab=vocab)
    for name in ("hdspace", "hdspace_textcat"):
        nlp.add_pipe(components[name].pop("factory"), config=components[name])
    return nlp


def compute_rank(classifier: Any, doc: Doc, label: str, families: tuple[str, ...] | None) -> int:
    """A label that the classifier lacks ranks last."""
    scores = classifier.scores(doc, families)
    return [*sorted(scores, key=lambda name: -scores[name]), label].index(label) + 1


def measure_reading(
    reading: Reading, train_docs: list[Doc], test_docs: list[Doc], datasets: dict[str, Dataset]
) -> dict[str, list[float]]:
    """Score roles and words together, by cross-validation on the training split and on the test."""
    accuracies = defaultdict(list)
    for (level, dataset), seed in itertools.product(datasets.items(), SEEDS):
        nlp = build_pipeline(train_docs[0].vocab, "combined", seed, reading)
        classifier = nlp.get_pipe("hdspace_textcat")
        classifier.learn(train_docs, get_labels(dataset.train))
        accuracies[f"{level}, training folds"].append(
            round(100 * classifier.evaluate().accuracy, 2)
        )
        rows = zip(nlp.get_pipe("hdspace").pipe(test_docs), get_labels(dataset.test))
        ranks = [compute_rank(classifier, *row, None) for row in rows]
        accuracies[f"{level}, test"].append(round(100 * ranks.count(1) / len(ranks), 2))
    return dict(accuracies)


def run_experiment(options: argparse.Namespace, results: Results) -> None:
    parser = spacy.load("en_core_web_sm", exclude=["ner"])
    datasets = {level: load_dataset(name, options.limit) for level, name in LEVEL_DATASETS.items()}
    # Both levels have the same texts.
    train_docs = list(parser.pipe(get_texts(datasets["Coarse"].train)))
    test_docs = list(parser.pipe(get_texts(datasets["Coarse"].test)))
    values: dict = defaultdict(lambda: defaultdict(list))
    for space, (level, dataset), seed in itertools.product(PUBLISHED, datasets.items(), SEEDS):
        nlp = build_pipeline(parser.vocab, space, seed)
        classifier = nlp.get_pipe("hdspace_textcat")
        classifier.learn(train_docs, get_labels(dataset.train))
        rows = list(zip(nlp.get_pipe("hdspace").pipe(test_docs), get_labels(dataset.test)))
        for scored in PUBLISHED[space]:
            ranks = [compute_rank(classifier, *row, SCORED_FAMILIES[scored]) for row in rows]
            values[space, scored][f"{level} rank"].append(statistics.mean(ranks))
            values[space, scored][f"{level} accuracy"].append(100 * ranks.count(1) / len(ranks))
    for (space, scored), columns in values.items():
        summaries = {
            column: round_values({"mean": statistics.mean(runs), "sd": statistics.stdev(runs)})
            for column, runs in columns.items()
        }
        results.put(space, scored, value=summaries)
    for title, reading in READINGS.items():
        accuracies = measure_reading(reading, train_docs, test_docs, datasets)
        results.put("readings", title, value=accuracies)


def render_table(results: Results) -> str:
    grid: dict[str, dict[str, str]] = {}
    for space, published_rows in PUBLISHED.items():
        for scored, published_row in published_rows.items():
            for (column, spec), published in zip(COLUMN_FORMATS.items(), published_row):
                if cell := results.get(space, scored, column):
                    text = f"{cell['mean']:{spec}} ± {cell['sd']:{spec}} ({published:{spec}})"
                    grid.setdefault(f"{space}; {scored}", {})[column] = text
    return format_grid("Space; scored families", grid)


def render_readings(results: Results) -> str:
    return format_grid("Roles", results.get("readings"))


BLOCKS = frozendict(paper=render_table, readings=render_readings)
