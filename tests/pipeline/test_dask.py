"""examples/dask_recipe.py on a local cluster."""

import dask.bag as db
import numpy as np
import pytest
from dask.distributed import Client
from scipy.sparse import vstack

from examples import dask_recipe
from spacy_hdspace.analysis.wordspace import WordSpace
from tests.helpers import build_pipeline, compute_max_score_difference, generate_dataset

pytestmark = pytest.mark.slow

TEXTS, LABELS = generate_dataset(90)


@pytest.fixture(scope="module", autouse=True)
def client():
    with dask_recipe.create_local_cluster() as cluster, Client(cluster) as client:
        yield client


def build_bag(items):
    """Two partitions, and an empty one."""
    return db.concat([db.from_sequence(items, npartitions=2), db.from_sequence([])])


@pytest.mark.parametrize(("method", "tolerance"), [("centroid", 1e-7), ("refined", 0.01)])
def test_training_on_shards_extends_the_existing_examples(method, tolerance):
    nlp, clf = build_pipeline(encoder={"seed": 7}, method=method, threads=1)
    clf.learn(TEXTS[:10], LABELS[:10])
    merged = dask_recipe.train(build_bag(list(zip(TEXTS, LABELS))[10:]), dask_recipe.ship(nlp))
    clf.learn(TEXTS[10:], LABELS[10:])
    merged_clf = merged.get_pipe("hdspace_textcat")
    assert merged_clf.example_labels == clf.example_labels
    assert compute_max_score_difference((merged, merged_clf), (nlp, clf), TEXTS) < tolerance


def test_workers_encode_and_predict_as_one_process_does(tmp_path):
    nlp, clf = build_pipeline(encoder={"width": 4096}, threads=1)
    clf.learn(TEXTS[:60], LABELS[:60])
    clf.export(tmp_path)
    docs = list(nlp.pipe(TEXTS))
    matrix = vstack(dask_recipe.encode(build_bag(TEXTS), tmp_path).compute())
    np.testing.assert_allclose(matrix.toarray(), [doc._.hypervector for doc in docs], atol=1e-6)
    results = dask_recipe.predict(build_bag(TEXTS), tmp_path).compute()
    assert [result["label"] for result in results] == [doc._.hd_label for doc in docs]
    assert [result["cats"] for result in results] == [pytest.approx(doc.cats) for doc in docs]


def test_word_space_from_shards_equals_the_unsharded_one():
    merged = dask_recipe.word_space(
        build_bag(TEXTS), dask_recipe.ship(build_pipeline()[0]), min_count=2
    )
    unsharded = WordSpace(min_count=2)
    unsharded.add(map(str.split, TEXTS))
    assert merged.to_bytes() == unsharded.to_bytes()


def test_bad_row_stops_the_job_with_its_cause():
    with pytest.raises(ValueError, match="The label in row 0 must be a non-empty"):
        dask_recipe.train(build_bag([("no label", None)]), dask_recipe.ship(build_pipeline()[0]))
