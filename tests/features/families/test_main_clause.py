import pytest

FAMILY = "spacy_hdspace.MainClause.v1"


def add_encoder(nlp, name="hdspace", **settings):
    families = {"roles": {"@hdspace_families": FAMILY, **settings}}
    return nlp.add_pipe("hdspace", name, config={"defaults": False, "families": families})


@pytest.fixture(scope="module")
def nlp(load_english):
    nlp = load_english()
    add_encoder(nlp)
    add_encoder(nlp, "subjects", only=["subject"])
    return nlp


def extract_roles(nlp, text, name="hdspace"):
    return {feature.role: feature.symbol for _, feature in nlp.get_pipe(name).features(nlp(text))}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "The bone was chewed by a dog that barks loudly.",
            {"subject": "bone", "predicate": "chew", "tense": "past"},
        ),
        (
            "Which city does not sleep?",
            {
                "question_word": "which",
                "question_head": "city",
                "subject": "city",
                "predicate": "sleep",
                "tense": "present",
                "polarity": "negative",
            },
        ),
        (
            "She sleeps quietly.",
            {"subject": "she", "predicate": "sleep", "tense": "present", "adverbial": "quietly"},
        ),
        ("", {}),
    ],
)
def test_roles_come_from_surface_of_main_clause(nlp, text, expected):
    assert extract_roles(nlp, text) == expected


def test_only_selects_roles(nlp):
    assert extract_roles(nlp, "She sleeps quietly.", "subjects") == {"subject": "she"}
