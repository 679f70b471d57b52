"""Question answering on MetaQA, relation accuracy on SimpleQuestions, and answer time."""

import argparse
import time
import warnings
from collections.abc import Sequence
from typing import NamedTuple

lazy import spacy
lazy from spacy.language import Language

from benchmarks.harness.datasets import Rows, get_labels, get_texts, read_lines, sample_items
from benchmarks.harness.metrics import compute_score
from benchmarks.harness.results import Results
from benchmarks.harness.timing import round_values
from benchmarks.reporting.tables import format_grid
lazy from spacy_hdspace.question_answering.scorers import create_scorer
lazy from spacy_hdspace.question_answering.words import compute_name_keys

PAGE = "docs/benchmarks/question-answering.md"
# By title: the `relation_scorer` setting, and the pipeline whose word vectors are used.
SYSTEMS = frozendict(
    {
        "classifier": ("classifier", None),
        "classifier+vectors": ("classifier", "en_core_web_lg"),
        "max_tdnn": ("max_tdnn", None),
    }
)
TRIPLE_COUNTS = (1_000, 1_000_000)
TIMED_QUESTION_COUNT = 1000
TIMED_ROUND_COUNT = 5
SYNTHETIC_RELATIONS = ("owner", "colour", "origin", "weight")


class Question(NamedTuple):
    text: str
    answers: list[str]


def create_pipeline(vectors_name: str | None) -> Language:
    if vectors_name is None:
        return spacy.blank("en")
    components = spacy.info(vectors_name)["components"]
    return spacy.blank("en", vocab=spacy.load(vectors_name, exclude=components).vocab)


def read_metaqa(split: str, limit: int | None) -> list[Question]:
    """Read the questions without the brackets that mark their entities."""
    rows = (line.split("\t") for line in read_lines("metaqa", f"qa_{split}.txt"))
    questions = [
        Question(text.replace("[", "").replace("]", ""), answers.split("|"))
        for text, answers in rows
    ]
    return sample_items(questions, limit)


def measure_metaqa(
    nlp: Language, scorer_name: str, train: Sequence[Question], test: Sequence[Question]
) -> dict[str, float]:
    qa = nlp.add_pipe("hdspace_qa", config={"relation_scorer": scorer_name})
    qa.add_triples(line.split("|") for line in read_lines("metaqa", "kb.txt.gz"))
    start = time.process_time()
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        qa.learn(*zip(*train))
    seconds = time.process_time() - start
    predicted = [doc._.hd_answers for doc in nlp.pipe(question.text for question in test)]
    pairs = list(zip(predicted, (question.answers for question in test)))
    hit_count = sum(bool(answers) and answers[0] in expected for answers, expected in pairs)
    exact_count = sum(set(answers) == set(expected) for answers, expected in pairs)
    return {
        "Hits@1": 100 * hit_count / len(test),
        "Exact answer set": 100 * exact_count / len(test),
        "Training CPU seconds": seconds,
    }


def read_simplequestions(file_name: str, limit: int | None) -> Rows:
    """Read (question, relation) rows, with the questions normalized as the component does."""
    records = [line.split("\t") for line in read_lines("simplequestions", file_name)]
    texts = compute_name_keys(record[3] for record in records)
    return sample_items([(text, record[1]) for text, record in zip(texts, records)], limit)


def measure_relations(nlp: Language, scorer_name: str, limit: int | None) -> dict[str, float]:
    train = read_simplequestions("annotated_wd_data_train.txt.gz", limit)
    scorer = create_scorer(scorer_name, nlp)
    start = time.process_time()
    scorer.learn_examples(get_texts(train), get_labels(train))
    seconds = time.process_time() - start
    scores = {}
    for title, split in (("Validation", "valid"), ("Test", "test")):
        rows = read_simplequestions(f"annotated_wd_data_{split}.txt", limit)
        labels, probabilities = scorer.score_texts(get_texts(rows))
        predicted = [labels[column] for column in probabilities.argmax(axis=1)]
        scores[title] = compute_score(predicted, get_labels(rows))
    return scores | {"Training CPU seconds": seconds}


def measure_answer_time(triple_count: int) -> dict[str, float]:
    """Time questions about entities that are sampled from a whole synthetic knowledge base."""
    triples = [
        (f"item {index // 4}", SYNTHETIC_RELATIONS[index % 4], f"value {index}")
        for index in range(triple_count)
    ]
    questions = [
        Question(f"what is the {relation} of {subject}", [object_])
        for subject, relation, object_ in sample_items(triples, TIMED_QUESTION_COUNT)
    ]
    nlp = spacy.blank("en")
    qa = nlp.add_pipe("hdspace_qa")
    start = time.process_time()
    qa.add_triples(triples)
    adding_seconds = time.process_time() - start
    qa.learn(*zip(*questions[:100]))
    docs = [nlp.make_doc(question.text) for question in questions]
    durations = []
    for _ in range(TIMED_ROUND_COUNT):
        start = time.process_time()
        answered = list(qa.pipe(docs))
        durations.append(time.process_time() - start)
    hit_count = sum(doc._.hd_answers == row.answers for doc, row in zip(answered, questions))
    return {
        "Hits@1": 100 * hit_count / len(docs),
        "CPU µs per question": 1e6 * min(durations) / len(docs),
        "CPU seconds to add": adding_seconds,
    }


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--parts", nargs="+", choices=BLOCKS, default=list(BLOCKS))


def run_experiment(options: argparse.Namespace, results: Results) -> None:
    for title in options.systems:
        scorer_name, vectors_name = SYSTEMS[title]
        spacy.util.fix_random_seed(0)
        if "metaqa" in options.parts:
            splits = (read_metaqa(split, options.limit) for split in ("dev", "test"))
            scores = measure_metaqa(create_pipeline(vectors_name), scorer_name, *splits)
            results.put("metaqa", title, value=round_values(scores))
        if "simplequestions" in options.parts:
            scores = measure_relations(create_pipeline(vectors_name), scorer_name, options.limit)
            results.put("simplequestions", title, value=round_values(scores))
    if "answer-time" in options.parts:
        for count in TRIPLE_COUNTS:
            scores = measure_answer_time(min(count, options.limit or count))
            results.put("answer-time", f"{count:,}", value=round_values(scores))


BLOCKS = frozendict(
    {
        "metaqa": lambda results: format_grid("Relation scorer", results.get("metaqa")),
        "simplequestions": lambda results: format_grid(
            "Relation scorer", results.get("simplequestions"), {"Validation": ".2f", "Test": ".2f"}
        ),
        "answer-time": lambda results: format_grid("Triples", results.get("answer-time")),
    }
)
