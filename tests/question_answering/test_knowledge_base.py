"""The indexes of the knowledge base, against a scan of a plain set of triples."""

from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from spacy_hdspace.question_answering.knowledge_base import MAX_MENTION_COUNT, Edge, KnowledgeBase

NAMES = ["a", "A", "a b", "c"]
RELATIONS = ["r", "s"]
triple_lists = st.lists(st.tuples(*map(st.sampled_from, (NAMES, RELATIONS, NAMES))), max_size=8)


@given(st.lists(st.tuples(triple_lists, triple_lists), max_size=4))
def test_indexes_equal_scan_after_changes(changes):
    knowledge_base = KnowledgeBase()
    expected = set()
    for added, removed in changes:
        assert knowledge_base.add_triples(added) == len(set(added) - expected)
        expected.update(added)
        knowledge_base.remove_triples([triple for triple in removed if triple in expected])
        expected.difference_update(removed)
    assert sorted(knowledge_base.list_triples()) == sorted(expected)
    for entity, relation in product(NAMES, RELATIONS):
        objects = {name for name in NAMES if (entity, relation, name) in expected}
        subjects = {name for name in NAMES if (name, relation, entity) in expected}
        assert set(knowledge_base.rank_answers(Edge(relation, False), entity)) == objects
        assert set(knowledge_base.rank_answers(Edge(relation, True), entity)) == subjects
    mentioned = [*mention.entities for mention in knowledge_base.find_mentions(["c", "a", "b"])]
    assert sorted(mentioned) == sorted({*triple[::2] for triple in expected})


def test_answers_in_fewer_triples_rank_first():
    knowledge_base = KnowledgeBase([*(("x", "r", name) for name in "cba"), ("y", "r", "a")])
    assert knowledge_base.rank_answers(Edge("r", False), "x") == ["b", "c", "a"]


def test_long_text_keeps_longest_mentions():
    mentions = KnowledgeBase([("a", "r", "b c")]).find_mentions([*"a" * 1000, "b", "c"])
    assert len(mentions) == MAX_MENTION_COUNT
    assert mentions[0] == (1000, 1002, ("b c",))
