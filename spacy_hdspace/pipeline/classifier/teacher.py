"""The teacher of `learn_unlabelled`: a sentence model, or any function that embeds strings."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ...features.sentence_model import SentenceModel

type EmbeddingFunction = Callable[[list[str]], ArrayLike]
type Teacher = str | Path | EmbeddingFunction

_BATCH_SIZE = 512


def load_teacher(teacher: Teacher) -> EmbeddingFunction:
    """Return the embedding function of a teacher.

    teacher (Teacher): A sentence-transformers name or directory, or a function.
    RETURNS (EmbeddingFunction): A function from a list of strings to one vector per string.
    RAISES (TypeError): If `teacher` is none of these.
    RAISES (ImportError | OSError): If the sentence model cannot be loaded.
    """
    if isinstance(teacher, str | Path) and str(teacher).strip():
        return SentenceModel(str(teacher)).embed_texts
    # Calling a SentenceTransformer object runs its forward pass, which takes no strings.
    function = teacher if isinstance(teacher, str | bytes) else getattr(teacher, "encode", teacher)
    if not callable(function):
        raise TypeError(
            "teacher must be the name or directory of a sentence model, a function that embeds a "
            f"list of strings, or None, got {teacher!r:.60}."
        )
    return function


def embed_texts(
    embed: EmbeddingFunction,
    texts: Sequence[str | None],
    report_progress: Callable[[int, int], object],
) -> np.ndarray:
    """Embed texts in batches of similar length, which need the least padding.

    embed (EmbeddingFunction): The teacher.
    texts (Sequence[str | None]): At least one string. None stands for a text that is unavailable.
    report_progress (Callable[[int, int], object]): Called with the completed and total counts.
    RETURNS (np.ndarray): One float32 row per text; zeros for None.
    RAISES (ValueError): If the teacher does not return one finite vector per text.
    """
    text_by_row = {row: text for row, text in enumerate(texts) if text is not None}
    rows = sorted(text_by_row, key=lambda row: len(text_by_row[row]))
    embeddings = np.zeros((len(texts), 0), np.float32)
    for start in range(0, len(rows), _BATCH_SIZE):
        report_progress(start, len(rows))
        batch_rows = rows[start : start + _BATCH_SIZE]
        batch = np.asarray(embed([text_by_row[row] for row in batch_rows]), np.float32)
        if start == 0 and batch.ndim == 2:
            embeddings = np.zeros((len(texts), batch.shape[1]), np.float32)
        if batch.shape != (len(batch_rows), embeddings.shape[1]) or not batch.size:
            raise ValueError(
                "The teacher must return one vector per text, all of the same length. For "
                f"{len(batch_rows)} texts it returned an array of shape {batch.shape}."
            )
        if not np.isfinite(batch).all():
            raise ValueError("The teacher returned a vector that contains NaN or infinity.")
        embeddings[batch_rows] = batch
    report_progress(len(rows), len(rows))
    return embeddings
