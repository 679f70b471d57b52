"""Online tagging of Switchboard dialogue acts with the recurrent convolutional model."""

import argparse
import time

lazy import spacy

from benchmarks.experiments.dialogue import SPLIT_TITLES, Conversation, read_conversations
from benchmarks.harness.metrics import compute_score
from benchmarks.harness.results import Results
from benchmarks.harness.timing import round_values
from benchmarks.reporting.tables import format_grid
lazy from spacy_hdspace.dialogue import DialogueTagger

PAGE = "docs/benchmarks/context.md"


def score_conversations(tagger: DialogueTagger, conversations: list[Conversation]) -> float:
    """The tagger receives speakers and texts only."""
    predicted = [
        result.act
        for conversation in conversations
        for result in tagger.tag_conversation((item.speaker, item.text) for item in conversation)
    ]
    expected = [utterance.act for conversation in conversations for utterance in conversation]
    return compute_score(predicted, expected)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])


def run_experiment(options: argparse.Namespace, results: Results) -> None:
    conversations = read_conversations("train", options.limit)
    nlp = spacy.blank("en")
    nlp.add_pipe("hdspace")
    tagger = DialogueTagger(nlp)
    for seed in options.seeds:
        start = time.process_time()
        tagger.train(conversations, seed=seed)
        seconds = time.process_time() - start
        scores = {
            title: score_conversations(tagger, read_conversations(split, options.limit))
            for split, title in SPLIT_TITLES.items()
        }
        results.put(seed, value=round_values(scores | {"Training CPU seconds": seconds}))


def render_table(results: Results) -> str:
    return format_grid("Seed", results.get())


BLOCKS = frozendict({"dialogue-model": render_table})
