import pickle

import pytest

from tests.helpers import LABELS, TEXTS, build_pipeline, generate_dataset

SECRET = b"zyxwquorb"
QUOTE = "the password of my account is zyxwquorb and it is new"
MESSAGE = f"Dear support team, nothing works since Monday morning. {QUOTE}. Kind regards from Kim"
REPLIES = [
    "the account is locked and my manager will look into it for you tomorrow",
    "it is fixed now, so please restart both of your devices to log in again",
    "my colleague says a new password should arrive by mail within three days",
    "we closed this ticket because nobody answered our question about billing",
]
INDEPENDENT_TEXTS = ["zyxwquorb is down", "who owns zyxwquorb", "please cancel zyxwquorb today"]


def save_classifier(nlp):
    return nlp.get_pipe("hdspace_textcat").to_bytes()


@pytest.mark.parametrize("serialize", [save_classifier, pickle.dumps])
@pytest.mark.parametrize(
    ("texts", "is_disclosed"),
    [
        pytest.param([MESSAGE, *(f"{x} > {MESSAGE}" for x in REPLIES)], False, id="full quotes"),
        pytest.param([f"{x} > {QUOTE}" for x in REPLIES], False, id="quotes without the original"),
        pytest.param([f"pin zyxwquorb {x}" for x in ("", "ok", "!", "bye")], False, id="variants"),
        pytest.param(INDEPENDENT_TEXTS[:2] * 3, False, id="two texts"),
        pytest.param(INDEPENDENT_TEXTS, True, id="three texts"),
    ],
)
def test_feature_name_needs_three_independent_examples(texts, is_disclosed, serialize):
    nlp, clf = build_pipeline()
    clf.learn(TEXTS + texts, LABELS + ["login"] * len(texts))
    assert (SECRET in serialize(nlp)) == is_disclosed
    symbols = [feature["symbol"] for feature in clf.strongest_features("login", 1000)]
    assert (SECRET.decode() in symbols) == is_disclosed


@pytest.mark.parametrize("method", ["refined", "centroid"])
def test_pickle_has_no_trace_of_forgotten_examples(method):
    dataset = generate_dataset(600)
    nlp, clf = build_pipeline(method=method)
    clf.learn(*dataset)
    expected = clf.to_bytes()
    ids = clf.learn(INDEPENDENT_TEXTS, ["L0"] * 3, ids=["private1", "private2", "private3"])
    assert SECRET in pickle.dumps(nlp)
    clf.forget(ids)
    data = pickle.dumps(nlp)
    assert SECRET not in data
    assert b"private1" not in data
    assert save_classifier(pickle.loads(data)) == expected
