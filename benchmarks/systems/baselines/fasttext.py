"""fastText's supervised classifier, without pretrained vectors."""

import ctypes
import platform
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, override

lazy import fasttext

from benchmarks.harness.datasets import Label, Rows, get_texts, sample_items
from benchmarks.systems.base import System, Trial, expand_grid
from benchmarks.systems.baselines.linear import TOKEN_PATTERN

LABEL_PREFIX = "__label__"
# The default of 2 million buckets spends the training time on filling 800 MB.
FIXED_SETTINGS = frozendict(dim=50, bucket=200_000, thread=1, verbose=0)
_M_PERTURB = -6


@contextmanager
def zero_allocations() -> Iterator[None]:
    """Make glibc return zeroed memory, as it does in a new process.

    On one thread, fastText 0.9.3 initializes only a tenth of its input matrix. Recycled memory in
    the rest causes NaNs or noise.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_PERTURB, 0xFF)
    try:
        yield
    finally:
        mallopt(_M_PERTURB, 0)


class FastText(System):
    title = "fastText, tuned"
    grid = frozendict(wordNgrams=(1, 2), maxn=(0, 5), lr=(1.0,), epoch=(25, 100))
    seeds = (0, 1, 2)
    languages = ("en", "de")
    supports_multilabel = False

    @staticmethod
    def preprocess_text(text: str) -> str:
        return " ".join(TOKEN_PATTERN.findall(text.lower()))

    def format_line(self, text: str, label: Label) -> str:
        labels = [label] if isinstance(label, str) else label
        return " ".join([*(LABEL_PREFIX + name for name in labels), self.preprocess_text(text)])

    @override
    def train_model(self, rows: Rows, **settings: Any) -> None:
        # fastText reads its file in order, and several datasets are sorted by label.
        lines = [self.format_line(*row) for row in sample_items(rows, len(rows), self.seed)]
        settings |= {"minn": 3 if settings["maxn"] else 0, "seed": self.seed}
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory, "train.txt")
            path.write_text("\n".join(lines) + "\n", "utf-8")
            with zero_allocations():
                self.model = fasttext.train_supervised(str(path), **FIXED_SETTINGS, **settings)

    @override
    def run_trials(self, fit: Rows, dev: Rows) -> Iterator[Trial]:
        word_count = sum(len(text.split()) for text in get_texts(fit))
        for settings in expand_grid(self.grid):
            if word_count > 1_000_000 and settings["maxn"]:
                continue  # Character n-grams would take many minutes per setting.
            if len(fit) < 2000 and settings["epoch"] > 25:
                settings["epoch"] = 400  # A small dataset needs as many updates as a large one.
            self.train_model(fit, **settings)
            yield Trial(settings, self.score_rows(dev))

    @override
    def predict_labels(self, texts: list[str]) -> list[Label | None]:
        labels, _ = self.model.predict([self.preprocess_text(text) for text in texts])
        return [best.removeprefix(LABEL_PREFIX) for (best,) in labels]

    @override
    def save_model(self, directory: Path) -> None:
        self.model.save_model(str(directory / "model.bin"))

    @override
    def load_model(self, directory: Path) -> None:
        self.model = fasttext.load_model(str(directory / "model.bin"))


class FastTextBigrams(FastText):
    """The settings of fastText's tutorial, which are faster than its most accurate ones."""

    title = "fastText, bigrams, 25 epochs"
    grid = frozendict(wordNgrams=(2,), maxn=(0,), lr=(0.5, 1.0), epoch=(25,))
