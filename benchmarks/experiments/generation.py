"""The log-bilinear model: Penn Treebank perplexity, and translation on Multi30k and Tatoeba."""

import argparse
import time
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

lazy import sacrebleu
lazy import spacy
lazy from spacy.language import Language

from benchmarks.harness.datasets import read_lines, sample_items
from benchmarks.harness.results import Results
from benchmarks.harness.timing import round_values
from benchmarks.reporting.tables import format_grid
lazy from spacy_hdspace.generation import ConditionalGenerator, LanguageModel

PAGE = "docs/benchmarks/generation.md"
CPU_SECONDS = "Training CPU seconds"
LANGUAGE_MODELS = frozendict(
    linear=("Log-bilinear, the defaults", {}),
    plain=("Log-bilinear, `history=False`", {"history": False}),
    tanh=('`nonlinearity="tanh"`', {"nonlinearity": "tanh"}),
    relu=('`nonlinearity="relu"`', {"nonlinearity": "relu"}),
)
GENERATORS = frozendict(
    hypervector=("Hypervector, the defaults", {}),
    sentence_model=("Sentence model", {"conditioning": "sentence_model"}),
)
SLIDES_EXAMPLE = "请给我一杯白葡萄酒。"
# One in this many Chinese sentences is a test sentence, and as many are dev sentences.
TATOEBA_BUCKET_COUNT = 30

type Pairs = list[tuple[str, str]]


class ParallelData(NamedTuple):
    train: Pairs
    dev: Pairs
    test: Pairs


def build_pipeline(lang: str, *, is_pretokenized: bool) -> Language:
    tokenizer = {"@tokenizers": "spacy_hdspace.SpaceTokenizer.v1"}
    return spacy.blank(lang, config={"nlp": {"tokenizer": tokenizer}} if is_pretokenized else {})


def measure_cpu_seconds(function: Callable[[], object]) -> float:
    start = time.process_time()
    function()
    return time.process_time() - start


def measure_language_model(settings: dict[str, Any], limit: int | None) -> dict[str, float]:
    train, dev, test = (
        sample_items(read_lines("ptb", f"ptb.{name}"), limit)
        for name in ("train.txt.gz", "valid.txt", "test.txt")
    )
    # The corpus has its own unknown word, so the vocabulary must keep every word.
    model = LanguageModel(build_pipeline("en", is_pretokenized=True), min_count=1, **settings)
    cpu_seconds = measure_cpu_seconds(partial(model.train, train))
    return round_values(
        {
            "Dev perplexity": model.compute_perplexity(dev),
            "Test perplexity": model.compute_perplexity(test),
            CPU_SECONDS: cpu_seconds,
        }
    )


def read_multi30k() -> ParallelData:
    def read_pairs(source_name: str, target_name: str) -> Pairs:
        sources = read_lines("multi30k", source_name)
        return list(zip(sources, read_lines("multi30k", target_name), strict=True))

    return ParallelData(
        train=read_pairs("train.de.gz", "train.en"),
        dev=read_pairs("val.de", "val.en"),
        test=read_pairs("test_2016_flickr.de", "test_2016_flickr.en"),
    )


def read_tatoeba() -> ParallelData:
    """Split by the Chinese sentence, so that no held-out source occurs in training."""
    data = ParallelData([], [], [])
    for line in read_lines("tatoeba_cmn", "cmn.txt.gz"):
        english, chinese, _ = line.split("\t")
        bucket = zlib.crc32(chinese.encode()) % TATOEBA_BUCKET_COUNT
        {0: data.test, 1: data.dev}.get(bucket, data.train).append((chinese, english))
    return data


def train_generator(
    lang: str, settings: dict[str, Any], pairs: Pairs, *, is_pretokenized: bool
) -> tuple[ConditionalGenerator, float]:
    source_nlp = build_pipeline(lang, is_pretokenized=is_pretokenized)
    source_nlp.add_pipe("hdspace")
    target_nlp = build_pipeline("en", is_pretokenized=is_pretokenized)
    generator = ConditionalGenerator(source_nlp, target_nlp, **settings)
    return generator, measure_cpu_seconds(partial(generator.train, *zip(*pairs)))


def evaluate_generator(
    generator: ConditionalGenerator, data: ParallelData, *, is_pretokenized: bool
) -> dict[str, float]:
    def compute_bleu(outputs: list[str], references: tuple[str, ...]) -> float:
        # `force` only silences the warning about tokenized input.
        tokenizer = "none" if is_pretokenized else "13a"
        return sacrebleu.corpus_bleu(outputs, [references], tokenize=tokenizer, force=True).score

    dev_sources, dev_targets = zip(*data.dev)
    sources, targets = zip(*data.test)
    outputs = generator.generate(sources)
    # An output depends only on its source, so permuting the outputs permutes the sources.
    permutation = sample_items(range(len(sources)), len(sources))
    return {
        "Dev BLEU": compute_bleu(generator.generate(dev_sources), dev_targets),
        "Test BLEU": compute_bleu(outputs, targets),
        "BLEU, shuffled": compute_bleu([outputs[row] for row in permutation], targets),
        "Test perplexity": generator.compute_perplexity(sources, targets),
        "Perplexity, shuffled": generator.compute_perplexity(
            [sources[row] for row in permutation], targets
        ),
    }


def run_translation(name: str, system: str, limit: int | None, results: Results) -> None:
    is_multi30k = name == "multi30k"
    splits = read_multi30k() if is_multi30k else read_tatoeba()
    data = ParallelData(*(sample_items(split, limit) for split in splits))
    generator, cpu_seconds = train_generator(
        "de" if is_multi30k else "zh",
        GENERATORS[system][1],
        data.train,
        is_pretokenized=is_multi30k,
    )
    scores = evaluate_generator(generator, data, is_pretokenized=is_multi30k) | {
        CPU_SECONDS: cpu_seconds
    }
    results.put(name, system, value=round_values(scores))
    if not is_multi30k:
        hypotheses = generator.generate_hypotheses(SLIDES_EXAMPLE)
        n_best = {hypothesis.text: hypothesis.log_probability for hypothesis in hypotheses}
        results.put("example", value=round_values(n_best))


CELLS = (
    *(f"ptb:{system}" for system in LANGUAGE_MODELS),
    *(f"multi30k:{system}" for system in GENERATORS),
    "tatoeba:hypervector",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cells", nargs="+", choices=CELLS, default=CELLS, help="models to train")


def run_experiment(options: argparse.Namespace, results: Results) -> None:
    for cell in options.cells:
        name, system = cell.split(":")
        if name == "ptb":
            scores = measure_language_model(LANGUAGE_MODELS[system][1], options.limit)
            results.put(name, system, value=scores)
        else:
            run_translation(name, system, options.limit, results)


def render_systems(name: str, results: Results) -> str:
    systems = LANGUAGE_MODELS if name == "ptb" else GENERATORS
    rows = results.get(name, default={})
    grid = {
        title: rows.get(system, {})
        for system, (title, _) in systems.items()
        if f"{name}:{system}" in CELLS
    }
    return format_grid("Model", grid if rows else None, {CPU_SECONDS: ".0f"})


def render_example(results: Results) -> str:
    n_best = results.get("example", default={})
    return format_grid(SLIDES_EXAMPLE, {text: {"Log probability": n_best[text]} for text in n_best})


BLOCKS = frozendict(
    ptb=partial(render_systems, "ptb"),
    multi30k=partial(render_systems, "multi30k"),
    tatoeba=partial(render_systems, "tatoeba"),
    example=render_example,
)
