"""spaCy's textcat scores, computed from one classifier's results rather than from `doc.cats`."""

from collections.abc import Iterable, Sequence
from types import SimpleNamespace
from typing import Any

from spacy.scorer import Scorer
from spacy.training import Example

from .classifier.predictions import Result, get_results


def score_classifier(
    examples: Iterable[Example], *, name: str, labels: Sequence[str], multi_label: bool, **_: object
) -> dict[str, Any]:
    """Score a classifier's predictions.

    examples (Iterable[Example]): Examples whose predicted Docs have been classified.
    name (str): The classifier's component name.
    labels (Sequence[str]): The classifier's labels.
    multi_label (bool): Whether a text can have any number of labels.
    RETURNS (dict[str, Any]): The scores of `Scorer.score_cats`.
    """
    examples = list(examples)
    no_result = Result(label=[], cats={})
    results = [get_results(example.predicted).get(name, no_result) for example in examples]

    def score_cats(predictions: Iterable[dict[str, float]]) -> dict[str, Any]:
        pairs: Any = [
            SimpleNamespace(predicted=SimpleNamespace(cats=cats), reference=example.reference)
            for cats, example in zip(predictions, examples)
        ]
        return Scorer.score_cats(pairs, "cats", labels=labels, multi_label=multi_label)

    scores = score_cats(result["cats"] for result in results)
    if multi_label:
        # spaCy applies one threshold to all labels, so precision and recall use our decisions.
        decision_scores = score_cats(
            dict.fromkeys(result["label"] or (), 1.0) for result in results
        )
        for key, value in decision_scores.items():
            if "auc" not in key and "score" not in key:
                scores[key] = value
    return scores
