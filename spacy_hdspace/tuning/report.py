"""What tuning chose and measured, as stored in `nlp.meta`."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

from spacy.language import Language

META_KEY = "hdspace_tuning"


@dataclass(frozen=True, kw_only=True)
class TuningReport:
    """The result of `tune_pipeline`. Both scores are on test rows that the search has not seen.

    metric (str): "accuracy", or "micro_f1" if multi-label.
    changes (dict[str, Any]): The classifier settings that changed, and under "weights" the family
        weights that did. Empty if the configured settings were retained.
    baseline_score (float): The score of the configured settings.
    score (float): The score of the chosen settings.
    standard_error (float): The paired standard error of `score - baseline_score`.
    test_row_count (int): The number of test rows.
    candidate_count (int): The number of other settings that were cross-validated.
    timed_out (bool): Whether the timeout ended the search.
    """

    metric: str
    changes: dict[str, Any]
    baseline_score: float
    score: float
    standard_error: float
    test_row_count: int
    candidate_count: int
    timed_out: bool

    @classmethod
    def from_pipeline(cls, nlp: Language) -> Self:
        """Read the report of a tuned pipeline, also after it was saved and loaded.

        nlp (Language): A result of `tune_pipeline`.
        RETURNS (TuningReport): The report.
        RAISES (ValueError): If `nlp` was not tuned.
        """
        if (stored := nlp.meta.get(META_KEY)) is None:
            raise ValueError(f"nlp.meta has no {META_KEY!r}. Pass the result of tune_pipeline.")
        return cls(
            metric=stored["metric"],
            changes=deepcopy(stored["changes"]),
            baseline_score=stored["baseline_score"],
            score=stored["score"],
            standard_error=stored["standard_error"],
            test_row_count=stored["test_row_count"],
            candidate_count=stored["candidate_count"],
            timed_out=stored["timed_out"],
        )

    def to_dict(self) -> dict[str, Any]:
        """Convert the report to JSON-serializable values.

        RETURNS (dict[str, Any]): A copy of the attributes by name.
        """
        return {
            "metric": self.metric,
            "changes": deepcopy(self.changes),
            "baseline_score": self.baseline_score,
            "score": self.score,
            "standard_error": self.standard_error,
            "test_row_count": self.test_row_count,
            "candidate_count": self.candidate_count,
            "timed_out": self.timed_out,
        }

    def __str__(self) -> str:
        search = f"Tried {self.candidate_count} settings"
        if self.timed_out:
            search += " before the timeout"
        title = "Accuracy" if self.metric == "accuracy" else "Micro F1"
        score = f"{title} {self.score:.1%} on {self.test_row_count:,} rows unseen by the search"
        if not self.changes:
            return f"{search}. No gain exceeded its noise, so nothing changed.\n{score}"
        settings = dict(self.changes)
        weights = settings.pop("weights", {})
        changes = [
            f"{name} {value:g}" if isinstance(value, float) else f"{name} {str(value).lower()}"
            for name, value in settings.items()
        ]
        changes += [f"weight of {name} {weight:g}" for name, weight in weights.items()]
        return (
            f"{search}. Chose {', '.join(changes)}.\n{score}; untuned {self.baseline_score:.1%}, "
            f"standard error of the difference {100 * self.standard_error:.1f} points"
        )
