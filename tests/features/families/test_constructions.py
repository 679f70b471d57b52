import json

import pytest
import spacy

from spacy_hdspace.features.families.constructions import read_patterns
from spacy_hdspace.features.linguistics.language_data import DATA_DIRECTORY
from tests.helpers import build_pipeline, build_trained_pipeline, extract_symbols

# For each construction: positive examples, and similar negative ones.
CASES = {
    "wh-question": (["Which river is the longest?", "How do bees fly?"], ["I know who left."]),
    "degree question": (["How long is the bridge?"], ["How do you do it?", "How many are left?"]),
    "quantity question": (["How many bees are there?"], ["I know how many came."]),
    "yes-no question": (["Is the shop open?", "Didn't you call?"], ["The shop is open."]),
    "tag question": (["It is cold, isn't it?"], ["Is it cold?"]),
    "request": (["Could you open the door?", "Please send it."], ["You could open the door."]),
    "imperative": (["Open the door.", "Don't touch that."], ["They open the door."]),
    "passive": (["The bone was chewed by the dog."], ["The dog was chewing the bone."]),
    "conditional": (["If it rains, we stay.", "We go unless it rains."], ["I wonder if it rains."]),
    "comparative": (["A whale is bigger than a dog."], ["A whale is big.", "Tea rather than gin."]),
    "superlative": (["It is the tallest tower."], ["It is a taller tower."]),
    "existential": (["There is a fly in my soup."], ["The fly is over there."]),
    "not only ... but": (["It is not only cheap but good."], ["It is not cheap but good."]),
    "as ... as": (["She is as tall as her father."], ["She works as a nurse, as he does."]),
    "too ... to": (["It is too heavy to lift."], ["I want to lift it too."]),
    "either ... or": (["Take either the bus or the tram."], ["I do not like it either. Or him."]),
    "relative clause": (["The man who called has left."], ["Who called the man?"]),
}
USER_PATTERNS = [
    {"label": "owns $5. or 10%", "pattern": [{"TAG": "PRP$"}, {"LOWER": {"REGEX": "^card$"}}]},
    {
        "label": "loses something",
        "pattern": [
            {"RIGHT_ID": "verb", "RIGHT_ATTRS": {"LEMMA": "lose"}},
            {"LEFT_ID": "verb", "REL_OP": ">", "RIGHT_ID": "it", "RIGHT_ATTRS": {"DEP": "dobj"}},
        ],
    },
]


def test_every_builtin_construction_has_test_case():
    patterns = read_patterns(DATA_DIRECTORY / "constructions_en.jsonl")
    assert {entry["label"] for entry in patterns} == set(CASES)


@pytest.mark.parametrize("name", CASES)
def test_builtin_construction_matches_only_positive_examples(english, name):
    positives, negatives = CASES[name]
    assert [
        text
        for text in positives + negatives
        if name in extract_symbols(english, text, "construction")
    ] == positives


@pytest.mark.parametrize("source", ["config", "file", "call"])
def test_user_patterns_are_saved_with_the_pipeline(load_english, tmp_path, source):
    file = tmp_path / "patterns.jsonl"
    file.write_text("\r\n\r\n".join(map(json.dumps, USER_PATTERNS)), "utf-8-sig")
    config = {"patterns": {"config": USER_PATTERNS, "file": str(file), "call": []}[source]}
    nlp = build_pipeline(load_english(), config)[0]
    if source == "call":
        nlp("resolves the spec before patterns are added")
        nlp.get_pipe("hdspace").add_patterns(file)
    nlp.to_disk(tmp_path / "model")
    file.unlink()
    actual = extract_symbols(spacy.load(tmp_path / "model"), "I lost my card.", "construction")
    assert sorted(actual) == ["loses something", "owns $5. or 10%"]


@pytest.mark.parametrize(
    ("patterns", "message"),
    [
        ([{"label": "x", "pattern": [{"LOWR": "a"}]}], "Pattern 'x' is not valid"),
        ([{"label": "x", "pattern": [{"LOWER": {"REGEX": "("}}]}], "Pattern 'x' is not valid"),
        ([{"pattern": [{"LOWER": "a"}]}], "is not a pattern"),
        ([{"label": "x", "pattern": [{"POS": "NOUN"}]}], "POS annotation"),
        ("no/such/file.jsonl", "Cannot read patterns"),
    ],
)
def test_invalid_patterns_are_rejected(patterns, message):
    with pytest.raises(ValueError, match=message):
        build_trained_pipeline(encoder={"patterns": patterns})


def test_pattern_file_may_contain_unicode_line_separator(tmp_path):
    entry = {"label": "separator", "pattern": [{"ORTH": "\u2028"}]}
    path = tmp_path / "patterns.jsonl"
    path.write_text(json.dumps(entry, ensure_ascii=False), "utf-8")
    assert read_patterns(path) == [entry]
