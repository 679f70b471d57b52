"""The TREC question dataset (Li and Roth 2002): fetch, verify and convert it, and print scores."""

import hashlib
import json
import os
import sys
import urllib.request
from pathlib import Path
from typing import NamedTuple

lazy import spacy
lazy from spacy.tokens import DocBin


class Asset(NamedTuple):
    name: str
    sha256: str


class Questions(NamedTuple):
    texts: list[str]
    labels_by_level: dict[str, list[str]]


PUBLISHER_URL = "https://cogcomp.seas.upenn.edu/Data/QA/QC/"
ASSETS = frozendict(
    train=Asset(
        "train_5500.label", "9e4c8bdcaffb96ed61041bd64b564183d52793a8e91d84fc3a8646885f466ec3"
    ),
    test=Asset("TREC_10.label", "033f22c028c2bbba9ca682f68ffe204dc1aa6e1cf35dd6207f2d4ca67f0d0e8e"),
)
LEVELS = ("coarse", "fine")
DEV_ROW_COUNT = 200


def verify_checksum(data: bytes, asset: Asset, source: Path | str) -> None:
    if (actual := hashlib.sha256(data).hexdigest()) != asset.sha256:
        sys.exit(
            f"{source} is corrupt: expected SHA-256 {asset.sha256}, got {actual}. Delete or "
            "replace it, and run `spacy project run fetch` again."
        )


def fetch_assets(assets_directory: Path | str = "assets") -> None:
    """Replaces `spacy project assets`, which exits with 0 after a failed or corrupt download."""
    data_directory = os.environ.get("HDSPACE_DATA")
    for asset in ASSETS.values():
        target = Path(assets_directory, "trec", asset.name)
        source: Path | str = PUBLISHER_URL + asset.name
        if target.exists():
            source = target
        elif data_directory:
            source = Path(data_directory, "trec", asset.name)
        try:
            if isinstance(source, Path):
                data = source.read_bytes()
            else:
                with urllib.request.urlopen(source, timeout=60) as response:
                    data = response.read()
        except OSError as error:
            sys.exit(
                f"Cannot read {source}: {error}. Set HDSPACE_DATA to a directory that contains "
                f"trec/{asset.name}."
            )
        verify_checksum(data, asset, source)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(data)


def read_questions(split: str, assets_directory: str) -> Questions:
    path = Path(assets_directory, "trec", ASSETS[split].name)
    data = path.read_bytes()
    verify_checksum(data, ASSETS[split], path)
    fine_labels, texts = zip(*(line.split(" ", 1) for line in data.decode("latin-1").splitlines()))
    coarse_labels = [label.split(":")[0] for label in fine_labels]
    return Questions(list(texts), {"coarse": coarse_labels, "fine": list(fine_labels)})


def convert_corpus(assets_directory: str = "assets", corpus_directory: str = "corpus") -> None:
    """`spacy train` requires a dev file but selects nothing on it, so it holds training rows."""
    nlp = spacy.blank("en")
    train = read_questions("train", assets_directory)
    splits = {
        "train": train,
        "dev": train._replace(texts=train.texts[:DEV_ROW_COUNT]),
        "test": read_questions("test", assets_directory),
    }
    for name, questions in splits.items():
        docs = list(nlp.pipe(questions.texts))
        for level in LEVELS:
            zero_cats = dict.fromkeys(sorted(set(train.labels_by_level[level])), 0.0)
            for doc, label in zip(docs, questions.labels_by_level[level]):
                doc.cats = zero_cats | {label: 1.0}
            path = Path(corpus_directory, level, f"{name}.spacy")
            path.parent.mkdir(parents=True, exist_ok=True)
            DocBin(attrs=["ORTH"], docs=docs).to_disk(path)


def print_scores(metrics_directory: str = "metrics") -> None:
    for level in LEVELS:
        scores = json.loads(Path(metrics_directory, f"{level}.json").read_text())
        print(f"TREC {level}: accuracy {scores['cats_micro_f']:.1%}")


if __name__ == "__main__":
    commands = {"fetch": fetch_assets, "convert": convert_corpus, "report": print_scores}
    commands[sys.argv[1]](*sys.argv[2:])
