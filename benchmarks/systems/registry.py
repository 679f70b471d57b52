"""The systems, by the names that options and result files use."""

import argparse
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext

from benchmarks.harness.embedding_cache import cache_embeddings
from benchmarks.systems import hdspace
from benchmarks.systems.baselines import fasttext, linear, textcat

HDSPACE_SYSTEMS = frozendict(
    blank=hdspace.HDSpaceBlank,
    vectors=hdspace.HDSpaceVectors,
    sm=hdspace.HDSpaceSmall,
    lg=hdspace.HDSpaceLarge,
    sentence=hdspace.HDSpaceSentence,
)
BASELINE_SYSTEMS = frozendict(
    svm_word_char=linear.WordCharacterSvm,
    svm_char=linear.CharacterSvm,
    minilm=linear.MiniLmRegression,
    svm_word=linear.WordSvm,
    fasttext=fasttext.FastText,
    fasttext25=fasttext.FastTextBigrams,
    textcat_bow=textcat.TextcatBow,
    textcat=textcat.Textcat,
)
SYSTEMS = HDSPACE_SYSTEMS | BASELINE_SYSTEMS


def add_systems_argument(parser: argparse.ArgumentParser, default: Iterable[str]) -> None:
    parser.add_argument("--systems", nargs="+", choices=list(SYSTEMS), default=list(default))


def open_embedding_cache(system_names: Iterable[str]) -> AbstractContextManager[None]:
    """Cache sentence embeddings if a system uses them. Otherwise PyTorch is not required."""
    is_required = any(SYSTEMS[name].uses_sentence_model for name in system_names)
    return cache_embeddings() if is_required else nullcontext()
