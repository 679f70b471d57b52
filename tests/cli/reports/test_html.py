import datetime as dt
import re
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path

import pytest
import spacy

from spacy_hdspace.cli.reports import html

TEST_ROWS = [
    ["My parcel is late", "delivery"],
    ["The courier lost my parcel", "login"],
    ["I need a new password", "login"],
    ["Send the invoice <script>alert(1)</script>", '<img src="x">'],
]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags = set()
        self.attributes = set()
        self.texts = []
        self.source = Path(path).read_text("utf8")
        self.feed(self.source)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture
def result(hdspace, model, write, ticket_rows):
    """Evaluates on one learned row and TEST_ROWS, and writes "r.html"."""
    write("test.csv", [["text", "label"], ticket_rows[0], *TEST_ROWS])
    return hdspace("evaluate", model, "test.csv", "--json", "--html", "r.html")


def test_scores_agree_with_predictions_and_omit_learned_rows(result, model):
    docs = spacy.load(model).pipe(text for text, _ in TEST_ROWS)
    pairs = [(row[1], max(doc.cats, key=doc.cats.get)) for row, doc in zip(TEST_ROWS, docs)]
    (scores,) = result.parse_records()
    assert scores["accuracy"] == sum(gold == predicted for gold, predicted in pairs) / len(pairs)
    assert scores["left_out"] == 1
    assert [row["id"] for row in scores["rows"]] == [f"test.csv:{number}" for number in range(3, 7)]
    assert "lacks the labels" in result.err
    expected = {f"{gold} → {label}: {count}" for (gold, label), count in Counter(pairs).items()}
    assert {text for text in Page("r.html").texts if "→" in text} == expected


@pytest.mark.usefixtures("result")
def test_user_text_is_escaped():
    page = Page("r.html")
    assert not {"script", "img", "link"} & page.tags
    assert not {"src", "href"} & page.attributes
    assert TEST_ROWS[3][0] in "".join(page.texts)
    assert TEST_ROWS[3][1] in page.texts


@pytest.mark.usefixtures("result")
def test_report_names_model_data_and_date():
    model_name, data_name, date = re.search(
        r"Model (\S+) \(en\), evaluated on (\S+) on (\S+)\.", "".join(Page("r.html").texts)
    ).groups()
    assert (model_name, data_name) == ("model", "test.csv")
    assert (dt.date.today() - dt.date.fromisoformat(date)).days in (0, 1)


@pytest.mark.usefixtures("result")
def test_errors_are_explained_with_whole_words():
    source = Page("r.html").source
    effects = {
        word: float(x) for x, word in re.findall(r'title="([+-][\d.]+)"[^>]*>(\w+)<', source)
    }
    assert effects["parcel"] < min(0, effects["lost"])
    listed_words = set(re.findall("“(\\w+)”", source))
    assert "parcel" in listed_words
    assert listed_words <= set(map(str.lower, effects))


def test_matrix_keeps_the_most_confused_labels(monkeypatch):
    monkeypatch.setattr(html, "_MAX_MATRIX_LABELS", 2)
    matrix = html._build_confusion_matrix(Counter({("a", "a"): 9, ("c", "b"): 1, ("c", "c"): 3}))
    assert matrix.labels == ["b", "c"]
    assert matrix.omitted_count == 1
    assert (1, 0, 1, 0.25) in matrix.cells


def test_report_replaces_an_earlier_report(hdspace, model):
    for fold_count in (2, 3):
        result = hdspace("evaluate", model, "--html", "r.html", "--folds", fold_count)
        assert re.match(r"Cross-validated accuracy (\S+)", result.out)[1] in Page("r.html").texts
