"""The labelled phrases of the training trees of the Stanford Sentiment Treebank."""

import re

from benchmarks.harness.datasets import Rows, read_lines

BINARY_LABELS = frozendict({"0": "0", "1": "0", "3": "1", "4": "1"})
_TREE_TOKEN_PATTERN = re.compile(r"\((?P<label>\d) (?P<word>[^()]+)?|\)")


def list_phrases(tree: str) -> Rows:
    """Return every node of a bracketed tree, lower-cased like the sentences. The root is last."""
    words: list[str] = []
    open_nodes: list[tuple[int, str]] = []
    rows: Rows = []
    for match in _TREE_TOKEN_PATTERN.finditer(tree.lower()):
        if match["label"]:
            open_nodes.append((len(words), match["label"]))
            if match["word"]:
                words.append(match["word"])
        else:
            start, label = open_nodes.pop()
            rows.append((" ".join(words[start:]), label))
    return rows


def read_training_phrases(*, is_binary: bool) -> Rows:
    """Return each distinct phrase once. The binary task has no neutral phrases."""
    labels = dict([*list_phrases(tree) for tree in read_lines("sst_trees", "train.txt.gz")])
    if not is_binary:
        return list(labels.items())
    return [(text, BINARY_LABELS[label]) for text, label in labels.items() if label != "2"]
