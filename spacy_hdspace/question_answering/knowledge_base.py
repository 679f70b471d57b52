"""A set of triples with hash indexes, so that no lookup depends on the number of triples."""

import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .extensions import Query
from .words import compute_name_keys

# A longer name, such as a description, can be an answer but is not searched for in questions.
MAX_NAME_WORD_COUNT = 32
# Each mention costs one pass of the scorer over the question, so this keeps the cost linear.
MAX_MENTION_COUNT = 16

# Subject, relation and object.
type Triple = tuple[str, str, str]


class Edge(NamedTuple):
    """A relation and the direction in which it is followed."""

    relation: str
    is_inverse: bool

    def build_query(self, entity: str) -> Query:
        """Return the query that follows this edge from `entity`."""
        return Query(self.relation, entity, self.is_inverse)


class Mention(NamedTuple):
    """The words from `start` to `end` of a question, and the entities that they name."""

    start: int
    end: int
    entities: tuple[str, ...]


class KnowledgeBase:
    """The triples of a component. Hold `lock` to keep several calls consistent."""

    def __init__(self, triples: Sequence[Triple] = ()) -> None:
        self.lock = threading.RLock()
        # Edge, entity, answer. The innermost dicts are sets, which as dicts take less memory.
        self._answers: dict[Edge, dict[str, dict[str, None]]] = {}
        self._occurrence_counts: Counter[str] = Counter()
        self._entities_by_key: dict[str, tuple[str, ...]] = {}
        self.add_triples(triples)

    def __reduce__(self) -> tuple:
        # A lock cannot be pickled; the copy gets a new one.
        return type(self), (self.list_triples(),)

    def list_triples(self) -> list[Triple]:
        """Return every triple once."""
        with self.lock:
            return [
                (subject, edge.relation, object_)
                for edge, objects_by_subject in self._answers.items()
                if not edge.is_inverse
                for subject, objects in objects_by_subject.items()
                for object_ in objects
            ]

    def add_triples(self, triples: Sequence[Triple]) -> int:
        """Add triples, and return the number of those that were new."""
        with self.lock:
            names = {*(subject, object_) for subject, _, object_ in triples}
            new_names = [name for name in names if name not in self._occurrence_counts]
            for name, key in zip(new_names, compute_name_keys(new_names)):
                self._entities_by_key[key] = (*self._entities_by_key.get(key, ()), name)
            added_count = 0
            for subject, relation, object_ in triples:
                objects = self._answers.setdefault(Edge(relation, False), {}).setdefault(
                    subject, {}
                )
                if object_ not in objects:
                    objects[object_] = None
                    inverse_index = self._answers.setdefault(Edge(relation, True), {})
                    inverse_index.setdefault(object_, {})[subject] = None
                    self._occurrence_counts[subject] += 1
                    self._occurrence_counts[object_] += 1
                    added_count += 1
            return added_count

    def remove_triples(self, triples: Sequence[Triple]) -> None:
        """Remove triples. Raises KeyError, and removes none, if one of them is absent."""
        with self.lock:
            for row, (subject, relation, object_) in enumerate(triples):
                if object_ not in self._get_answer_set(Edge(relation, False), subject):
                    raise KeyError(
                        f"The triple in row {row}, {triples[row]!r:.200}, is not in the knowledge "
                        "base. Names must be spelled as they were added."
                    )
            unused_names = []
            for subject, relation, object_ in set(triples):
                for is_inverse, entity, answer in (
                    (False, subject, object_),
                    (True, object_, subject),
                ):
                    self._remove_answer(Edge(relation, is_inverse), entity, answer)
                    self._occurrence_counts[entity] -= 1
                    if not self._occurrence_counts[entity]:
                        del self._occurrence_counts[entity]
                        unused_names.append(entity)
            for name, key in zip(unused_names, compute_name_keys(unused_names)):
                if others := tuple(
                    other for other in self._entities_by_key.pop(key) if other != name
                ):
                    self._entities_by_key[key] = others

    def get_entities(self, key: str) -> tuple[str, ...]:
        """Return the entities whose name has this key."""
        return self._entities_by_key.get(key, ())

    def find_mentions(self, words: Sequence[str]) -> list[Mention]:
        """Find the longest word ranges that name an entity. They may overlap."""
        mentions = []
        for length in range(min(len(words), MAX_NAME_WORD_COUNT), 0, -1):
            for start in range(len(words) - length + 1):
                if entities := self._entities_by_key.get(" ".join(words[start : start + length])):
                    mentions.append(Mention(start, start + length, entities))
                    if len(mentions) == MAX_MENTION_COUNT:
                        return mentions
        return mentions

    def count_answers(self, edge: Edge, entity: str) -> int:
        """Return the number of answers of a query."""
        return len(self._get_answer_set(edge, entity))

    def count_matches(self, entity: str, candidates: Iterable[str]) -> Counter[Edge]:
        """For each edge from `entity`, count the `candidates` that it leads to."""
        return Counter(
            edge
            for candidate in candidates
            for edge, answers_by_entity in self._answers.items()
            if candidate in answers_by_entity.get(entity, ())
        )

    def rank_answers(self, edge: Edge, entity: str) -> list[str]:
        """Return a query's answers: those in the fewest triples first, then by code point."""
        answers = self._get_answer_set(edge, entity)
        return sorted(answers, key=lambda answer: (self._occurrence_counts[answer], answer))

    def _get_answer_set(self, edge: Edge, entity: str) -> dict[str, None]:
        return self._answers.get(edge, {}).get(entity, {})

    def _remove_answer(self, edge: Edge, entity: str, answer: str) -> None:
        answers_by_entity = self._answers[edge]
        del answers_by_entity[entity][answer]
        if not answers_by_entity[entity]:
            del answers_by_entity[entity]
        if not answers_by_entity:
            del self._answers[edge]
