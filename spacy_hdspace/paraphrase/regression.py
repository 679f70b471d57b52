"""L2-regularized logistic regression on the statistics and feature keys of pairs."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit

from ..serialization import Content, read_array
from ..vsa.ragged import RaggedArray
from .agreement import PairFeatures

# Both penalties were chosen by cross-validation on the training pairs of MRPC and PAWS.
STATISTIC_PENALTY = 20.0
KEY_PENALTY = 200.0
# A key that occurs in one pair gets no weight.
MIN_KEY_COUNT = 2
# Standardization would amplify a statistic that is almost constant in training.
MIN_DEVIATION = 0.02
_MAX_ITERATIONS = 200
# A typical value of p * (1 - p), for the preconditioner.
_MEAN_CURVATURE = 0.15


@dataclass(frozen=True)
class LogisticModel:
    """The weights of the unstandardized statistics, and of the ascending `keys`."""

    bias: float
    statistic_weights: np.ndarray
    keys: np.ndarray
    key_weights: np.ndarray

    @classmethod
    def fit(cls, features: PairFeatures, targets: np.ndarray, cost: float) -> Self:
        """Minimize `cost` times the summed log loss, plus the penalties, with L-BFGS."""
        keys, counts = np.unique(features.keys.items, return_counts=True)
        keys = keys[counts >= MIN_KEY_COUNT]
        key_matrix = _build_key_matrix(features.keys, keys)
        means = features.statistics.mean(axis=0)
        deviations = np.maximum(features.statistics.std(axis=0), MIN_DEVIATION)
        standardized = (features.statistics - means) / deviations

        # The statistics are strongly correlated. In the scaled eigenbasis of the approximate
        # Hessian, the same minimum takes far fewer iterations. The last variable is the bias.
        inputs = np.column_stack([standardized, np.ones(len(targets))])
        penalties = np.append(np.full(len(means), STATISTIC_PENALTY / cost), 0)
        hessian = _MEAN_CURVATURE * inputs.T @ inputs + np.diag(penalties)
        eigenvalues, eigenvectors = np.linalg.eigh(hessian)
        basis = eigenvectors / np.sqrt(eigenvalues)
        key_scale = np.sqrt(cost / KEY_PENALTY)

        def compute_loss(variables: np.ndarray) -> tuple[float, np.ndarray]:
            weights = basis @ variables[: len(basis)]
            key_variables = variables[len(basis) :]
            logits = inputs @ weights + key_scale * (key_matrix @ key_variables)
            d_logits = expit(logits) - targets
            penalty = (penalties @ weights**2 + key_variables @ key_variables) / 2
            gradient = np.append(
                (d_logits @ inputs + penalties * weights) @ basis,
                key_scale * (d_logits @ key_matrix) + key_variables,
            )
            return (np.logaddexp(0, logits) - targets * logits).sum() + penalty, gradient

        solution = minimize(
            compute_loss,
            np.zeros(len(basis) + len(keys)),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": _MAX_ITERATIONS, "ftol": 1e-7},
        ).x
        weights = basis @ solution[: len(basis)]
        statistic_weights = weights[:-1] / deviations
        return cls(
            bias=float(weights[-1] - means @ statistic_weights),
            statistic_weights=statistic_weights,
            keys=keys,
            key_weights=(key_scale * solution[len(basis) :]).astype(np.float32),
        )

    def predict_probabilities(self, features: PairFeatures) -> np.ndarray:
        """Return the probability of the positive class for each pair."""
        key_logits = _build_key_matrix(features.keys, self.keys) @ self.key_weights
        return expit(features.statistics @ self.statistic_weights + key_logits + self.bias)

    def to_dict(self) -> Content:
        """Get the stored form."""
        return {
            "bias": self.bias,
            "statistic_weights": self.statistic_weights.astype("<f8").tobytes(),
            "keys": self.keys.astype("<u8").tobytes(),
            "key_weights": self.key_weights.astype("<f4").tobytes(),
        }

    @classmethod
    def from_dict(cls, content: Content, statistic_count: int) -> Self:
        """Restore the result of `to_dict`. Raises ValueError if an array has another length."""
        keys = read_array(content["keys"], "<u8")
        statistic_weights = read_array(content["statistic_weights"], "<f8")
        return cls(
            bias=float(content["bias"]),
            statistic_weights=statistic_weights.reshape(statistic_count),
            keys=keys,
            key_weights=read_array(content["key_weights"], "<f4").reshape(len(keys)),
        )


def _build_key_matrix(rows: RaggedArray, keys: np.ndarray) -> csr_array:
    """Build the indicator matrix of the ascending `keys`. Other items of `rows` are ignored."""
    columns = keys.searchsorted(rows.items)
    is_known = columns < len(keys)
    is_known[is_known] = keys[columns[is_known]] == rows.items[is_known]
    known = RaggedArray(columns, rows.offsets).filter_items(is_known)
    values = np.ones(len(known.items))
    return csr_array((values, known.items, known.offsets), shape=(len(rows), len(keys)))
