"""spaCy's own text classifiers."""

import itertools
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any, override

lazy import spacy
lazy from spacy.training import Example
lazy from thinc.api import Adam

from benchmarks.harness.datasets import Label, Rows, get_labels
from benchmarks.systems.base import System, Trial, expand_grid, get_best_label

# Early stopping requires both, because an epoch of a small dataset has too few steps.
MIN_EPOCHS_WITHOUT_GAIN = 3
MIN_STEPS_WITHOUT_GAIN = 60


class Textcat(System):
    """spaCy's default ensemble, trained as by `spacy train` but in larger batches.

    Each step updates 262,144 weights per label, so spaCy's batches of 100 words would make
    training several times slower.
    """

    title = "spaCy textcat, default"
    grid = frozendict(learn_rate=(0.005,))
    max_epochs = 40
    few_shot_seeds = (0,)  # One run takes minutes.
    languages = ("en", "de")
    supports_multilabel = False
    is_neural = True

    def build_config(self) -> dict[str, Any]:
        return {}

    def run_epochs(self, rows: Rows, learn_rate: float, **architecture: Any) -> Iterator[int]:
        """Train a new `model`, yielding the total step count after each epoch."""
        spacy.util.fix_random_seed(self.seed)
        nlp = spacy.blank(self.lang)
        self.model = nlp
        textcat = nlp.add_pipe("textcat", config=self.build_config(**architecture))
        zero_cats = dict.fromkeys(sorted(set(get_labels(rows))), 0.0)
        examples = []
        for text, label in rows:
            doc = nlp.make_doc(text)
            doc.cats = zero_cats | {label: 1.0}
            examples.append(Example(doc, doc))  # The model reads tokens only, never `cats`.
        textcat.initialize(lambda: examples[:10], nlp=nlp, labels=list(zero_cats))
        optimizer = Adam(learn_rate, L2=0.01, grad_clip=1.0, use_averages=False)
        batch_size = min(max(len(rows) // 16, 8), 128)
        step_count = 0
        while True:
            random.shuffle(examples)
            for batch in spacy.util.minibatch(examples, batch_size):
                nlp.update(batch, sgd=optimizer, drop=0.1)
                step_count += 1
            yield step_count

    @override
    def train_model(self, rows: Rows, *, epochs: int, **settings: Any) -> None:
        list(itertools.islice(self.run_epochs(rows, **settings), epochs))

    @override
    def run_trials(self, fit: Rows, dev: Rows) -> Iterator[Trial]:
        for settings in expand_grid(self.grid):
            best_score = -1.0
            step_counts = itertools.islice(self.run_epochs(fit, **settings), self.max_epochs)
            for epoch, step_count in enumerate(step_counts, start=1):
                network = self.model.get_pipe("textcat").model
                if (score := self.score_rows(dev)) > best_score:
                    best_score = score
                    best_epoch = epoch
                    best_step_count = step_count
                    best_weights = network.to_bytes()
                elif (
                    epoch - best_epoch >= MIN_EPOCHS_WITHOUT_GAIN
                    and step_count - best_step_count >= MIN_STEPS_WITHOUT_GAIN
                ):
                    break
            network.from_bytes(best_weights)
            yield Trial(settings | {"epochs": best_epoch}, best_score)

    @override
    def predict_labels(self, texts: list[str]) -> list[Label | None]:
        return [get_best_label(doc) for doc in self.model.pipe(texts)]

    @override
    def predict_label(self, text: str) -> str:
        return get_best_label(self.model(text))

    @override
    def save_model(self, directory: Path) -> None:
        self.model.to_disk(directory)

    @override
    def load_model(self, directory: Path) -> None:
        self.model = spacy.load(directory)


class TextcatBow(Textcat):
    title = "spaCy textcat, BOW"
    grid = frozendict(ngram_size=(1, 2), learn_rate=(0.003, 0.01))
    max_epochs = 25
    is_neural = False

    @override
    def build_config(self, ngram_size: int) -> dict[str, Any]:
        model = {
            "@architectures": "spacy.TextCatBOW.v3",
            "exclusive_classes": True,
            "no_output_layer": False,
            "ngram_size": ngram_size,
            "length": 2**15,
        }
        return {"model": model}
