"""An embedding table with sparse gradients, and its optimizer.

Thinc's optimizers visit every weight in each update, while a batch reads few rows of a table.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack
from thinc.api import Model

from ..vsa.jit import compile_kernel
from .dense_layers import set_parameter

EMBEDDING_NAME = "sparse_embedding"


class SparseGradient(NamedTuple):
    """The gradient of a table in factored form: `inputs.T @ d_outputs`."""

    inputs: csr_array
    d_outputs: np.ndarray


def build_embedding(table: np.ndarray) -> Model[csr_array, np.ndarray]:
    """Build a layer that computes `X @ table`. Backprop appends to `attrs["gradients"]`."""
    layer: Model = Model(
        EMBEDDING_NAME, _forward_embedding, params={"E": None}, attrs={"gradients": []}
    )
    set_parameter(layer, "E", table)
    return layer


def _forward_embedding(model: Model, X: csr_array, is_train: bool) -> tuple[np.ndarray, Callable]:
    def backprop(dY: np.ndarray) -> None:
        model.attrs["gradients"].append(SparseGradient(X, dY))

    return X @ model.get_param("E"), backprop


def build_one_hot_rows(ids: np.ndarray, id_count: int) -> csr_array:
    """Build the input that selects the rows `ids` from a table of `id_count` rows."""
    values = np.ones(len(ids), np.float32)
    return csr_array((values, ids, np.arange(len(ids) + 1)), shape=(len(ids), id_count))


def pop_gradient(embedding: Model) -> SparseGradient:
    """Remove and sum the gradients that an embedding layer has accumulated."""
    inputs, d_outputs = zip(*embedding.attrs["gradients"])
    embedding.attrs["gradients"].clear()
    return SparseGradient(vstack(inputs, format="csr"), np.concatenate(d_outputs))


class RowAdagrad:
    """Adagrad for one embedding layer, with one accumulator per row."""

    def __init__(self, embedding: Model) -> None:
        self._embedding = embedding
        self._squared_sums = np.zeros(len(embedding.get_param("E")))

    def update_rows(self, learn_rate: float) -> None:
        """Apply and clear the layer's gradients."""
        gradient = pop_gradient(self._embedding)
        inputs = gradient.inputs.tocsc()
        _update_rows(
            self._embedding.get_param("E"),
            self._squared_sums,
            inputs.indptr.astype(np.int64),
            inputs.indices.astype(np.int64),
            inputs.data,
            gradient.d_outputs,
            learn_rate,
        )


@compile_kernel
def _update_rows(
    table: np.ndarray,
    squared_sums: np.ndarray,
    offsets: np.ndarray,
    output_rows: np.ndarray,
    input_values: np.ndarray,
    d_outputs: np.ndarray,
    learn_rate: float,
) -> None:
    """Sum and apply the gradient of each row in one pass, with the inputs in CSC format."""
    width = table.shape[1]
    gradient = np.empty(width, np.float32)
    for row in range(len(table)):
        if offsets[row] == offsets[row + 1]:
            continue
        gradient[:] = 0
        for entry in range(offsets[row], offsets[row + 1]):
            value = input_values[entry]
            d_output = d_outputs[output_rows[entry]]
            for column in range(width):
                gradient[column] += value * d_output[column]
        squared_norm = np.float32(0)
        for column in range(width):
            squared_norm += gradient[column] * gradient[column]
        squared_sums[row] += squared_norm / width
        step_size = np.float32(learn_rate / (np.sqrt(squared_sums[row]) + 1e-8))
        for column in range(width):
            table[row, column] -= step_size * gradient[column]
