"""Linear scikit-learn classifiers on TF-IDF features and on sentence embeddings."""

import pickle
import re
import warnings
from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, override

lazy import numpy as np
lazy from sklearn.feature_extraction.text import TfidfVectorizer
lazy from sklearn.linear_model import LogisticRegression
lazy from sklearn.pipeline import make_union
lazy from sklearn.preprocessing import MultiLabelBinarizer
lazy from sklearn.svm import LinearSVC

from benchmarks.harness.datasets import Label, Rows, get_labels, get_texts
from benchmarks.harness.metrics import compute_score
from benchmarks.systems.base import System, Trial, expand_grid
from benchmarks.systems.sentence_models import load_sentence_model, save_sentence_model

# Punctuation is a token too: scikit-learn's default drops it, and fastText splits on spaces only.
TOKEN_PATTERN = re.compile(r"\w+|[^\w\s]")
# Candidate thresholds on the decision function, one for all labels of a multi-label dataset.
THRESHOLDS = tuple(step / 10 for step in range(-30, 6))


class LinearModel(NamedTuple):
    vectorizer: Any
    labels: list[str]
    weights: np.ndarray
    intercepts: np.ndarray
    # None with exclusive labels.
    threshold: float | None = None

    def compute_scores(self, matrix: Any) -> np.ndarray:
        return matrix @ self.weights + self.intercepts

    def select_labels(self, scores: np.ndarray) -> list[Label]:
        if self.threshold is None:
            return [self.labels[index] for index in scores.argmax(axis=1).tolist()]
        selected = scores > self.threshold
        return [tuple(self.labels[index] for index in np.flatnonzero(row)) for row in selected]


class LinearSystem(System):
    """A vectorizer followed by a convex linear classifier, one-vs-rest if multi-label."""

    # liblinear's default tolerance takes several times as long over hundreds of labels.
    multilabel_tolerance = 0.01

    @abstractmethod
    def build_vectorizer(self, **settings: Any) -> Any: ...

    def build_estimator(self, cost: float) -> Any:
        return LinearSVC(C=cost, random_state=self.seed)

    def fit_weights(self, vectorizer: Any, matrix: Any, rows: Rows, cost: float) -> LinearModel:
        targets = get_labels(rows)
        if isinstance(targets[0], str):
            with warnings.catch_warnings():
                # scikit-learn suspects a regression task when most labels occur only a few times.
                warnings.filterwarnings("ignore", "The number of unique classes")
                estimator = self.build_estimator(cost).fit(matrix, targets)
            labels = estimator.classes_.tolist()
            weights = estimator.coef_
            intercepts = estimator.intercept_
            if len(labels) == 2:
                weights = np.vstack([-weights, weights])
                intercepts = np.hstack([-intercepts, intercepts])
        else:
            binarizer = MultiLabelBinarizer()
            columns = binarizer.fit_transform(targets).T
            labels = binarizer.classes_.tolist()
            weights = np.empty((len(labels), matrix.shape[1]), np.float32, order="F")
            intercepts = np.empty(len(labels))
            for index, column in enumerate(columns):
                estimator = self.build_estimator(cost).set_params(tol=self.multilabel_tolerance)
                estimator.fit(matrix, column)
                weights[index] = estimator.coef_[0]
                intercepts[index] = estimator.intercept_[0]
        # SciPy would copy weights that are not C-contiguous on every prediction.
        return LinearModel(vectorizer, labels, np.ascontiguousarray(weights.T), intercepts)

    @override
    def train_model(
        self, rows: Rows, *, cost: float, threshold: float | None = None, **settings: Any
    ) -> None:
        vectorizer = self.build_vectorizer(**settings)
        matrix = vectorizer.fit_transform(get_texts(rows))
        self.model = self.fit_weights(vectorizer, matrix, rows, cost)._replace(threshold=threshold)

    @override
    def run_trials(self, fit: Rows, dev: Rows) -> Iterator[Trial]:
        """Extract features once for all values of C, and train once for all thresholds."""
        grid = dict(self.grid)
        costs = grid.pop("cost")
        is_multilabel = not isinstance(fit[0][1], str)
        for settings in expand_grid(grid):
            vectorizer = self.build_vectorizer(**settings)
            matrix = vectorizer.fit_transform(get_texts(fit))
            dev_matrix = vectorizer.transform(get_texts(dev))
            for cost in costs:
                model = self.fit_weights(vectorizer, matrix, fit, cost)
                scores = model.compute_scores(dev_matrix)
                # Thresholds that select most labels for most texts cannot win and are slow.
                thresholds = [t for t in THRESHOLDS if (scores > t).mean() < 0.5] or [0.0]
                for threshold in thresholds if is_multilabel else [None]:
                    self.model = model._replace(threshold=threshold)
                    chosen = {"cost": cost} | ({"threshold": threshold} if is_multilabel else {})
                    score = compute_score(self.model.select_labels(scores), get_labels(dev))
                    yield Trial(settings | chosen, score)

    @override
    def predict_labels(self, texts: list[str]) -> list[Label | None]:
        matrix = self.model.vectorizer.transform(texts)
        return self.model.select_labels(self.model.compute_scores(matrix))

    @override
    def save_model(self, directory: Path) -> None:
        (directory / "model.pkl").write_bytes(pickle.dumps(self.model))

    @override
    def load_model(self, directory: Path) -> None:
        self.model = pickle.loads((directory / "model.pkl").read_bytes())


def build_word_vectorizer(max_length: int) -> TfidfVectorizer:
    return TfidfVectorizer(
        sublinear_tf=True, token_pattern=TOKEN_PATTERN.pattern, ngram_range=(1, max_length)
    )


def build_character_vectorizer(min_length: int) -> TfidfVectorizer:
    return TfidfVectorizer(sublinear_tf=True, analyzer="char_wb", ngram_range=(min_length, 5))


class WordSvm(LinearSystem):
    title = "word SVM"
    grid = frozendict(ngrams=(1, 2), cost=(0.3, 1, 3, 10))

    @override
    def build_vectorizer(self, ngrams: int) -> Any:
        return build_word_vectorizer(max_length=ngrams)


class WordCharacterSvm(LinearSystem):
    title = "word + character SVM"
    grid = frozendict(cost=(0.3, 1, 3))

    @override
    def build_vectorizer(self) -> Any:
        return make_union(build_word_vectorizer(2), build_character_vectorizer(2))


class CharacterSvm(LinearSystem):
    title = "character SVM"
    grid = frozendict(cost=(0.3, 1, 3, 10))

    @override
    def build_vectorizer(self) -> Any:
        return build_character_vectorizer(1)


class SentenceVectorizer:
    """Holds the language and not the model, so that its pickle contains no weights."""

    def __init__(self, lang: str):
        self.lang = lang

    def transform(self, texts: list[str]) -> np.ndarray:
        return load_sentence_model(self.lang).encode(texts, normalize_embeddings=True)

    fit_transform = transform


class MiniLmRegression(LinearSystem):
    title = "MiniLM + logistic regression"
    grid = frozendict(cost=(1, 10, 100, 1000))
    is_neural = True
    uses_sentence_model = True
    multilabel_tolerance = 1e-4

    @override
    def build_vectorizer(self) -> Any:
        return SentenceVectorizer(self.lang)

    @override
    def build_estimator(self, cost: float) -> Any:
        return LogisticRegression(C=cost, max_iter=1000)

    @override
    def save_model(self, directory: Path) -> None:
        super().save_model(directory)
        save_sentence_model(self.lang, directory)
