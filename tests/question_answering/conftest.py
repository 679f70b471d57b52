import pytest
import spacy

# Model-written facts about invented films and people.
TRIPLES = [
    ("Red River Road", "directed_by", "Ann Lee"),
    ("Red River Road", "written_by", "Bo Chen"),
    ("Red River Road", "year", "1999"),
    ("Red River", "directed_by", "José Ruiz"),
    ("Red River", "written_by", "Ann Lee"),
    ("Red River", "year", "1950"),
    ("Night Train", "directed_by", "Bo Chen"),
    ("Night Train", "written_by", "Bo Chen"),
    ("Night Train", "year", "2005"),
    ("Who", "directed_by", "Ann Lee"),
    ("Who", "written_by", "Di Park"),
    ("Glass Hill", "directed_by", "Di Park"),
    ("Glass Hill", "written_by", "José Ruiz"),
    ("Glass Hill", "year", "2011"),
    ("Salt", "directed_by", "Eva Stone"),
    ("Salt", "year", "1987"),
]
EXAMPLES = [
    ("Who directed Red River Road?", ["Ann Lee"]),
    ("Who directed Night Train?", ["Bo Chen"]),
    ("Who directed Glass Hill?", ["Di Park"]),
    ("Who wrote Red River Road?", ["Bo Chen"]),
    ("Who wrote Night Train?", ["Bo Chen"]),
    ("Who wrote Glass Hill?", ["José Ruiz"]),
    ("When was Night Train released?", [2005]),
    ("When was Red River Road released?", ["1999"]),
    ("Which films did Di Park direct?", ["glass hill"]),
    ("Which films did Bo Chen direct?", ["Night Train"]),
]


def build_answerer(scorer_name="classifier"):
    nlp = spacy.blank("en")
    qa = nlp.add_pipe("hdspace_qa", config={"relation_scorer": scorer_name})
    qa.add_triples(TRIPLES)
    qa.learn(*zip(*EXAMPLES))
    return nlp


@pytest.fixture(scope="module")
def shared_nlp():
    """A trained pipeline that tests must not modify."""
    return build_answerer()
