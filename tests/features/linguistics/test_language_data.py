import pytest
import spacy
from spacy.tokens import Doc

from spacy_hdspace.features.linguistics.language_data import load_language_data
from tests.helpers import extract_symbols

# Parser labels from the meta.json of spaCy's pipelines.
ZH_CORE_WEB_SM = """ROOT acl advcl:loc advmod advmod:dvp advmod:loc advmod:rcomp amod amod:ordmod
appos aux:asp aux:ba aux:modal aux:prtmod auxpass case cc ccomp compound:nn compound:vc conj cop dep
det discourse dobj etc mark mark:clf name neg nmod nmod:assmod nmod:poss nmod:prep nmod:range
nmod:tmod nmod:topic nsubj nsubj:xsubj nsubjpass nummod parataxis:prnmod punct xcomp"""
MK_CORE_NEWS_SM = """ROOT advmod att aux cc dep det dobj iobj neg nsubj pobj poss pozm pozv prep
punct relcl"""


def load_relations(parser_labels, dependency_labels="auto"):
    return load_language_data(spacy.blank("xx"), dependency_labels, parser_labels)["relations"]


def test_english_parser_gets_unmodified_english_map(english):
    assert load_relations(english.get_pipe("parser").labels) == load_relations((), "english")


def test_pipeline_without_parser_gets_unmodified_ud_map():
    assert load_relations(()) == load_relations((), "ud")


@pytest.mark.parametrize(
    ("parser_labels", "label", "expected"),
    [
        (ZH_CORE_WEB_SM, "dobj", "object"),
        (MK_CORE_NEWS_SM, "iobj", "recipient"),
        ("nsubj nsubj:cop obj", "nsubj:cop", "subject"),
        ("nsubj obj obl:lmod", "obl:lmod", "adverbial"),
        ("nsubj obj advmod:neg", "advmod:neg", "negation"),
        ("nsubj obj nmod:poss", "nmod:poss", None),
        ("nsubj dobj nsubjpass case", "nsubjpass", "passive_subject"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_auto_maps_subtypes_and_mixed_schemes(parser_labels, label, expected):
    assert load_relations(parser_labels.split()).get(label) == expected


# The parses are the output of zh_core_web_sm 3.8.0.
@pytest.mark.parametrize(
    ("words", "heads", "deps", "pos", "expected"),
    [
        (
            "狗 咬 了 骨头",
            [1, 1, 1, 1],
            "nsubj ROOT aux:asp dobj",
            "NOUN VERB PART NOUN",
            [["狗"], ["咬"], ["骨头"]],
        ),
        (
            "公司 被 政府 收购",
            [3, 3, 3, 3],
            "nsubjpass auxpass nsubj ROOT",
            "NOUN X NOUN VERB",
            [["政府"], ["收购"], ["公司"]],
        ),
    ],
    ids=["active", "passive"],
)
def test_chinese_labels_yield_agent_and_patient(words, heads, deps, pos, expected):
    nlp = spacy.blank("zh")
    parser = nlp.add_pipe("parser")
    for label in ZH_CORE_WEB_SM.split():
        parser.add_label(label)
    nlp.add_pipe("hdspace", config={"annotations": ["POS", "MORPH"]})
    doc = Doc(nlp.vocab, words.split(), heads=heads, deps=deps.split(), pos=pos.split())
    actual = [extract_symbols(nlp, doc, role) for role in ("agent", "predicate", "patient")]
    assert actual == expected
