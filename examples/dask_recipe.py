"""Encode, train and predict over the partitions of a Dask bag. See docs/shards.md.

Pass a pipeline as a path that every worker can read, or as the bytes that `ship` returns. Each
partition loads its own copy, so threads share nothing and no worker's vocabulary keeps growing.

    python examples/dask_recipe.py
"""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import dask
import dask.bag as db
import spacy
import srsly
from dask.distributed import Client, LocalCluster
from spacy.language import Language
from spacy.pipeline import Pipe
from spacy.util import load_config_from_str, load_model_from_config

from spacy_hdspace.analysis.wordspace import WordSpace

type Pipeline = str | Path | bytes

ENCODER = "hdspace"
CLASSIFIER = "hdspace_textcat"


def ship(nlp: Language) -> bytes:
    """Serialize the whole pipeline, for workers that share no file system."""
    return srsly.msgpack_dumps([nlp.config.to_str(), nlp.to_bytes()])


def load_pipeline(pipeline: Pipeline) -> Language:
    if not isinstance(pipeline, bytes):
        return spacy.load(pipeline)
    config, data = srsly.msgpack_loads(pipeline)
    return load_model_from_config(load_config_from_str(config)).from_bytes(data)


def encode(texts: db.Bag, pipeline: Pipeline) -> db.Bag:
    """Return one sparse matrix per partition, with one row per text."""
    return texts.map_partitions(_encode_shard, dask.delayed(pipeline))


def train(rows: db.Bag, pipeline: Pipeline) -> Language:
    """Return a copy of the pipeline that has also learned the (text, label) rows."""
    shards = rows.map_partitions(_learn_shard, dask.delayed(pipeline)).compute()
    nlp = load_pipeline(pipeline)
    nlp.get_pipe(CLASSIFIER).merge(
        *(_create_empty_classifier(nlp).from_bytes(data) for data in shards)
    )
    return nlp


def predict(texts: db.Bag, pipeline: Pipeline) -> db.Bag:
    """Return {"label": ..., "cats": ...} for each text."""
    return texts.map_partitions(_predict_shard, dask.delayed(pipeline))


def word_space(texts: db.Bag, pipeline: Pipeline, **settings: Any) -> WordSpace:
    """Build the word space of the texts, with the pipeline's tokenizer."""
    words = WordSpace(**settings)
    shards = texts.map_partitions(_count_shard_words, dask.delayed(pipeline), settings).compute()
    words.merge(*map(WordSpace.from_bytes, shards))
    return words


def _create_empty_classifier(nlp: Language) -> Pipe:
    """Copy the classifier's settings but not its examples, which the merge would duplicate."""
    config = {**nlp.get_pipe_config(CLASSIFIER), "set_cats": False}
    return nlp.create_pipe(config.pop("factory"), config=config)


def _encode_shard(texts: Iterable[str], pipeline: Pipeline) -> list:
    nlp = load_pipeline(pipeline)
    return [nlp.get_pipe(ENCODER).to_matrix(nlp.pipe(texts), sparse=True)]


def _learn_shard(rows: Iterable[tuple[str, Any]], pipeline: Pipeline) -> list[bytes]:
    rows = list(rows)
    clf = _create_empty_classifier(load_pipeline(pipeline))
    clf.learn([text for text, _ in rows], [label for _, label in rows])
    return [clf.to_bytes()]


def _predict_shard(texts: Iterable[str], pipeline: Pipeline) -> list[dict]:
    return [doc._.hd_results[CLASSIFIER] for doc in load_pipeline(pipeline).pipe(texts)]


def _count_shard_words(texts: Iterable[str], pipeline: Pipeline, settings: dict) -> list[bytes]:
    words = WordSpace(**settings)
    words.add(load_pipeline(pipeline).tokenizer.pipe(texts))
    return [words.to_bytes()]


def create_local_cluster(worker_count: int = 2) -> LocalCluster:
    """Start worker processes on loopback, without a dashboard. Threads would share the GIL."""
    return LocalCluster(
        n_workers=worker_count, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )


def main() -> None:
    with Path(__file__).with_name("tickets.csv").open(encoding="utf-8", newline="") as file:
        rows = [(row["text"], row["label"]) for row in csv.DictReader(file)]
    nlp = spacy.blank("en")
    nlp.add_pipe(ENCODER)
    nlp.add_pipe(CLASSIFIER, config={"threads": 1})
    texts = ["I was charged twice this month", "My parcel has not arrived"]
    with create_local_cluster() as cluster, Client(cluster):
        nlp = train(db.from_sequence(rows, npartitions=4), ship(nlp))
        results = predict(db.from_sequence(texts), ship(nlp)).compute()
    for text, result in zip(texts, results):
        print(f"{result['label']}\t{text}")


if __name__ == "__main__":
    main()
