"""The state in which a system's predictions are timed."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.systems.base import System


def reload_and_warm_up(system: System, directory: Path, warm_up_texts: list[str]) -> None:
    """Load the saved model and predict, so that caches hold common words but no timed text."""
    system.load_model(directory)
    system.predict_labels(warm_up_texts)
    system.predict_label(warm_up_texts[0])


def set_up_batch_prediction(
    system: System, directory: Path, warm_up_texts: list[str], texts: list[str]
) -> Callable[[], object]:
    reload_and_warm_up(system, directory, warm_up_texts)
    return partial(system.predict_labels, texts)


def predict_individually(system: System, texts: list[str]) -> None:
    for text in texts:
        system.predict_label(text)
