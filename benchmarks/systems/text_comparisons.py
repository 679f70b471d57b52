"""Interleaved timings of our prediction and training against a baseline."""

import random
import subprocess
import sys
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any, override

from benchmarks.harness.datasets import DATASETS, Dataset, get_texts, sample_items
from benchmarks.harness.timing import Setup, round_values, time_interleaved
from benchmarks.systems.base import System
from benchmarks.systems.baselines.fasttext import FastText
from benchmarks.systems.baselines.textcat import TextcatBow
from benchmarks.systems.hdspace import CLASSIFIER, ENCODER, HDSpaceBlank
from benchmarks.systems.serving import predict_individually, reload_and_warm_up

FASTTEXT_SETTINGS = frozendict(wordNgrams=2, maxn=0, lr=0.5, epoch=25)
# No further round of a comparison starts after this many seconds.
ROUND_TIMEOUT = 5


class LowerCaseFastText(FastText):
    """fastText with the least Python around it: no tokenizer, and labels keep their prefix."""

    @staticmethod
    @override
    def preprocess_text(text: str) -> str:
        return text.lower().replace("\n", " ")

    @override
    def predict_labels(self, texts: list[str]) -> list[Any]:
        return self.model.predict(list(map(self.preprocess_text, texts)))[0]


class CharacterFastText(LowerCaseFastText):
    """fastText splits only at spaces, so Chinese needs them inserted to be classified."""

    @staticmethod
    @override
    def preprocess_text(text: str) -> str:
        return " ".join(text.lower().replace("\n", ""))


