"""Accuracy when every test text is written in an equivalent form."""

import argparse
import re
import unicodedata
from collections.abc import Callable

from benchmarks.harness.datasets import DATASETS, get_labels, get_texts, load_dataset
from benchmarks.harness.metrics import compute_score
from benchmarks.harness.results import Results
from benchmarks.reporting.tables import format_grid
from benchmarks.systems.registry import SYSTEMS

PAGE = "docs/benchmarks/text-variants.md"
DEFAULT_DATASETS = ("banking77", "sst2", "sib200_de", "sib200_tr", "sib200_ru", "sib200_ja")
SYSTEM_SETTINGS = frozendict(blank={}, svm_word_char={"cost": 1})
UNMODIFIED = "Unmodified"
_FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}


def convert_to_upper_case(text: str, lang: str) -> str:
    return (text.replace("i", "İ") if lang == "tr" else text).upper()


def remove_accents(text: str, lang: str) -> str:
    decomposed = unicodedata.normalize("NFD", text.translate(str.maketrans("ıđĐ", "idD")))
    return unicodedata.normalize("NFC", re.sub("(?<=[A-Za-z])[\u0300-\u036f]+", "", decomposed))


# Each function takes a text and its language.
VARIANTS: frozendict[str, Callable[[str, str], str]] = frozendict(
    {
        UNMODIFIED: lambda text, _: text,
        "Upper case": convert_to_upper_case,
        "Soft hyphens": lambda text, _: re.sub(r"([^\W\d_]{3})(?=[^\W\d_])", "\\1\u00ad", text),
        "Zero-width spaces": lambda text, _: text.replace(" ", "\u200b "),
        "Direction marks": lambda text, _: f"\u200e{text}\u200e",
        "NFD": lambda text, _: unicodedata.normalize("NFD", text),
        "Full-width": lambda text, _: text.translate(_FULL_WIDTH),
        "Curly apostrophes": lambda text, _: text.replace("'", "’"),
        "HTML paragraph": lambda text, _: f"<p>{text}</p>",
        "No accents": remove_accents,
    }
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    systems = list(SYSTEM_SETTINGS)
    parser.add_argument("--systems", nargs="+", choices=systems, default=systems)
    parser.add_argument("--datasets", nargs="+", choices=DEFAULT_DATASETS, default=DEFAULT_DATASETS)


def run_experiment(options: argparse.Namespace, results: Results) -> None:
    for dataset_name in options.datasets:
        dataset = load_dataset(dataset_name, options.limit)
        texts = get_texts(dataset.test)
        for system_name in options.systems:
            system = SYSTEMS[system_name](dataset.lang)
            system.train_model(dataset.train, **SYSTEM_SETTINGS[system_name])
            original_labels = system.predict_labels(texts)
            cells = {}
            for title, transform in VARIANTS.items():
                labels = system.predict_labels([transform(text, dataset.lang) for text in texts])
                unchanged_count = sum(a == b for a, b in zip(labels, original_labels, strict=True))
                cells[title] = {
                    "accuracy": round(compute_score(labels, get_labels(dataset.test)), 2),
                    "agreement": round(100 * unchanged_count / len(texts), 2),
                }
            results.put(system_name, dataset_name, value=cells)


def render_tables(results: Results) -> str:
    tables = []
    for system_name in SYSTEM_SETTINGS:
        grid: dict[str, dict[str, str]] = {}
        for dataset_name, cells in results.get(system_name, default={}).items():
            for title, cell in cells.items():
                agreement = "" if title == UNMODIFIED else f" ({cell['agreement']:.1f})"
                column = DATASETS[dataset_name].title
                grid.setdefault(title, {})[column] = f"{cell['accuracy']:.1f}{agreement}"
        if grid:
            tables.append(format_grid(SYSTEMS[system_name].title, grid))
    return "\n\n".join(tables) or "Not run."


BLOCKS = frozendict({"text-variants": render_tables})
