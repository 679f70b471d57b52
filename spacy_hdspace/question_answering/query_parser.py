"""From questions to queries: every mention is scored with every edge, and the best pair wins."""

from collections.abc import Sequence
from typing import Self

from spacy.language import Language

from ..serialization import Content
from .alignment import find_candidates, mask_mention, select_candidates
from .extensions import Query
from .knowledge_base import Edge, KnowledgeBase, Mention
from .scorers import RelationScorer, create_scorer
from .words import iter_word_lists

# The label of a question in which something other than its entity is masked. An edge's label is
# its index, because a classifier refuses some strings that are valid as relations.
_WRONG_MENTION_LABEL = "none"


class QueryParser:
    """The trained part of the component. It holds no facts. Not safe with threads."""

    def __init__(self, nlp: Language, scorer_name: str) -> None:
        self.scorer_name = scorer_name
        self.edges: list[Edge] = []
        self._nlp = nlp
        # Created on first use, since the pipeline's word vectors may be loaded later.
        self._scorer: RelationScorer | None = None

    def learn_questions(
        self,
        knowledge_base: KnowledgeBase,
        questions: Sequence[str],
        answer_lists: Sequence[Sequence[str]],
    ) -> list[Query | None]:
        """Infer each question's query from its answers, and train on those that have one."""
        word_lists = list(iter_word_lists(questions))
        mention_lists = list(map(knowledge_base.find_mentions, word_lists))
        candidates_by_row = {
            row: candidates
            for row, (mentions, answers) in enumerate(zip(mention_lists, answer_lists))
            if (candidates := find_candidates(knowledge_base, mentions, answers))
        }
        queries: list[Query | None] = [None] * len(questions)
        if not candidates_by_row:
            return queries
        selected = select_candidates(
            [word_lists[row] for row in candidates_by_row], list(candidates_by_row.values())
        )
        edges = list(dict.fromkeys([*self.edges, *(candidate.edge for candidate in selected)]))
        edge_labels = {edge: str(index) for index, edge in enumerate(edges)}
        texts = []
        labels = []
        for row, candidate in zip(candidates_by_row, selected):
            queries[row] = candidate.edge.build_query(candidate.entity)
            for mention in mention_lists[row]:
                texts.append(mask_mention(word_lists[row], mention))
                is_entity = mention == candidate.mention
                labels.append(edge_labels[candidate.edge] if is_entity else _WRONG_MENTION_LABEL)
        scorer = self._scorer or create_scorer(self.scorer_name, self._nlp)
        scorer.learn_examples(texts, labels)
        self._scorer = scorer
        self.edges = edges
        return queries

    def parse_questions(
        self, knowledge_base: KnowledgeBase, questions: Sequence[str]
    ) -> list[Query | None]:
        """Predict each question's query, or None if it names no entity."""
        word_lists = list(iter_word_lists(questions))
        mention_lists = list(map(knowledge_base.find_mentions, word_lists))
        texts = [
            mask_mention(words, mention)
            for words, mentions in zip(word_lists, mention_lists)
            for mention in mentions
        ]
        if self._scorer is None or not texts:
            return [None] * len(questions)
        labels, probabilities = self._scorer.score_texts(texts)
        label_edges = [
            None if label == _WRONG_MENTION_LABEL else self.edges[int(label)] for label in labels
        ]
        best_edges = [label_edges[column] for column in probabilities.argmax(axis=1)]
        readings = iter(zip(probabilities.max(axis=1).tolist(), best_edges))
        queries = []
        for question, mentions in zip(questions, mention_lists):
            best_query = None
            best_probability = 0.0
            for mention, (probability, edge) in zip(mentions, readings):
                if edge and probability > best_probability:
                    best_query = edge.build_query(
                        _select_entity(knowledge_base, question, mention, edge)
                    )
                    best_probability = probability
            queries.append(best_query)
        return queries

    def dump_state(self) -> Content:
        """Get the stored form."""
        return {
            "scorer_name": self.scorer_name,
            "edges": [[edge.relation, edge.is_inverse] for edge in self.edges],
            "scorer": self._scorer and self._scorer.dump_state(),
        }

    @classmethod
    def from_state(cls, nlp: Language, content: Content) -> Self:
        """Restore the result of `dump_state`."""
        parser = cls(nlp, content["scorer_name"])
        parser.edges = [Edge(relation, is_inverse) for relation, is_inverse in content["edges"]]
        if content["scorer"] is not None:
            parser._scorer = create_scorer(parser.scorer_name, nlp)
            parser._scorer.load_state(content["scorer"])
        return parser


def _select_entity(
    knowledge_base: KnowledgeBase, question: str, mention: Mention, edge: Edge
) -> str:
    """Of the spellings of a name, prefer one that has answers, then the question's own."""

    def compute_priority(entity: str) -> tuple:
        answer_count = knowledge_base.count_answers(edge, entity)
        return answer_count > 0, entity in question, answer_count, entity

    return max(mention.entities, key=compute_priority)
