"""The `hdspace_qa` component as a user trains, calls and saves it."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import spacy
from spacy.tokens import DocBin

import spacy_hdspace
from tests.question_answering.conftest import EXAMPLES, TRIPLES, build_answerer

CASES = [
    ("Who directed Salt?", ("directed_by", "Salt", False), ["Eva Stone"]),
    ("WHO DIRECTED RED RIVER?", ("directed_by", "Red River", False), ["José Ruiz"]),
    ("who wrote red  river road", ("written_by", "Red River Road", False), ["Bo Chen"]),
    ("When was Salt released?", ("year", "Salt", False), ["1987"]),
    ("Which films did jose ruiz direct?", ("directed_by", "José Ruiz", True), ["Red River"]),
    (
        "Which films did Ann Lee direct?",
        ("directed_by", "Ann Lee", True),
        ["Who", "Red River Road"],
    ),
    ("Who wrote Who?", ("written_by", "Who", False), ["Di Park"]),
    ("Who wrote Salt?", ("written_by", "Salt", False), []),
    ("Who directed Pepper?", None, []),
    ("", None, []),
    ("hello", None, []),
]
QUESTIONS = [question for question, _, _ in CASES]


def get_results(docs):
    return [(doc._.hd_query, doc._.hd_answers) for doc in docs]


@pytest.mark.parametrize(("question", "query", "answers"), CASES)
def test_question_yields_query_and_answers(shared_nlp, question, query, answers):
    assert get_results([shared_nlp(question)]) == [(query, answers)]


def test_result_is_independent_of_batch(shared_nlp):
    assert get_results(shared_nlp.pipe(QUESTIONS)) == get_results(map(shared_nlp, QUESTIONS))


@pytest.mark.parametrize(
    ("lang", "template", "city", "other_city"),
    [
        ("en", "What is the population of {}?", "Vancouver", "New York"),
        ("zh", "{}的人口是多少？", "温哥华", "纽约"),
        ("tr", "{}'un nüfusu kaç?", "Samsun", "İstanbul"),
    ],
)
def test_one_example_generalizes_to_later_facts(lang, template, city, other_city):
    nlp = spacy.blank(lang)
    qa = nlp.add_pipe("hdspace_qa")
    qa.add_triples([(city, "population", "662,248")])
    qa.learn([template.format(city)], [["662,248"]])
    qa.add_triples([(other_city, "population", 8)])
    doc = nlp(template.format(other_city).upper())
    assert get_results([doc]) == [(("population", other_city, False), ["8"])]


def test_removed_facts_are_not_answered_or_saved():
    nlp = build_answerer()
    qa = nlp.get_pipe("hdspace_qa")
    doc = nlp("Who directed Salt?")
    qa.remove_triples([("Salt", "directed_by", "Eva Stone")])
    assert get_results([qa(doc)]) == [(("directed_by", "Salt", False), [])]
    assert b"Eva Stone" not in qa.to_bytes()
    qa.remove_triples([("Salt", "year", 1987)])
    assert get_results([qa(doc)]) == [(None, [])]


def test_learn_resolves_ties_by_wording_and_reports_skipped_questions():
    qa = spacy.blank("en").add_pipe("hdspace_qa")
    qa.add_triples(TRIPLES)
    with pytest.warns(UserWarning, match="1 of 11 questions.*row 10"):
        queries = qa.learn(*zip(*EXAMPLES, ("Who directed Salt?", ["Nobody"])))
    # Bo Chen both directed and wrote Night Train.
    assert queries[1] == ("directed_by", "Night Train", False)
    assert queries[4] == ("written_by", "Night Train", False)
    assert queries[10] is None


@pytest.mark.parametrize("scorer_name", ["classifier", "nbow", "max_tdnn", "dcnn"])
def test_saved_pipeline_answers_and_keeps_learning(scorer_name, tmp_path):
    spacy.util.fix_random_seed(0)
    nlp = build_answerer(scorer_name)
    expected = get_results(nlp.pipe(QUESTIONS))
    spacy_hdspace.save(nlp, tmp_path / "model")
    loaded = spacy.load(tmp_path / "model")
    assert get_results(map(loaded, QUESTIONS)) == expected
    loaded.get_pipe("hdspace_qa").learn(["List the films of 2005"], [["Night Train"]])
    assert loaded("List the films of 1987")._.hd_answers == ["Salt"]
    assert loaded("Who directed Salt?")._.hd_answers == ["Eva Stone"]


def test_saved_scorer_generalizes_through_word_vectors(tmp_path):
    nlp = spacy.blank("en")
    vectors = np.random.default_rng(0).standard_normal((2, 50), np.float32)
    for word, row in {"directed": 0, "filmed": 0, "wrote": 1, "penned": 1}.items():
        nlp.vocab.set_vector(word, vectors[row])
    qa = nlp.add_pipe("hdspace_qa")
    qa.add_triples(TRIPLES)
    qa.learn(*zip(*EXAMPLES))
    spacy_hdspace.save(nlp, tmp_path / "model")
    docs = spacy.load(tmp_path / "model").pipe(["Who filmed Red River?", "Who penned Red River?"])
    assert [doc._.hd_answers for doc in docs] == [["José Ruiz"], ["Ann Lee"]]


def test_pickled_pipeline_and_saved_docs_keep_results(shared_nlp):
    docs = list(pickle.loads(pickle.dumps(shared_nlp)).pipe(QUESTIONS))
    doc_bin = DocBin().from_bytes(DocBin(docs=docs, store_user_data=True).to_bytes())
    expected = [(query, answers) for _, query, answers in CASES]
    assert get_results(doc_bin.get_docs(shared_nlp.vocab)) == expected


def test_untrained_component_saves_triples_and_answers_nothing(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("hdspace_qa").add_triples(TRIPLES)
    nlp.to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    assert sorted(loaded.get_pipe("hdspace_qa").triples) == sorted(TRIPLES)
    assert get_results([loaded("Who directed Salt?")]) == [(None, [])]


def test_loading_refuses_other_scorer(shared_nlp):
    qa = spacy.blank("en").add_pipe("hdspace_qa", config={"relation_scorer": "nbow"})
    with pytest.raises(ValueError, match="saved with relation_scorer 'classifier'"):
        qa.from_bytes(shared_nlp.get_pipe("hdspace_qa").to_bytes())


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame([["Oslo", "area", 454.5]]),
        pd.DataFrame({"Object": [454.5], "id": [1], "Subject": ["Oslo"], "Relation": ["area"]}),
        [{"subject": "Oslo ", "relation": "area", "object": "454.5"}],
    ],
)
def test_tables_become_triples(table):
    qa = spacy.blank("en").add_pipe("hdspace_qa")
    assert qa.add_triples(table) == 1
    assert qa.add_triples(table) == 0
    assert qa.triples == [("Oslo", "area", "454.5")]


@pytest.mark.parametrize(
    ("method", "arguments", "error", "message"),
    [
        ("add_triples", [[("a", "b", "c"), ("a", "b")]], ValueError, "triple in row 1"),
        ("add_triples", [("abc", "def", "ghi")], ValueError, "triple in row 0"),
        ("add_triples", [[("a", "b", float("nan"))]], ValueError, "object in row 0"),
        ("add_triples", ["facts.csv"], TypeError, "read_csv"),
        ("remove_triples", [[TRIPLES[0], ("a", "b", "c")]], KeyError, "row 1"),
        ("learn", [["Who directed Salt?"], ["Eva Stone"]], TypeError, "must be a list"),
        ("learn", [["Who directed Salt?"], []], ValueError, "1 texts but 0 answers"),
        ("learn", [["Who directed Salt?"], [["Nobody"]]], ValueError, "add_triples before"),
    ],
)
def test_invalid_input_changes_nothing(shared_nlp, method, arguments, error, message):
    qa = shared_nlp.get_pipe("hdspace_qa")
    expected = qa.to_bytes()
    with pytest.raises(error, match=message):
        getattr(qa, method)(*arguments)
    assert qa.to_bytes() == expected


def test_blank_pipeline_finds_factory_without_importing_component():
    code = (
        "import sys, spacy; assert spacy.blank('en').has_factory('hdspace_qa');"
        "print(*sorted(m.split('.')[-1] for m in sys.modules if 'question_answering.' in m))"
    )
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert output.split() == ["extensions", "factory"]
