import pytest
import spacy
from spacy.tokens import DocBin


@pytest.mark.parametrize("factory", ["textcat", "textcat_multilabel"])
def test_spacy_trains_on_converted_file(hdspace, tickets, ticket_rows, factory):
    hdspace("convert", tickets, "-o", "a.spacy")
    nlp = spacy.blank("en")
    docs = list(DocBin().from_disk("a.spacy").get_docs(nlp.vocab))
    assert [[doc.text, max(doc.cats, key=doc.cats.get)] for doc in docs] == ticket_rows
    assert all(sorted(doc.cats.values()) == [0] * 5 + [1] for doc in docs)
    architecture = {
        "@architectures": "spacy.TextCatBOW.v3",
        "ngram_size": 1,
        "no_output_layer": False,
        "exclusive_classes": factory == "textcat",
        "length": 4096,
    }
    nlp.add_pipe(factory, config={"model": architecture})
    examples = list(spacy.training.Corpus("a.spacy")(nlp))
    optimizer = nlp.initialize(lambda: examples)
    losses = [nlp.update(examples, sgd=optimizer)[factory] for _ in range(3)]
    assert losses[-1] < losses[0]


def test_converted_file_keeps_labels_and_context(hdspace, write):
    rows = [["hi", "007", "1.5", "52.5 13.4"], ["bye", "NA", "2", "0 0"]]
    write("a.csv", [["text", "label", "sum", "at"], *rows])
    options = ["--context", "sum:number", "--context", "at:place"]
    hdspace("convert", "a.csv", "-o", "a.spacy", *options)
    assert "--force" in hdspace("convert", "a.csv", "-o", "a.spacy", code=1).err
    records = []
    for name in ("a.csv", "a.spacy"):
        hdspace("train", name, "-o", "m", "--no-evaluate", *options)
        records.append(hdspace("predict", "m", name, "--to", "jsonl").parse_records()[0])
    assert records[0]["hd_label"] == records[1]["hd_label"] == "007"
    assert records[0]["hd_confidence"] == records[1]["hd_confidence"]
