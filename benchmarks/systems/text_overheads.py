"""Costs that have no baseline: first use, the memory peak of loading, and long documents."""

import json
import os
import subprocess
import sys
import tempfile
import tracemalloc
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

lazy import numpy as np
lazy import spacy
lazy from spacy.language import Language
lazy from spacy.tokens import Doc

from benchmarks.harness.datasets import Dataset, get_labels, get_texts, sample_items
from benchmarks.harness.timing import time_call
from benchmarks.systems.hdspace import CLASSIFIER, ENCODER, HDSpaceBlank

LONG_DOC_TOKEN_COUNT = 110_000
FIRST_USE_SCRIPT = """
import json, sys
sys.modules["torch"] = None  # A plain install does not have PyTorch, which spaCy would import.
import spacy
texts, labels = json.load(sys.stdin)
nlp = spacy.blank("en")
nlp.add_pipe("hdspace")
classifier = nlp.add_pipe("hdspace_textcat")
classifier.learn(texts, labels)
nlp(texts[0])._.hd_label
classifier.predict_labels(texts[:10])
"""


def time_first_use(dataset: Dataset, limit: int | None) -> float:
    rows = sample_items(dataset.train, 1000)
    payload = json.dumps([get_texts(rows), get_labels(rows)]).encode()
    with tempfile.TemporaryDirectory() as directory:
        environment = os.environ | {"NUMBA_CACHE_DIR": directory}
        command = [sys.executable, "-c", FIRST_USE_SCRIPT]
        return time_call(
            lambda: subprocess.run(command, input=payload, env=environment, check=True)
        )


def measure_load_peak(dataset: Dataset, limit: int | None) -> float:
    """Return the peak allocation of loading a classifier, over the size of its float32 weights."""
    system = HDSpaceBlank(dataset.lang, is_timed=True)
    system.train_model(dataset.train)
    prototypes = system.classifier.prototypes
    is_used = np.logical_or.reduce([prototype != 0 for prototype in prototypes.values()])
    weight_bytes = 4 * len(prototypes) * int(is_used.sum())
    with tempfile.TemporaryDirectory() as directory:
        system.save_model(Path(directory))
        # The first load imports modules and compiles kernels.
        classifier = spacy.load(directory).get_pipe(CLASSIFIER)
        tracemalloc.start()
        classifier.from_disk(Path(directory, CLASSIFIER))
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    return peak_bytes / weight_bytes


def time_long_doc(
    run_loop: Callable[[Doc, Any], object], dataset: Dataset, limit: int | None
) -> float:
    nlp: Language = spacy.blank(dataset.lang)
    nlp.add_pipe("sentencizer")
    nlp.add_pipe(ENCODER)
    classifier = nlp.add_pipe(CLASSIFIER, config={"threads": 1})
    rows = sample_items(dataset.train, 2000)
    classifier.learn(get_texts(rows), get_labels(rows))
    tokens = nlp.make_doc(" ".join(get_texts(dataset.train)))[: limit or LONG_DOC_TOKEN_COUNT]
    run_loop(nlp(rows[0][0]), classifier)  # Compilation is not timed.
    doc = nlp(tokens.text)
    return time_call(lambda: run_loop(doc, classifier))


def read_token_vectors(doc: Doc, classifier: Any) -> None:
    deque((token._.hv for token in doc), maxlen=0)


def classify_sentences(doc: Doc, classifier: Any) -> None:
    deque(map(classifier.classify, doc.sents), maxlen=0)
