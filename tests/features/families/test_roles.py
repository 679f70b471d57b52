import pytest

from tests.helpers import build_pipeline, extract_symbols


@pytest.mark.parametrize(
    "text",
    ["The dog chewed the bone.", "The bone was chewed by the dog.", "The dog has chewed a bone."],
)
def test_active_and_passive_clauses_have_same_roles(english, text):
    actual = [extract_symbols(english, text, role)[0] for role in ("agent", "predicate", "patient")]
    assert actual == ["dog", "chew", "bone"]


@pytest.mark.parametrize(
    ("text", "role", "expected"),
    [
        ("The dogs chewed a bone.", "agent", {"dog", "Number=Plur", "Definite=Def"}),
        ("The dogs chewed a bone.", "patient", {"bone", "Number=Sing", "Definite=Ind"}),
        ("Anna and Ben left.", "agent", {"anna", "ben", "Number=Sing"}),
        ("She sleeps quietly in the garden.", "adverbial", {"quietly", "garden"}),
        ("She slept.", "tense", {"past"}),
        ("She is sleeping.", "tense", {"present"}),
        ("She will sleep.", "tense", {"future"}),
        ("She is sleeping.", "aspect", {"progressive"}),
        ("She has slept.", "aspect", {"perfect"}),
        ("She was seen.", "aspect", set()),
        ("She didn't sleep.", "negated_predicate", {"sleep"}),
        ("She did sleep.", "polarity", set()),
        ("Who won?", "question_word", {"who"}),
        ("The man who won left.", "question_word", set()),
        ("Which large city has a harbour?", "question_target", {"city", "Class=city"}),
        ("What is the name of the longest river?", "question_target", {"river", "Class=place"}),
        ("How long is the boardwalk?", "question_target", {"long"}),
        ("What is a caldera?", "question_definition", {"what"}),
        ("What is a caldera?", "question_target", set()),
        ("Angela Merkel visited Paris.", "entity", {"PERSON", "GPE"}),
    ],
)
def test_role_has_expected_symbols(english, text, role, expected):
    assert set(extract_symbols(english, text, role)) == expected


def test_lexicon_classes_are_bound_to_roles(load_english):
    config = {"lexicons": {"animate": ["Dog", "cat"]}}
    nlp = build_pipeline(load_english(), config)[0]
    assert "Class=animate" in extract_symbols(nlp, "The dogs ate the bones.", "agent")
    assert "Class=animate" not in extract_symbols(nlp, "The dogs ate the bones.", "patient")
    assert "Class=animate" in extract_symbols(build_pipeline(encoder=config)[0], "a cat", "class")


def test_underscore_is_not_treated_as_unset(english):
    assert extract_symbols(english, "fill _ here", "word") == ["fill", "_", "here"]
    doc = english("dogs bark")
    doc[0].lemma_ = "_"
    assert extract_symbols(english, doc, "predicate") == extract_symbols(
        english, "dogs bark", "predicate"
    )
