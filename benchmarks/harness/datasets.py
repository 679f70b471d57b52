"""The public classification datasets, read from the directory that HDSPACE_DATA names."""

import csv
import gzip
import json
import os
import random
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

# A multi-label dataset has a tuple of labels per text.
type Label = str | tuple[str, ...]
type Rows = list[tuple[str, Label]]

SENTIMENT140_TRAIN_SIZE = 20_000
COOKING_TEST_SIZE = 3_000


@dataclass(frozen=True)
class Dataset:
    """(text, label) rows. Choose settings by training on `fit` and scoring on `dev`.

    The final model trains on `train` and is scored on `test`. `train` is the publisher's training
    split: it equals `fit` where the publisher provides a dev split, and contains `dev` otherwise.
    """

    name: str
    lang: str
    train: Rows
    test: Rows
    fit: Rows
    dev: Rows

    @property
    def is_multilabel(self) -> bool:
        return not isinstance(self.fit[0][1], str)


class Splits(NamedTuple):
    train: Rows
    test: Rows
    dev: Rows | None = None


class DatasetSpec(NamedTuple):
    title: str
    read_splits: Callable[[], Splits]
    lang: str = "en"
    has_long_texts: bool = False


def get_texts(rows: Rows) -> list[str]:
    return [text for text, _ in rows]


def get_labels(rows: Rows) -> list[Label]:
    return [label for _, label in rows]


def sample_items[T](items: Sequence[T], count: int | None, seed: int = 0) -> list[T]:
    """Return a seeded sample of at most `count` items, or all of them in order if it is None."""
    if count is None:
        return list(items)
    return random.Random(seed).sample(items, min(count, len(items)))


def sample_few_shot(rows: Rows, shot_count: int, seed: int) -> Rows:
    """Draw `shot_count` rows per label. For one seed, a larger draw contains a smaller one."""
    rows_by_label: dict[Label, Rows] = {}
    for row in sample_items(rows, len(rows), seed):
        rows_by_label.setdefault(row[1], []).append(row)
    return [*group[:shot_count] for group in rows_by_label.values()]


def get_data_path(*parts: str) -> Path:
    path = Path(os.environ.get("HDSPACE_DATA", "assets"), *parts)
    if not path.exists():
        raise SystemExit(f"{path} does not exist. Set HDSPACE_DATA: see docs/benchmarks/data.md.")
    return path


def read_lines(*parts: str, encoding: str = "utf-8") -> list[str]:
    """Read the lines of a data file, decompressing it if its name ends in `.gz`."""
    path = get_data_path(*parts)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding=encoding) as file:
        return [line.rstrip("\n") for line in file]


def _get_duplicate_key(text: str) -> str:
    return " ".join(text.casefold().split())


def _remove_duplicates(rows: Rows) -> Rows:
    return list({_get_duplicate_key(row[0]): row for row in rows}.values())


def _remove_overlap(rows: Rows, other_rows: Rows) -> Rows:
    other_keys = {_get_duplicate_key(text) for text, _ in other_rows}
    return [row for row in rows if _get_duplicate_key(row[0]) not in other_keys]


def _split_off_test(rows: Rows) -> Splits:
    """Use a fixed quarter of the distinct texts as the test split."""
    shuffled = sample_items(_remove_duplicates(rows), len(rows))
    test_size = len(shuffled) // 4
    return Splits(train=shuffled[test_size:], test=shuffled[:test_size])


def _read_csv(*parts: str, delimiter: str = ",") -> Rows:
    with get_data_path(*parts).open(encoding="utf-8", newline="") as file:
        return [(row["text"], row["category"]) for row in csv.DictReader(file, delimiter=delimiter)]


def _read_trec(*, is_fine: bool) -> Splits:
    def read_file(name: str) -> Rows:
        pairs = (line.split(" ", 1) for line in read_lines("trec", name, encoding="latin-1"))
        return [(text, label if is_fine else label.split(":")[0]) for label, text in pairs]

    return Splits(train=read_file("train_5500.label"), test=read_file("TREC_10.label"))


def _read_banking77() -> Splits:
    return Splits(*(_read_csv("banking77", f"{split}.csv") for split in ("train", "test")))


def _read_clinc150() -> Splits:
    data = json.loads(get_data_path("clinc150", "data_full.json").read_bytes())
    return Splits(*([tuple(row) for row in data[split]] for split in ("train", "test", "val")))


def _read_sst(stem: str) -> Splits:
    files = (read_lines("sst", f"{stem}.{split}") for split in Splits._fields)
    return Splits(*([(line[2:], line[0]) for line in lines] for lines in files))


def _read_newsgroups() -> Splits:
    def read_split(split: str) -> Rows:
        records = map(json.loads, read_lines("newsgroups", f"{split}.jsonl.gz"))
        return [(record["text"], record["label"]) for record in records]

    return Splits(train=read_split("train"), test=read_split("test"))


