"""The interface that the experiments require of a classifier."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

lazy from spacy.tokens import Doc

from benchmarks.harness.datasets import Dataset, Label, Rows, get_labels, get_texts
from benchmarks.harness.metrics import compute_score

type Settings = dict[str, Any]


class Trial(NamedTuple):
    settings: Settings
    dev_score: float


def expand_grid(grid: Mapping[str, Sequence[Any]]) -> list[Settings]:
    return [dict(zip(grid, values)) for values in itertools.product(*grid.values())]


def get_best_label(doc: Doc) -> str:
    return max(doc.cats, key=doc.cats.get)


class System(ABC):
    """A classifier that loads pretrained parts in `__init__` and stores its training in `model`.

    Subclasses import their libraries lazily, so that no system is charged another's memory.
    """

    title: str
    grid: Mapping[str, Sequence[Any]] = frozendict()
    # The seeds to run on the full training split. Few-shot runs also draw their rows by seed.
    seeds: Sequence[int] = (0,)
    few_shot_seeds: Sequence[int] = (0, 1, 2)
    # The supported languages, or None for all.
    languages: Sequence[str] | None = None
    supports_multilabel = True
    # Whether it runs a neural network over each token, which takes minutes on long texts.
    is_neural = False
    uses_sentence_model = False

    def __init__(self, lang: str, seed: int = 0, *, is_timed: bool = False):
        """Unless `is_timed` is set, a system may reuse the work of earlier instances."""
        self.lang = lang
        self.seed = seed
        self.is_timed = is_timed
        self.model: Any = None

    @classmethod
    def is_applicable(cls, dataset: Dataset) -> bool:
        supports_language = cls.languages is None or dataset.lang in cls.languages
        return supports_language and (cls.supports_multilabel or not dataset.is_multilabel)

    @classmethod  # noqa: B027
    def load_annotations(cls, dataset: Dataset) -> None:
        """Load cached annotations of the dataset's texts for untimed instances, if any."""

    @abstractmethod
    def train_model(self, rows: Rows, **settings: Any) -> None: ...

    @abstractmethod
    def predict_labels(self, texts: list[str]) -> list[Label | None]: ...

    @abstractmethod
    def save_model(self, directory: Path) -> None:
        """Write everything that prediction needs."""

    @abstractmethod
    def load_model(self, directory: Path) -> None: ...

    def predict_label(self, text: str) -> Label | None:
        return self.predict_labels([text])[0]

    def score_rows(self, rows: Rows) -> float:
        return compute_score(self.predict_labels(get_texts(rows)), get_labels(rows))

    def run_trials(self, fit: Rows, dev: Rows) -> Iterator[Trial]:
        """Train with each setting of the grid, and yield while `model` holds that training."""
        for settings in expand_grid(self.grid):
            self.train_model(fit, **settings)
            yield Trial(settings, self.score_rows(dev))

    def tune_settings(self, fit: Rows, dev: Rows) -> Settings:
        """Return the best settings on `dev`, leaving `model` trained on `fit` with them."""
        if not self.grid:
            self.train_model(fit)
            return {}
        trials = ((trial, self.model) for trial in self.run_trials(fit, dev))
        best_trial, self.model = max(trials, key=lambda pair: pair[0].dev_score)
        return best_trial.settings
