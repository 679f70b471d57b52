import json
import random

import numpy as np
import pytest

from tests.helpers import build_pipeline, generate_dataset


@pytest.mark.parametrize("multi_label", [False, True])
def test_audit_finds_corrupted_labels_conflicts_and_overlaps(multi_label):
    texts, labels = generate_dataset(1600)
    corrupted_rows = set(random.Random(0).sample(range(1, 1600), 80))
    for row in range(1600):
        if row in corrupted_rows:
            labels[row] = f"L{(row + 3) % 8}"
        elif row % 16 == 7:
            labels[row] = "synonym"
    _, clf = build_pipeline(multi_label=multi_label)
    clf.learn([*texts, texts[0]], [*labels, "L5"], ids=range(1601))
    audit = clf.audit()
    precision = np.mean([int(entry["id"]) in corrupted_rows for entry in audit.mislabelled[:40]])
    assert precision > 0.7
    assert audit.conflicts == [{"ids": ["0", "1600"], "labels": [["L0"], ["L5"]]}]
    assert audit.overlaps[0]["labels"] == ["L7", "synonym"]
    assert json.loads(json.dumps(audit.to_dict())) == vars(audit)
