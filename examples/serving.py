"""One writer publishes predict-only exports, and any number of workers load the latest.

Each export has its own directory, and the symbolic link `current` is switched to it atomically,
so a worker never reads parts of two models.
"""

import gc
import os
import shutil
import threading
import time
from pathlib import Path

import spacy


def publish(classifier, root, keep=3):
    """Export `classifier` under the directory `root`, and delete all but `keep` versions."""
    root = Path(root)
    version = f"v{time.time_ns()}"
    classifier.export(root / version)
    temporary_link = root / f".{version}.link"
    temporary_link.symlink_to(version)
    temporary_link.replace(root / "current")
    for old_directory in sorted(root.glob("v*"))[:-keep]:
        shutil.rmtree(old_directory)


class Worker:
    """Classifies with the latest export under `root`. One worker can serve many threads.

    Create it before forking, and the processes share its memory until their first reload.
    """

    def __init__(self, root):
        self.root = Path(root)
        self.version = None
        self.nlp = None
        self._classifier = None
        self._reload_lock = threading.Lock()
        self.reload()

    def classify(self, text):
        """Return the label of `text`, or None if no label applies."""
        self.reload()
        # `nlp(text)` would retain every new word, and `nlp.memory_zone` is not safe with threads.
        return self._classifier.predict_labels([text])[0]

    def reload(self):
        """Load the current version, unless it is already loaded."""
        if self._read_current_version() == self.version:
            return
        with self._reload_lock:
            while (version := self._read_current_version()) != self.version:
                self._load_version(version)

    def _load_version(self, version):
        try:
            nlp = spacy.load(self.root / version)
        except OSError, ValueError:
            if self._read_current_version() == version:
                raise
            return
        # A version that was superseded during loading may have been partly deleted.
        if self._read_current_version() == version:
            self._classifier = next(c for _, c in nlp.pipeline if hasattr(c, "predict_labels"))
            self.nlp = nlp
            self.version = version
            # A pipeline has reference cycles, so only the garbage collector frees the old one.
            gc.collect()

    def _read_current_version(self):
        return os.readlink(self.root / "current")
