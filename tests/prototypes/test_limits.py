import pytest

from spacy_hdspace.prototypes import design_matrix, training, weights
from tests.helpers import LABELS, TEXTS, build_pipeline


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [
        (training, "MAX_LABELS", "There are 3 labels, and the limit is 2"),
        (weights, "MAX_WEIGHTS", "exceed the limit of 2 weights"),
        (design_matrix, "MAX_ENTRIES", "exceed the limit of 2 non-zeros"),
    ],
)
def test_training_beyond_a_limit_is_refused(monkeypatch, module, limit, message):
    monkeypatch.setattr(module, limit, 2)
    _, clf = build_pipeline()
    with pytest.raises(ValueError, match=message):
        clf.learn(TEXTS, LABELS)
    assert clf.labels == ()
