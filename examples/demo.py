"""Train on the bundled support messages (model-written, model-labelled), then classify new ones."""

import csv
from pathlib import Path

import spacy

with Path(__file__).with_name("tickets.csv").open(encoding="utf-8", newline="") as file:
    rows = list(csv.DictReader(file))

nlp = spacy.load("en_core_web_sm")
nlp.add_pipe("hdspace")
clf = nlp.add_pipe("hdspace_textcat")
clf.learn([row["text"] for row in rows], [row["label"] for row in rows])
print(f"Learned {len(rows)} examples of {', '.join(clf.labels)}.\n")

for text in (
    "I was charged twice for the same invoice",
    "My parcel still has not arrived",
    "I forgot my password and cannot log in",
    "qwzx vbnm",
):
    doc = nlp(text)
    print(f"{text!r} -> {doc._.hd_label}\n{clf.explain(doc, nearest=0)}\n")
