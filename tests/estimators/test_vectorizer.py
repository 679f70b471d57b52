"""HDSpaceVectorizer against `doc._.hypervector`, and inside scikit-learn's meta-estimators."""

import numpy as np
import pandas as pd
import pytest
import spacy
from scipy.sparse import csr_array, csr_matrix
from sklearn import config_context
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

from spacy_hdspace.estimators import HDSpaceVectorizer
from tests.helpers import TEXTS, generate_dataset


def test_sparse_rows_equal_hypervectors():
    texts = ["Wo ist meine Karte?", "", "我的卡丢了"]
    nlp = spacy.blank("de")
    nlp.add_pipe("hdspace", config={"width": 4096})
    vectorizer = HDSpaceVectorizer("blank:de", encoder_config={"width": np.int64(4096)})
    expected = [doc._.hypervector for doc in nlp.pipe(texts)]
    np.testing.assert_allclose(vectorizer.fit_transform(iter(texts)).toarray(), expected, atol=1e-6)


def test_dense_rows_preserve_cosines():
    sparse = HDSpaceVectorizer().fit_transform(TEXTS)
    dense = HDSpaceVectorizer(dense_width=4096).fit_transform(TEXTS)
    assert dense.shape == (len(TEXTS), 4096)
    np.testing.assert_allclose(dense @ dense.T, (sparse @ sparse.T).toarray(), atol=0.07)


@pytest.mark.parametrize(("interface", "type_"), [("sparray", csr_array), ("spmatrix", csr_matrix)])
def test_sparse_type_follows_scikit_learn_config(interface, type_):
    with config_context(sparse_interface=interface):
        assert isinstance(HDSpaceVectorizer().fit_transform(TEXTS), type_)


@pytest.mark.parametrize(("dense_width", "width"), [(None, 2**18), (64, 64)])
def test_no_texts_give_no_rows(dense_width, width):
    assert HDSpaceVectorizer(dense_width=dense_width).fit_transform([]).shape == (0, width)


def test_pandas_output_keeps_index_and_names_columns():
    vectorizer = HDSpaceVectorizer(dense_width=16).set_output(transform="pandas")
    frame = vectorizer.fit_transform(pd.Series(TEXTS[:2], index=[7, 3]))
    assert frame.index.tolist() == [7, 3]
    assert frame.columns[-1] == "hdspacevectorizer15"


@pytest.mark.parametrize("model", [LinearSVC(), SVC(kernel="linear")], ids=repr)
@pytest.mark.parametrize("column", ["body", ["body"]], ids=repr)
def test_column_transformer_feeds_other_models(model, column):
    texts, labels = generate_dataset(150, labels=3)
    frame = pd.DataFrame({"is_urgent": 0.0, "body": texts})
    features = ColumnTransformer([("text", HDSpaceVectorizer(), column)], remainder="passthrough")
    assert cross_val_score(make_pipeline(features, model), frame, labels, cv=2).mean() > 0.7


@pytest.mark.parametrize(
    ("parameters", "message"),
    [({"dense_width": 4}, "dense_width must be"), ({"nlp": None}, "nlp must be a Language")],
)
def test_invalid_parameter_is_refused_by_fit(parameters, message):
    with pytest.raises((TypeError, ValueError), match=message):
        HDSpaceVectorizer(**parameters).fit(TEXTS)