def _read_sib200(directory: str) -> Splits:
    return Splits(
        *(_read_csv("sib200", directory, f"{name}.tsv", delimiter="\t") for name in Splits._fields)
    )


def _read_sms_spam() -> Splits:
    pairs = (line.split("\t", 1) for line in read_lines("sms_spam", "sms.tsv"))
    return _split_off_test([(text, label) for label, text in pairs])


def _read_sentiment140() -> Splits:
    labels = {"0": "negative", "4": "positive"}
    rows: Rows = [
        (text, label)
        for label in labels.values()
        for text in read_lines("sentiment140", f"{label}.txt.gz")
    ]
    test: Rows = [
        (cells[-1], labels[cells[0]])
        for cells in csv.reader(read_lines("sentiment140", "test.csv"))
    ]
    train = _remove_overlap(_remove_duplicates(rows), test)
    return Splits(train=sample_items(train, SENTIMENT140_TRAIN_SIZE), test=test)


def _read_movie_reviews() -> Splits:
    with zipfile.ZipFile(get_data_path("corpora", "movie_reviews.zip")) as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(".txt"))
        return _split_off_test([(archive.read(n).decode(), n.split("/")[-2]) for n in names])


def _read_cooking() -> Splits:
    prefix = "__label__"
    rows: Rows = []
    for line in read_lines("cooking", "cooking.stackexchange.txt"):
        words = line.split(" ")
        labels = tuple(word.removeprefix(prefix) for word in words if word.startswith(prefix))
        rows.append((" ".join(words[len(labels) :]), labels))
    return Splits(train=rows[:-COOKING_TEST_SIZE], test=rows[-COOKING_TEST_SIZE:])


def _read_goemotions() -> Splits:
    names = read_lines("goemotions", "labels.txt")

    def read_split(split: str) -> Rows:
        records = (line.split("\t") for line in read_lines("goemotions", f"{split}.tsv"))
        return [(text, tuple(names[int(i)] for i in ids.split(","))) for text, ids, _ in records]

    return Splits(*map(read_split, Splits._fields))


def _read_nlupp() -> Splits:
    paths = (get_data_path("nlupp_banking", f"fold{index}.json") for index in range(20))
    records = [*json.loads(path.read_bytes()) for path in paths]
    return _split_off_test([(item["text"], tuple(item.get("intents", ()))) for item in records])


SIB200_DIRECTORIES = frozendict(
    en="eng_Latn",
    de="deu_Latn",
    tr="tur_Latn",
    ru="rus_Cyrl",
    ar="arb_Arab",
    zh="zho_Hans",
    ja="jpn_Jpan",
    th="tha_Thai",
)
SIB200_DATASETS = tuple(f"sib200_{lang}" for lang in SIB200_DIRECTORIES)
DATASETS = frozendict(
    trec6=DatasetSpec("TREC-6", partial(_read_trec, is_fine=False)),
    trec50=DatasetSpec("TREC-50", partial(_read_trec, is_fine=True)),
    banking77=DatasetSpec("Banking77", _read_banking77),
    clinc150=DatasetSpec("CLINC150", _read_clinc150),
    sst2=DatasetSpec("SST-2", partial(_read_sst, "stsa.binary")),
    sst5=DatasetSpec("SST-5", partial(_read_sst, "stsa.fine")),
    newsgroups=DatasetSpec("Newsgroups", _read_newsgroups, has_long_texts=True),
    sms_spam=DatasetSpec("SMS spam", _read_sms_spam),
    sentiment140=DatasetSpec("Sentiment140", _read_sentiment140),
    movie_reviews=DatasetSpec("Movie reviews", _read_movie_reviews, has_long_texts=True),
    cooking=DatasetSpec("Cooking", _read_cooking),
    goemotions=DatasetSpec("GoEmotions", _read_goemotions),
    nlupp=DatasetSpec("NLU++", _read_nlupp),
    **{
        f"sib200_{lang}": DatasetSpec(f"SIB-200 {lang}", partial(_read_sib200, directory), lang)
        for lang, directory in SIB200_DIRECTORIES.items()
    },
)


def load_dataset(name: str, limit: int | None = None) -> Dataset:
    """Load a dataset of `DATASETS`, sampling at most `limit` rows from each split.

    Without a published dev split, `dev` is a fixed fifth of `train`, less the texts that also
    occur in `fit`.
    """
    spec = DATASETS[name]
    train, test, dev = spec.read_splits()
    fit = train
    if dev is None:
        shuffled = sample_items(train, len(train))
        fit = shuffled[len(train) // 5 :]
        dev = _remove_overlap(shuffled[: len(train) // 5], fit)
    return Dataset(
        name=name,
        lang=spec.lang,
        train=sample_items(train, limit),
        test=sample_items(test, limit),
        fit=sample_items(fit, limit),
        dev=sample_items(dev, limit),
    )
