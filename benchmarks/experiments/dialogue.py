"""Online tagging of Switchboard dialogue acts, with and without context."""

import argparse
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

lazy import spacy
lazy from spacy.language import Language
lazy from spacy.tokens import Doc

from benchmarks.harness.datasets import get_data_path
from benchmarks.harness.metrics import compute_score
from benchmarks.harness.results import Results
from benchmarks.reporting.tables import format_grid
from benchmarks.systems.base import get_best_label

PAGE = "docs/benchmarks/context.md"
SVM_COST = 0.8
HISTORY_LENGTH = 8
SPLIT_TITLES = frozendict(val="Validation", test="Test")


class Utterance(NamedTuple):
    speaker: str
    text: str
    act: str


type Conversation = list[Utterance]
# Maps the earlier utterances, and the current speaker and text, to the current context.
type ContextBuilder = Callable[[Sequence[Utterance], str, str], dict[str, str]]


def read_conversations(split: str, limit: int | None) -> list[Conversation]:
    """`limit` bounds both the conversation count and the utterance count of each."""
    return [
        [Utterance(*line.split("|")) for line in path.read_text("utf-8").splitlines()[:limit]]
        for path in sorted(get_data_path("swda", split).glob("*.txt"))[:limit]
    ]


def split_words(text: str) -> list[str]:
    return re.findall(r"[\w'-]+|[^\w\s]", text.lower()) or [""]


def build_word_context(history: Sequence[Utterance], speaker: str, text: str) -> dict[str, str]:
    """Describe the previous utterance's first and last word, and whether the speaker changed."""
    if not history:
        return {"turn": "start"}
    turn = "same" if history[-1].speaker == speaker else "other"
    words = split_words(history[-1].text)
    return {"first": f"{turn} {words[0]}", "last": f"{turn} {words[-1]}"}


def build_act_context(history: Sequence[Utterance], speaker: str, text: str) -> dict[str, str]:
    """Add each speaker's latest act, alone and joined with the start of this utterance.

    A score is linear in the features, so "yeah" after a question needs its own feature.
    """
    context = build_word_context(history, speaker, text)
    recent = history[-HISTORY_LENGTH:][::-1]
    if recent:
        act = f"{'same' if recent[0].speaker == speaker else 'other'} {recent[0].act}"
        context.update(act=act, reply=f"{act} {split_words(text)[0]}")
    if own := next((item for item in recent if item.speaker == speaker), None):
        ending = own.text[-1:] if own.text.endswith((".", ",", "?")) else "open"
        context.update(own=f"{own.act} {ending}", resumes=f"{own.act} {text[:1].islower()}")
    if other := next((item for item in recent if item.speaker != speaker), None):
        context.update(other=other.act)
    return context


CONTEXT_BUILDERS = frozendict(none=lambda *_: {}, words=build_word_context, acts=build_act_context)
CONTEXT_TITLES = frozendict(
    none="None",
    words="The last utterance's first and last word, with whether the speaker changed",
    acts="Also each speaker's latest act, alone and joined with this utterance's first word",
)


def make_doc(nlp: Language, text: str, context: dict[str, str]) -> Doc:
    doc = nlp.make_doc(text)
    doc._.hd_context = context
    return doc


def train_pipeline(
    conversations: list[Conversation], build_context: ContextBuilder, cost: float
) -> Language:
    nlp = spacy.blank("en")
    nlp.add_pipe("hdspace")
    docs = [
        make_doc(nlp, text, build_context(conversation[:index], speaker, text))
        for conversation in conversations
        for index, (speaker, text, _) in enumerate(conversation)
    ]
    acts = [utterance.act for conversation in conversations for utterance in conversation]
    nlp.add_pipe("hdspace_textcat", config={"cost": cost}).learn(docs, acts)
    return nlp


def score_conversations(
    nlp: Language, build_context: ContextBuilder, conversations: list[Conversation]
) -> float:
    """Tag the conversations in lockstep. Each history holds predicted acts, never gold ones."""
    histories: list[Conversation] = [[] for _ in conversations]
    for index in range(max(map(len, conversations))):
        active = [
            (history, conversation[index])
            for history, conversation in zip(histories, conversations)
            if index < len(conversation)
        ]
        docs = [
            make_doc(nlp, utterance.text, build_context(history, utterance.speaker, utterance.text))
            for history, utterance in active
        ]
        for (history, utterance), doc in zip(active, nlp.pipe(docs)):
            history.append(utterance._replace(act=get_best_label(doc)))
    predicted = [utterance.act for history in histories for utterance in history]
    expected = [utterance.act for conversation in conversations for utterance in conversation]
    return compute_score(predicted, expected)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    contexts = list(CONTEXT_BUILDERS)
    parser.add_argument("--contexts", nargs="+", choices=contexts, default=contexts)
    parser.add_argument("--cost", type=float, default=SVM_COST, help="the SVM parameter C")


def run_experiment(options: argparse.Namespace, results: Results) -> None:
    conversations = read_conversations("train", options.limit)
    for name in options.contexts:
        build_context = CONTEXT_BUILDERS[name]
        nlp = train_pipeline(conversations, build_context, options.cost)
        scores = {
            title: score_conversations(nlp, build_context, read_conversations(split, options.limit))
            for split, title in SPLIT_TITLES.items()
        }
        results.put(name, value={title: round(score, 2) for title, score in scores.items()})


def render_table(results: Results) -> str:
    return format_grid(
        "Context", {CONTEXT_TITLES[name]: row for name, row in results.get().items()}
    )


BLOCKS = frozendict(dialogue=render_table)
