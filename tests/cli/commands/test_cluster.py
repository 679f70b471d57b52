import csv

import pytest

TOPICS = {
    "parcel": ["my parcel is late", "parcel lost by courier", "the courier kept my parcel"],
    "password": ["reset password please", "forgot this password", "password reset fails"],
    "invoice": ["wrong invoice total", "invoice total too high", "send an invoice copy"],
}


def read_csv(path):
    with open(path, encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_unlabelled_rows_are_grouped_named_and_written(hdspace, write):
    rows = [[text, "", topic] for topic, texts in TOPICS.items() for text in texts]
    write("a.csv", [["text", "label", "topic"], ["labelled", "done", ""], ["", "", ""], *rows])
    result = hdspace("cluster", "a.csv", "-o", "out.csv", "--clusters", 3, "--json")
    labelled, blank, *clustered = read_csv("out.csv")
    assert not labelled["hd_cluster"]
    assert not blank["hd_cluster"]
    assert len({(row["topic"], row["hd_cluster"]) for row in clustered}) == 3
    assert all(row["topic"] in row["hd_cluster_name"] for row in clustered)
    assert all(0 < float(row["hd_cluster_similarity"]) <= 1 for row in clustered)
    (report,) = result.parse_records()
    assert [cluster["size"] for cluster in report["clusters"]] == [3, 3, 3]
    for cluster in report["clusters"]:
        example = cluster["examples"][0]
        row = clustered[int(example["location"].removeprefix("a.csv:")) - 4]
        assert (row["text"], row["hd_cluster"]) == (example["text"], str(cluster["cluster"]))


def test_model_selects_the_rejected_rows(hdspace, model, write):
    texts = ["Where is my parcel?", "qwzx vbnm", "qwzx zzkj", "I forgot my password"]
    write("a.csv", [["text"], *zip(texts)])
    result = hdspace("cluster", "a.csv", "--model", model, "-o", "out.csv", "--clusters", 1)
    assert [row["hd_cluster"] for row in read_csv("out.csv")] == ["", "1", "1", ""]
    assert "2 rows in 1 cluster" in result.out


def test_labelled_rows_need_the_all_option(hdspace, tickets):
    assert "--all" in hdspace("cluster", tickets, code=1).err
    assert "120 rows in 6 clusters" in hdspace("cluster", tickets, "--all", "--clusters", 6).out


@pytest.mark.parametrize("options", [["--reject", 0.1], ["-o", "a.csv", "--force"]])
def test_invalid_options_are_rejected(hdspace, write, options):
    path = write("a.csv", "text\nhello\nagain\n")
    hdspace("cluster", "a.csv", *options, code=1)
    assert path.read_text() == "text\nhello\nagain\n"
