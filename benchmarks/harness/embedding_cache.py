"""The disk cache of sentence embeddings for experiments that measure accuracy, not time."""

import itertools
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any
from unittest.mock import patch

lazy import numpy as np
lazy from sentence_transformers import SentenceTransformer

from benchmarks.harness.cache import get_cache_directory

# Texts per transaction, which bounds the work that an interrupted run loses.
CHUNK_SIZE = 2048
# These options of `encode` do not change the values.
IGNORED_OPTIONS = frozenset({"batch_size", "show_progress_bar", "convert_to_numpy"})


def wrap_encode(encode: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    """Add caching to `SentenceTransformer.encode`, for lists of texts and NumPy output."""

    def encode_with_cache(
        model: Any, texts: Sequence[str], normalize_embeddings: bool = False, **options: Any
    ) -> np.ndarray:
        key_options = sorted(item for item in options.items() if item[0] not in IGNORED_OPTIONS)
        model_key = f"{model.tokenizer.name_or_path} {key_options}"
        path = get_cache_directory() / "embeddings.sqlite"
        with closing(sqlite3.connect(path, timeout=60)) as database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS embeddings (model, text, vector, UNIQUE (model, text))"
            )
            query = "SELECT vector FROM embeddings WHERE model = ? AND text = ?"

            def read_vector(text: str) -> tuple[bytes] | None:
                return database.execute(query, (model_key, text)).fetchone()

            missing = [text for text in dict.fromkeys(texts) if read_vector(text) is None]
            for chunk in itertools.batched(sorted(missing, key=len), CHUNK_SIZE, strict=False):
                vectors = encode(model, list(chunk), **options).astype(np.float32)
                with database:
                    database.executemany(
                        "INSERT OR IGNORE INTO embeddings VALUES (?, ?, ?)",
                        [(model_key, text, row.tobytes()) for text, row in zip(chunk, vectors)],
                    )
            matrix = np.array([np.frombuffer(read_vector(text)[0], np.float32) for text in texts])
        if normalize_embeddings:
            matrix /= np.linalg.norm(matrix, axis=-1, keepdims=True)
        return matrix

    return encode_with_cache


@contextmanager
def cache_embeddings() -> Iterator[None]:
    """Inside this context, every SentenceTransformer reads and writes the disk cache."""
    with patch.object(SentenceTransformer, "encode", wrap_encode(SentenceTransformer.encode)):
        yield
