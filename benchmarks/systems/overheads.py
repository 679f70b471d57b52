"""What our components add to a pipeline, and their dense encoding speed against torchhd."""

import gc
import subprocess
import sys
import tempfile
import tracemalloc
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

lazy import numpy as np
lazy import spacy
lazy import torch
lazy import torchhd
lazy from spacy.tokens import Doc

from benchmarks.harness.timing import time_interleaved
from benchmarks.systems.hdspace import CLASSIFIER, ENCODER, HDSpaceBlank

DENSE_WIDTH = 10_000
FIRST_PREDICTION_SCRIPT = """
import sys, time, spacy
start = time.perf_counter()
import spacy_hdspace.pipeline.factories
imported = time.perf_counter()
spacy.load(sys.argv[2])(sys.argv[1])
print(imported - start, time.perf_counter() - imported)
"""


def time_first_prediction(directory: Path, text: str) -> float:
    """Return the seconds from `import spacy` to a first result, less an empty pipeline's."""

    def run_script(path: Path | str, *, include_import: bool) -> float:
        command = [sys.executable, "-c", FIRST_PREDICTION_SCRIPT, text, str(path)]
        import_seconds, predict_seconds = map(float, subprocess.check_output(command).split())
        return predict_seconds + include_import * import_seconds

    with tempfile.TemporaryDirectory() as empty_directory:
        spacy.blank("en").to_disk(empty_directory)
        # spaCy imports our factories for any pipeline, but that time is ours.
        baseline = min(run_script(empty_directory, include_import=False) for _ in range(3))
    return min(run_script(directory, include_import=True) for _ in range(3)) - baseline


def measure_added_percent(system: HDSpaceBlank, texts: list[str]) -> float:
    """Return the time of our components on parsed Docs, in percent of the parsing time."""

    def parse_texts() -> list[Doc]:
        return list(system.model.pipe(texts, disable=[ENCODER, CLASSIFIER]))

    setups = {
        "parse": lambda: parse_texts,
        "classify": lambda: partial(system.classify_docs, parse_texts()),
    }
    seconds = time_interleaved(setups, timeout=6)
    return 100 * seconds["classify"] / seconds["parse"]


def measure_doc_bytes(system: HDSpaceBlank, texts: list[str]) -> float:
    """Return the memory that our components leave on a Doc of ten tokens."""
    docs = [doc for doc in map(system.model.make_doc, texts) if len(doc) == 10]
    tracemalloc.start()
    system.classify_docs(docs)
    gc.collect()
    retained_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return retained_bytes / len(docs)


def build_torchhd_encoder(
    vocabulary: dict[int, int], batch_size: int
) -> Callable[[list[Doc]], np.ndarray]:
    """Encode words and bound bigrams as unit vectors. Batches of equal length need no padding."""
    table = torchhd.embeddings.Random(len(vocabulary), DENSE_WIDTH)

    @torch.inference_mode()
    def encode_docs(docs: list[Doc]) -> np.ndarray:
        word_ids = [[vocabulary[word] for word in doc.to_array("LOWER").tolist()] for doc in docs]
        rows_by_length = defaultdict(list)
        for row, ids in enumerate(word_ids):
            rows_by_length[len(ids)].append(row)
        matrix = torch.empty(len(docs), DENSE_WIDTH)
        for length, rows in rows_by_length.items():
            for start in range(0, len(rows), batch_size):
                batch = rows[start : start + batch_size]
                seeds = table(torch.tensor([word_ids[row] for row in batch]))
                total = torchhd.multiset(seeds)
                if length > 1:
                    total += torchhd.ngrams(seeds, 2)
                matrix[batch] = torch.nn.functional.normalize(total)
        return matrix.numpy()

    return encode_docs


def measure_dense_encoding(texts: list[str]) -> dict[str, float]:
    """Return texts per second from tokenized Docs to a dense matrix of words and bigrams."""
    system = HDSpaceBlank("en", is_timed=True)
    system.add_components()
    zero_weights = dict.fromkeys(system.encoder.families.keys() - {"words", "bigrams"}, 0)
    system.add_components(width=DENSE_WIDTH, weights=zero_weights)
    if (families := system.encoder.families.keys()) != {"words", "bigrams"}:
        raise RuntimeError(f"The families must be words and bigrams, got {list(families)}.")

    def make_docs() -> list[Doc]:
        return [system.model.make_doc(text) for text in texts]

    words = {token.lower for doc in make_docs() for token in doc}
    vocabulary = {word: row for row, word in enumerate(words)}
    encoders = {f"torchhd {size}": build_torchhd_encoder(vocabulary, size) for size in (1, 4, 32)}
    encoders["hdspace"] = system.encoder.to_matrix
    setups = {
        name: lambda encode=encode: partial(encode, make_docs())
        for name, encode in encoders.items()
    }
    seconds = time_interleaved(setups, max_rounds=10)
    hdspace_rate = len(texts) / seconds.pop("hdspace")
    return {"hdspace_per_s": hdspace_rate, "torchhd_per_s": len(texts) / min(seconds.values())}
