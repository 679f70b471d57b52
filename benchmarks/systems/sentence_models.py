"""The sentence model that this package and its baseline both use."""

from functools import cache
from pathlib import Path

lazy from sentence_transformers import SentenceTransformer


def get_sentence_model_name(lang: str) -> str:
    name = "all-MiniLM-L6-v2" if lang == "en" else "paraphrase-multilingual-MiniLM-L12-v2"
    return f"sentence-transformers/{name}"


@cache
def load_sentence_model(lang: str) -> SentenceTransformer:
    return SentenceTransformer(get_sentence_model_name(lang), device="cpu")


def save_sentence_model(lang: str, directory: Path) -> None:
    """Saved systems load the model by name, but its weights count towards their size."""
    load_sentence_model(lang).save(str(directory / "sentence_model"))
