"""The `hdspace_qa` component: its public methods, and its stored form."""

import warnings
from collections.abc import Iterable, Sequence
from typing import NamedTuple, override

import srsly
from spacy.language import Language
from spacy.tokens import Doc, Span

from ..pipeline.classifier.inputs import validate_texts
from ..pipeline.component import StatefulComponent
from ..serialization import Content
from ..validation import check_choice
from .extensions import Query, set_result
from .inputs import parse_answers, parse_triples
from .knowledge_base import Edge, KnowledgeBase, Triple
from .query_parser import QueryParser
from .scorers import SCORER_NAMES


class SavedState(NamedTuple):
    """The content of `question_answerer.bin`."""

    knowledge_base: KnowledgeBase
    parser: QueryParser


class QuestionAnswerer(StatefulComponent[SavedState]):
    """The `hdspace_qa` component. Calls from several threads run in turn."""

    file_kind = "question_answerer"

    def __init__(self, nlp: Language, name: str, *, scorer_name: str) -> None:
        super().__init__(nlp, name)
        check_choice("relation_scorer", scorer_name, SCORER_NAMES)
        self._state = SavedState(KnowledgeBase(), QueryParser(nlp, scorer_name))

    @property
    def triples(self) -> list[Triple]:
        """A copy of the (subject, relation, object) triples."""
        return self._state.knowledge_base.list_triples()

    def add_triples(self, triples: Iterable) -> int:
        """Add facts. They are used at once, without training.

        triples (Iterable): (subject, relation, object) rows of strings or numbers, dicts with
            these keys, or a pandas DataFrame with these columns or with exactly three.
        RETURNS (int): The number of triples that were new.
        RAISES (TypeError): If `triples` is not a collection of rows.
        RAISES (ValueError): If a row is invalid. No triple is added.
        """
        return self._state.knowledge_base.add_triples(parse_triples(triples))

    def remove_triples(self, triples: Iterable) -> None:
        """Remove facts, without training. Takes the same input as `add_triples`.

        triples (Iterable): The triples, spelled as they were added.
        RAISES (KeyError): If a triple is absent. No triple is removed.
        """
        self._state.knowledge_base.remove_triples(parse_triples(triples))

    def learn(
        self, questions: Iterable[str | Doc | Span], answers: Iterable[Iterable]
    ) -> list[Query | None]:
        """Learn how questions express relations, in addition to earlier calls.

        A question is skipped, with a warning, if no triple links an entity that it names to one
        of its answers.

        questions (Iterable[str | Doc | Span]): The questions, without any markup.
        answers (Iterable[Iterable]): A list of answers per question.
        RETURNS (list[Query | None]): The query inferred for each question; None if it is skipped.
        RAISES (TypeError): If a question is not a text, or its answers are not a list.
        RAISES (ValueError): If the lengths differ, or if every question would be skipped.
        """
        texts = [
            text if isinstance(text, str) else text.text
            for text in validate_texts(questions, self.nlp.max_length)
        ]
        answer_lists = parse_answers(answers, len(texts))
        knowledge_base, parser = self._state
        with knowledge_base.lock:
            queries = parser.learn_questions(knowledge_base, texts, answer_lists)
        if skipped_rows := [row for row, query in enumerate(queries) if query is None]:
            message = (
                f"For {len(skipped_rows)} of {len(texts)} questions, no triple links an entity in "
                f"the question to an answer. The first is {texts[skipped_rows[0]]!r:.100} in row "
                f"{skipped_rows[0]}."
            )
            if len(skipped_rows) == len(texts):
                raise ValueError(f"{message} Call add_triples before learn.")
            warnings.warn(f"{message} They were skipped.", stacklevel=2)
        return queries

    @override
    def _annotate_docs(self, docs: Sequence[Doc]) -> None:
        knowledge_base, parser = self._state
        with knowledge_base.lock:
            queries = parser.parse_questions(knowledge_base, [doc.text for doc in docs])
            for doc, query in zip(docs, queries):
                answers = []
                if query:
                    edge = Edge(query.relation, query.is_inverse)
                    answers = knowledge_base.rank_answers(edge, query.entity)
                set_result(doc, query, answers)

    @override
    def _dump_state(self, exclude: Iterable[str]) -> Content:
        knowledge_base, parser = self._state
        with knowledge_base.lock:
            triples = srsly.msgpack_dumps(knowledge_base.list_triples())
            return {"triples": triples, "parser": parser.dump_state()}

    @override
    def _parse_state(self, content: Content) -> SavedState:
        triples = parse_triples(srsly.msgpack_loads(bytes(content["triples"])))
        parser = QueryParser.from_state(self.nlp, content["parser"])
        return SavedState(KnowledgeBase(triples), parser)

    @override
    def _restore_state(self, state: SavedState) -> None:
        configured_name = self._state.parser.scorer_name
        if state.parser.scorer_name != configured_name:
            raise ValueError(
                f"{self.name!r} was saved with relation_scorer {state.parser.scorer_name!r}, but "
                f"the config has {configured_name!r}. Restore the config."
            )
        self._state = state
