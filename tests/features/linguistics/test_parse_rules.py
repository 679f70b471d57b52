"""Rules on explicit dependency trees, so that no parser's errors affect the result."""

import pytest
import spacy
from spacy.tokens import Doc

from tests.helpers import extract_symbols


def extract_tree_symbols(tree, roles, lang="en", labels="ud"):
    """`tree` has tokens separated by "|", each as: word, head, label, POS, morphology."""
    nlp = spacy.blank(lang)
    config = {"annotations": ["POS", "MORPH", "DEP", "HEAD"], "dependency_labels": labels}
    nlp.add_pipe("hdspace", config=config)
    words, heads, deps, pos, morphs = map(list, zip(*map(str.split, tree.split("|"))))
    morphs = [morph.replace("+", "|") for morph in morphs]
    doc = Doc(nlp.vocab, words, heads=list(map(int, heads)), deps=deps, pos=pos, morphs=morphs)
    return [extract_symbols(nlp, doc, role) for role in roles]


TREES = [
    ("en", "ud", "dog 1 nsubj NOUN _|chewed 1 ROOT VERB _|bone 1 obj NOUN _"),
    (
        "en",
        "ud",
        "bone 2 nsubj:pass NOUN _|was 2 aux:pass AUX _|chewed 2 ROOT VERB _|by 4 case ADP _"
        "|dog 2 obl NOUN _",
    ),
    ("de", "tiger", "dog 1 sb NOUN _|chewed 1 ROOT VERB _|bone 1 oa NOUN _"),
    (
        "de",
        "tiger",
        "dog 1 sb NOUN _|hat 1 ROOT AUX _|bone 3 oa NOUN _|chewed 1 oc VERB VerbForm=Part",
    ),
    (
        "de",
        "tiger",
        "bone 1 sb NOUN _|wurde 1 ROOT AUX _|vom 4 sbp ADP _|dog 2 nk NOUN _"
        "|chewed 1 oc VERB VerbForm=Part",
    ),
    (
        "xx",
        {"subject": ["S"], "object": ["O"]},
        "dog 2 S NOUN _|bone 2 O NOUN _|chewed 2 ROOT VERB _",
    ),
]


@pytest.mark.parametrize(("lang", "labels", "tree"), TREES)
def test_label_schemes_give_same_roles(lang, labels, tree):
    actual = extract_tree_symbols(tree, ["agent", "predicate", "patient"], lang, labels)
    assert actual == [["dog"], ["chewed"], ["bone"]]


def test_ud_copula_is_predicate_and_its_head_is_attribute():
    tree = "Anna 2 nsubj PROPN _|was 2 cop AUX Tense=Past+VerbForm=Fin|tall 2 ROOT ADJ _"
    actual = extract_tree_symbols(tree, ["agent", "predicate", "attribute", "tense"])
    assert actual == [["anna"], ["was"], ["tall"], ["past"]]


def build_flat_tree(tagged_text):
    """Attach every "word/POS" token to the first. Most target rules ignore the tree."""
    tokens = [token.split("/") for token in tagged_text.split()]
    return "|".join(
        f"{word} 0 {'dep' if index else 'ROOT'} {pos} _" for index, (word, pos) in enumerate(tokens)
    )


@pytest.mark.parametrize(
    ("tagged_text", "expected"),
    [
        ("Which/DET of/ADP the/DET trams/NOUN stops/VERB ?/PUNCT", ["trams"]),
        ("How/ADV many/ADJ moons/NOUN exist/VERB ?/PUNCT", ["moons"]),
        ("How/ADV much/ADJ is/AUX it/PRON ?/PUNCT", ["much"]),
        ("How/ADV do/AUX bees/NOUN fly/VERB ?/PUNCT", []),
        ("Where/ADV is/AUX the/DET zoo/NOUN ?/PUNCT", []),
        ("Who/PRON invented/VERB it/PRON ?/PUNCT", ["invented"]),
        ("What/PRON do/AUX bats/NOUN eat/VERB ?/PUNCT", ["eat"]),
        ("Which/DET city/NOUN 's/PART mayor/NOUN left/VERB ?/PUNCT", ["city"]),
        ("What/PRON is/AUX Peru/PROPN 's/PART capital/NOUN ?/PUNCT", ["capital"]),
        ("What/DET kind/NOUN of/ADP tree/NOUN grew/VERB ?/PUNCT", ["tree"]),
        ("What/DET well/INTJ -/PUNCT known/VERB poet/NOUN left/VERB ?/PUNCT", ["poet"]),
        ("What/DET river/NOUN the/DET map/NOUN shows/VERB ?/PUNCT", ["river"]),
        ("Name/VERB me/PRON a/DET river/NOUN ./PUNCT", ["river"]),
        ("People/NOUN who/PRON like/VERB tea/NOUN left/VERB ?/PUNCT", []),
    ],
)
def test_question_target_follows_word_order_rules(tagged_text, expected):
    [targets] = extract_tree_symbols(build_flat_tree(tagged_text), ["question_topic"])
    assert targets == expected


def test_question_target_is_main_verb_after_auxiliary():
    tree = "What 3 obj PRON _|can 3 aux AUX _|bats 3 nsubj NOUN _|see 3 ROOT VERB _"
    assert extract_tree_symbols(tree, ["question_topic"]) == [["see"]]