class Fixture:
    """One dataset, with the systems that have been trained on it and saved."""

    def __init__(self, dataset: Dataset, directory: Path, limit: int | None):
        self.dataset = dataset
        self.directory = directory
        self.limit = limit
        self.has_long_texts = DATASETS[dataset.name].has_long_texts
        self.systems: dict[type[System], System] = {}
        warm_up_count = 1000 if self.has_long_texts else 5000
        self.warm_up_texts = get_texts(sample_items(dataset.train, warm_up_count))

    @cached_property
    def unseen_texts(self) -> list[str]:
        train_texts = set(get_texts(self.dataset.train))
        # A published dev split is unseen too; any other is part of the training split.
        candidates = dict.fromkeys(get_texts(self.dataset.test + self.dataset.dev))
        texts = [text for text in candidates if text not in train_texts]
        return sample_items(texts, 2000 if self.has_long_texts else None)

    def generate_texts(self, count: int) -> list[str]:
        """Join the first half of a random test text to the second half of another."""
        word_lists = [text.split() for text in self.unseen_texts]
        rng = random.Random(0)
        pairs = (rng.choices(word_lists, k=2) for _ in range(self.limit or count))
        return [" ".join(a[: len(a) // 2] + b[len(b) // 2 :]) for a, b in pairs]

    def set_up_training(self, system_class: type[System]) -> Callable[[], None]:
        settings: dict[str, Any] = {}
        if issubclass(system_class, FastText):
            loss = "ova" if self.dataset.is_multilabel else "softmax"
            settings = {**FASTTEXT_SETTINGS, "loss": loss}
        elif system_class is TextcatBow:
            # Its prediction time does not depend on the epoch count.
            settings = {"ngram_size": 1, "learn_rate": 0.01, "epochs": 1}
        system = system_class(self.dataset.lang, is_timed=True)
        self.systems[system_class] = system
        return partial(system.train_model, self.dataset.train, **settings)

    def get_model_directory(self, system_class: type[System]) -> Path:
        """Train and save the system unless that has been done."""
        if system_class not in self.systems:
            self.set_up_training(system_class)()
        directory = self.directory / system_class.__name__
        if not directory.exists():
            directory.mkdir()
            self.systems[system_class].save_model(directory)
        return directory

    def reload_system(self, system_class: type[System]) -> System:
        directory = self.get_model_directory(system_class)
        reload_and_warm_up(self.systems[system_class], directory, self.warm_up_texts)
        return self.systems[system_class]


def compare_setups(hdspace: Setup, baseline: Setup, text_count: int) -> dict[str, float]:
    setups = {"hdspace_s": hdspace, "baseline_s": baseline}
    seconds = time_interleaved(setups, max_rounds=7, timeout=ROUND_TIMEOUT)
    return round_values(seconds) | {"text_count": text_count}


def compare_training(fixture: Fixture) -> dict[str, float]:
    # Compilation is not timed.
    HDSpaceBlank("en", is_timed=True).train_model(sample_items(fixture.dataset.train, 500))
    setups = (partial(fixture.set_up_training, cls) for cls in (HDSpaceBlank, LowerCaseFastText))
    return compare_setups(*setups, len(fixture.dataset.train))


def compare_prediction(
    fixture: Fixture,
    hdspace_class: type[System] = HDSpaceBlank,
    baseline_class: type[System] = LowerCaseFastText,
    *,
    is_batched: bool = True,
) -> dict[str, float]:
    texts = fixture.unseen_texts

    def set_up_prediction(system_class: type[System]) -> Callable[[], object]:
        system = fixture.reload_system(system_class)
        if is_batched:
            return partial(system.predict_labels, texts)
        return partial(predict_individually, system, texts)

    classes = hdspace_class, baseline_class
    for system_class in classes:
        fixture.get_model_directory(system_class)  # Training does not count towards the timeout.
    return compare_setups(*(partial(set_up_prediction, cls) for cls in classes), len(texts))


def compare_components(fixture: Fixture) -> dict[str, float]:
    def set_up_components(system_class: type[System], names: list[str]) -> Callable[[], object]:
        nlp = fixture.reload_system(system_class).model
        deque(nlp.pipe(fixture.warm_up_texts), maxlen=0)
        docs = [nlp.make_doc(text) for text in fixture.unseen_texts]
        for name in names:
            docs = nlp.get_pipe(name).pipe(docs)
        return lambda: [doc.cats for doc in docs]

    for system_class in (HDSpaceBlank, TextcatBow):
        fixture.get_model_directory(system_class)
    return compare_setups(
        partial(set_up_components, HDSpaceBlank, [ENCODER, CLASSIFIER]),
        partial(set_up_components, TextcatBow, ["textcat"]),
        len(fixture.unseen_texts),
    )


def compare_threads(fixture: Fixture) -> dict[str, float]:
    texts = fixture.generate_texts(100_000)
    halves = texts[: len(texts) // 2], texts[len(texts) // 2 :]

    def set_up_threads(thread_count: int) -> Callable[[], None]:
        system = fixture.reload_system(HDSpaceBlank)

        def predict_halves() -> None:
            with ThreadPoolExecutor(thread_count) as pool:
                list(pool.map(system.predict_labels, halves))

        return predict_halves

    fixture.get_model_directory(HDSpaceBlank)
    return compare_setups(partial(set_up_threads, 2), partial(set_up_threads, 1), len(texts))


def compare_commands(fixture: Fixture) -> dict[str, float]:
    texts = [text.lower() for text in fixture.generate_texts(1_000_000)]
    input_path = fixture.directory / "input.txt"
    hdspace_model = fixture.get_model_directory(HDSpaceBlank)
    fasttext_model = fixture.get_model_directory(LowerCaseFastText) / "model.bin"
    run_command = partial(subprocess.run, stdout=subprocess.DEVNULL, check=True)
    run_hdspace = partial(
        run_command,
        [
            sys.executable,
            "-m",
            "spacy_hdspace",
            "predict",
            hdspace_model,
            input_path,
            "--format",
            "lines",
        ],
    )
    run_fasttext = partial(run_command, ["fasttext", "predict", fasttext_model, input_path])
    input_path.write_text("\n".join(texts[:100]) + "\n", "utf-8")
    run_hdspace()  # Fills the kernel cache.
    input_path.write_text("\n".join(texts) + "\n", "utf-8")
    return compare_setups(lambda: run_hdspace, lambda: run_fasttext, len(texts))
