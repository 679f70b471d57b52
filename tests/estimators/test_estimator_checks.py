"""scikit-learn's estimator checks, and the import without scikit-learn.

`check_estimator` skips estimators that take text, because its data is numeric. The checks run here
on subclasses that write each numeric row as a text.
"""

import importlib
import sys

import numpy as np
import pytest
from sklearn.utils.estimator_checks import estimator_checks_generator

from spacy_hdspace.estimators import HDSpaceClassifier, HDSpaceVectorizer, classifier, vectorizer
from spacy_hdspace.estimators.base import list_texts

INAPPLICABLE_CHECKS = {
    # X has neither a sparse form nor a number of features.
    "check_estimator_sparse_array",
    "check_estimator_sparse_matrix",
    "check_estimator_sparse_tag",
    "check_estimators_partial_fit_n_features",
    "check_transformer_general",
    # A weight of 2 differs from a repeated row, since calibration counts rows.
    "check_sample_weight_equivalence_on_dense_data",
}


def convert_rows_to_texts(X):
    rows = np.asarray(X)
    if rows.dtype.kind == "U":
        return list_texts(X)
    return [
        " ".join(f"x{column}v{round(2 * float(value)) % 1000}" for column, value in enumerate(row))
        for row in rows
    ]


class NumericInputMixin:
    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.string = False
        tags.input_tags.two_d_array = True
        # Omits the checks for malformed numeric arrays.
        tags.no_validation = True
        return tags


class NumericClassifier(NumericInputMixin, HDSpaceClassifier):
    pass


class NumericVectorizer(NumericInputMixin, HDSpaceVectorizer):
    pass


def list_checks():
    estimators = [NumericClassifier("blank:xx"), NumericVectorizer("blank:xx", dense_width=16)]
    return [
        pytest.param(instance, check, id=f"{type(instance).__name__}-{check.func.__name__}")
        for estimator in estimators
        for instance, check in estimator_checks_generator(estimator)
        if check.func.__name__ not in INAPPLICABLE_CHECKS
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("estimator", "check"), list_checks())
def test_estimator_check_passes(estimator, check, monkeypatch):
    for module in (classifier, vectorizer):
        monkeypatch.setattr(module, "list_texts", convert_rows_to_texts)
    check(estimator)


def test_import_without_scikit_learn_names_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    monkeypatch.delitem(sys.modules, "spacy_hdspace.estimators")
    with pytest.raises(ImportError, match=r"spacy_hdspace\[sklearn\]"):
        importlib.import_module("spacy_hdspace.estimators")
