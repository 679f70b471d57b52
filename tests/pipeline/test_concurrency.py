"""Worker processes, threads and memory zones give the results of a single thread."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy

from tests.helpers import TEXTS, build_pipeline, build_trained_pipeline, generate_dataset


def collect_results(nlp, texts, **options):
    return [
        (doc._.hd_label, doc.cats, doc._.hd_results, doc._.hypervector.tobytes())
        for doc in nlp.pipe(texts, batch_size=8, **options)
    ]


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(
    "start_method", ["forkserver", "fork", pytest.param("spawn", marks=pytest.mark.slow)]
)
def test_workers_agree_with_one_process(start_method, monkeypatch):
    monkeypatch.setattr(spacy.language, "mp", multiprocessing.get_context(start_method))
    nlp, clf = build_pipeline(threads=2)
    # Enough examples for the solver to start threads before the fork.
    texts, labels = generate_dataset(2500)
    clf.learn(texts, labels)
    probes = ["", "qwzx", "<p>pague\u0301 我的卡</p>", *texts[:30]]
    assert collect_results(nlp, probes, n_process=2) == collect_results(nlp, probes)


def test_pickled_pipeline_predicts_and_learns():
    nlp, _ = build_trained_pipeline()
    copy = pickle.loads(pickle.dumps(nlp))
    assert copy(TEXTS[0]).cats == nlp(TEXTS[0]).cats
    clf = copy.get_pipe("hdspace_textcat")
    clf.learn(["open a mortgage"], ["loan"])
    assert clf.nlp is copy
    assert clf.predict_labels(["a mortgage"]) == ["loan"]
    assert "loan" not in nlp.get_pipe("hdspace_textcat").labels


def test_threads_predict_while_others_learn():
    nlp, clf = build_pipeline()
    texts, labels = generate_dataset(500)
    clf.learn(texts, labels)

    def learn_new_labels():
        for index in range(15):
            clf.learn([f"novel{index} word{index}"], [f"new{index}"])

    def predict_until_done(writer):
        call_count = 0
        while not call_count or not writer.done():
            text = f"{texts[0]} unseen{call_count}"
            doc = nlp(text)
            assert doc._.hd_label == labels[0]
            assert sum(doc.cats.values()) == pytest.approx(1, abs=1e-4)
            assert clf.predict_labels([text, texts[1]]) == labels[:2]
            call_count += 1

    with ThreadPoolExecutor(4) as pool:
        writer = pool.submit(learn_new_labels)
        second_writer = pool.submit(clf.learn, ["a second writer"], ["second"])
        readers = [pool.submit(predict_until_done, writer) for _ in range(2)]
    for future in (writer, second_writer, *readers):
        future.result()
    assert len(clf.labels) == 8 + 15 + 1


def test_learning_in_a_memory_zone_retains_examples_but_no_strings():
    nlp, clf = build_trained_pipeline()
    string_count = len(nlp.vocab.strings)
    for word in ("quorple", "snarfle", "quorple"):
        with nlp.memory_zone():
            clf.learn([f"{word} loan", nlp(f"a {word}")], [word, word])
            assert nlp(f"my {word}")._.hd_label == word
    assert len(nlp.vocab.strings) == string_count
    assert nlp("snarfle")._.hd_label == "snarfle"
