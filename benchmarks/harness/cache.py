"""The disk cache of parses for experiments that measure accuracy, not time."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

lazy from spacy.language import Language
lazy from spacy.tokens import Doc, DocBin


def get_cache_directory() -> Path:
    """Return the directory that HDSPACE_CACHE names, creating it if necessary."""
    directory = Path(os.environ.get("HDSPACE_CACHE") or Path.home() / ".cache" / "hdspace")
    directory.mkdir(parents=True, exist_ok=True)
    return directory


def load_parses(nlp: Language, texts: Iterable[str]) -> dict[str, Doc]:
    """Return the Doc of each text. One cache file holds one pipeline's Docs of one text set."""
    distinct_texts = sorted(set(texts))
    key = json.dumps([nlp.meta["version"], nlp.pipe_names, distinct_texts])
    digest = hashlib.sha256(key.encode()).hexdigest()[:16]
    path = get_cache_directory() / f"{nlp.lang}_{nlp.meta['name']}-{digest}.spacy"
    if not path.exists():
        temporary_path = path.with_suffix(f".{os.getpid()}.tmp")
        DocBin(docs=nlp.pipe(distinct_texts, batch_size=64)).to_disk(temporary_path)
        temporary_path.replace(path)
    return dict(zip(distinct_texts, DocBin().from_disk(path).get_docs(nlp.vocab), strict=True))
