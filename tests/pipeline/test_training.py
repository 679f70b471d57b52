"""spaCy's training loop and commands."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import spacy
from spacy.cli.debug_config import debug_config
from spacy.cli.train import train
from spacy.tokens import DocBin
from spacy.training import Example

from tests.helpers import (
    INTENTS,
    LABELS,
    TEXTS,
    build_pipeline,
    build_trained_pipeline,
    compute_max_score_difference,
    generate_dataset,
)

ROOT = Path(__file__).parents[2]
CONFIGS = ROOT / "configs"
DEV_TEXTS = ["is the card here", "a money transfer", "my balance please"]


def write_corpus(path, texts, labels, nlp=None):
    docs = list((nlp or spacy.blank("en")).pipe(texts))
    for doc, label in zip(docs, labels):
        doc.cats = {name: float(name == label) for name in set(labels)}
    DocBin(docs=docs).to_disk(path)
    return str(path)


def build_examples(nlp, rows):
    return [Example.from_dict(nlp.make_doc(text), {"cats": cats}) for text, cats in rows]


@pytest.fixture
def corpus_paths(tmp_path):
    train_rows = [*TEXTS, "", " "], [*LABELS, "card", "card"]
    return {
        "paths.train": write_corpus(tmp_path / "train.spacy", *train_rows),
        "paths.dev": write_corpus(tmp_path / "dev.spacy", DEV_TEXTS, list(INTENTS)),
    }


@pytest.mark.usefixtures("load_english")
@pytest.mark.parametrize("path", sorted(CONFIGS.rglob("*.cfg")), ids=lambda path: path.stem)
def test_shipped_config_passes_debug_config(path, capsys):
    debug_config(path)
    assert "Config is valid" in capsys.readouterr().out


def test_frozen_parser_parses_each_text_once(load_english, corpus_paths, tmp_path):
    parse_counts = Counter()

    @spacy.Language.component("count_parses")
    def count_parses(doc):
        parse_counts[doc.text] += doc.has_annotation("DEP")
        return doc

    config = spacy.util.load_config(CONFIGS / "parser.cfg")
    config["nlp"]["pipeline"].insert(3, "count_parses")
    config["components"]["count_parses"] = {"factory": "count_parses"}
    config.to_disk(tmp_path / "config.cfg")
    train(tmp_path / "config.cfg", tmp_path / "out", overrides=corpus_paths)
    assert {parse_counts[text] for text in TEXTS + DEV_TEXTS} == {1}
    best = spacy.load(tmp_path / "out" / "model-best")
    expected_nlp, expected_clf = build_pipeline(load_english())
    expected_clf.learn([*TEXTS, " "], [*LABELS, "card"])
    difference = compute_max_score_difference(
        (best, best.get_pipe("hdspace_textcat")),
        (expected_nlp, expected_clf),
        [*DEV_TEXTS, "colour"],
    )
    assert difference < 0.01
    assert best.meta["performance"]["cats_score"] == 1


@pytest.mark.parametrize("use_averages", [False, True])
def test_checkpoints_match_the_parser_that_is_trained_with_them(english, tmp_path, use_averages):
    corpus = write_corpus(tmp_path / "train.spacy", TEXTS, LABELS, english)
    config = spacy.util.load_config(CONFIGS / "blank.cfg")
    config["nlp"]["pipeline"][:0] = ["morphologizer", "parser"]
    config["components"]["morphologizer"] = {"factory": "morphologizer"}
    config["components"]["parser"] = {"factory": "parser", "min_action_freq": 1}
    config["training"] |= {"max_steps": 6, "eval_frequency": 4}
    config["training"]["optimizer"]["use_averages"] = use_averages
    config.to_disk(tmp_path / "config.cfg")
    overrides = {"paths.train": corpus, "paths.dev": corpus}
    train(tmp_path / "config.cfg", tmp_path / "out", overrides=overrides)
    for checkpoint in ("model-best", "model-last"):
        clf = spacy.load(tmp_path / "out" / checkpoint).get_pipe("hdspace_textcat")
        assert "roles" in clf.encoder.families
        # An example matches its text only if the saved parser reproduces its features.
        assert list(map(len, clf.find_examples(TEXTS))) == [1] * len(TEXTS)


def test_streamed_corpus_is_learned_once(tmp_path):
    corpus = write_corpus(tmp_path / "train.spacy", *generate_dataset(160))
    overrides = {
        "paths.train": corpus,
        "paths.dev": corpus,
        "training.max_epochs": -1,
        "training.max_steps": 0,
    }
    config = spacy.util.load_config(CONFIGS / "blank.cfg", overrides=overrides)
    nlp = spacy.training.initialize.init_nlp(config)
    clf = nlp.get_pipe("hdspace_textcat")
    assert len(clf.example_labels) == 100
    for _ in range(2):
        assert nlp.update(list(spacy.training.Corpus(corpus)(nlp))) == {"hdspace_textcat": 0}
    assert len(clf.example_labels) == 160


@pytest.mark.slow
def test_spacy_commands_accept_a_user_family(corpus_paths, tmp_path):
    config = (CONFIGS / "blank.cfg").read_text()
    family = "[components.hdspace.families]\n[components.hdspace.families.style]\n"
    family += '@hdspace_families = "style.v1"\n\n'
    (tmp_path / "base.cfg").write_text(config.replace("[corpora]\n", family + "[corpora]\n"))
    code = ["--code", ROOT / "examples" / "style.py"]
    options = [*(f"--{key}", path) for key, path in corpus_paths.items()]
    for command in (
        ["init", "fill-config", "base.cfg", "config.cfg"],
        ["train", "config.cfg", "--output", "out", *options],
        ["evaluate", "out/model-best", "dev.spacy", "--output", "scores.json"],
    ):
        subprocess.run([sys.executable, "-m", "spacy", *command, *code], cwd=tmp_path, check=True)
    assert json.loads((tmp_path / "scores.json").read_text())["cats_micro_f"] == 1
    assert "case = true" in (tmp_path / "config.cfg").read_text()


def test_label_missing_from_cats_is_unknown_not_negative():
    rows = [("red", {"r": 1, "b": 0}), ("blue", {"r": 0, "b": 1}), ("red blue", {"r": 1})]
    nlp, clf = build_pipeline(multi_label=True, class_balance=0.0)
    nlp.initialize(lambda: build_examples(nlp, rows))
    expected_nlp, expected_clf = build_pipeline(multi_label=True, class_balance=0.0)
    expected_clf.learn(["red", "blue"], [["r"], ["b"]])
    expected = expected_clf.scores(expected_nlp("red blue"))["b"]
    assert clf.scores(nlp("red blue"))["b"] == pytest.approx(expected, abs=0.01)
    scores = nlp.evaluate(build_examples(nlp, rows))
    assert scores["cats_micro_f"] == scores["cats_score"] == 1


def test_initialize_without_data_retains_the_model():
    nlp, clf = build_trained_pipeline()
    nlp.initialize()
    assert len(clf.example_labels) == len(TEXTS)


def test_initialize_learns_only_the_selected_labels():
    nlp, clf = build_trained_pipeline()
    rows = [("a", {"x": 1, "y": 0, "other": 1}), ("b", {"x": 0, "y": 1, "other": 1})]
    clf.initialize(lambda: build_examples(nlp, rows), nlp=nlp, labels=["x", "y"])
    assert clf.label_data == ["x", "y"]
