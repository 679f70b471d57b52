import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import spacy

JOBS = [["text", "label"], ["Are you hiring?", "jobs"], ["Where do I send my CV?", "jobs"]]


@pytest.fixture(autouse=True)
def copy_model(model, tmp_path):
    shutil.copytree(model, tmp_path / "m")


def read_model_files():
    return {path: path.read_bytes() for path in Path("m").rglob("*") if path.is_file()}


def test_learn_adds_examples_and_labels(hdspace, write, load_classifier):
    result = hdspace("learn", "m", write("jobs.csv", JOBS))
    assert "2 examples added, 0 replaced" in result.err
    assert "['jobs']" in result.err
    assert len(load_classifier("m").example_labels) == 122
    assert spacy.load("m")("Are you hiring?")._.hd_label == "jobs"


def test_renamed_and_sorted_file_keeps_its_ids(hdspace, write, ticket_rows, load_classifier):
    expected = load_classifier("m").example_labels | {"tickets.csv:2": "jobs"}
    rows = sorted([[ticket_rows[0][0], "jobs"], *ticket_rows[1:]])
    result = hdspace("learn", "m", write("renamed.csv", [["text", "label"], *rows]))
    assert "0 examples added, 1 replaced, 119 unchanged" in result.err
    assert load_classifier("m").example_labels == expected


def test_new_file_with_an_old_name_replaces_nothing(hdspace, write, load_classifier):
    expected = load_classifier("m").example_labels
    hdspace("learn", "m", write("tickets.csv", JOBS))
    added = {"tickets.csv:2+1": "jobs", "tickets.csv:3+1": "jobs"}
    assert load_classifier("m").example_labels == expected | added


def test_duplicate_rows_match_one_example_each(hdspace, write, load_classifier):
    hdspace("train", write("a.csv", "text,label\nhi,a\nhi,b\nbye,c\n"), "-o", "m", "--no-evaluate")
    hdspace("learn", "m", write("b.csv", "text,label\nhi,c\nhi,a\nhi,a\n"))
    expected = {"a.csv:2": "a", "a.csv:3": "c", "a.csv:4": "c", "b.csv:4": "a"}
    assert load_classifier("m").example_labels == expected


def test_id_column_replaces_examples_by_id(hdspace, write, load_classifier):
    write("a.csv", "key,text,label\n1,red apple,fruit\n2,green leek,vegetable\n")
    hdspace("train", "a.csv", "-o", "m", "--id-column", "key", "--no-evaluate")
    write(
        "b.csv", "key,text,label\n1,yellow banana,fruit\n2,green leek,vegetable\n3,kale,vegetable\n"
    )
    assert "1 example added, 1 replaced, 1 unchanged" in hdspace("learn", "m", "b.csv").err
    assert load_classifier("m").find_examples(["red apple", "yellow banana"]) == [[], ["1"]]


def test_stored_weight_column_is_used_if_present(hdspace, write):
    rows = "text,label,votes\nred apple,fruit,1\ngreen leek,vegetable,1\n"
    options = ["-o", "m", "--weight-column", "votes", "--method", "centroid", "--no-evaluate"]
    scores = []
    for added in ("text,label\nred beet,vegetable\n", "text,label,votes\nred beet,vegetable,9\n"):
        hdspace("train", write("a.csv", rows), *options)
        hdspace("learn", "m", write("b.csv", added))
        nlp = spacy.load("m")
        scores.append(nlp.get_pipe("hdspace_textcat").scores(nlp("red beet"))["vegetable"])
    assert scores[1] > scores[0] + 0.1


def test_row_can_be_relabelled_as_none(hdspace, write, tickets, ticket_rows, load_classifier):
    hdspace("train", tickets, "-o", "m", "--none-label", "other", "--no-evaluate")
    hdspace("learn", "m", write("a.csv", [["text", "label"], [ticket_rows[0][0], "other"]]))
    assert load_classifier("m").example_labels["tickets.csv:2"] is None


def test_forget_removes_examples_by_id(hdspace, load_classifier):
    expected = set(load_classifier("m").example_labels) - {"tickets.csv:2", "tickets.csv:17"}
    assert "118 left" in hdspace("forget", "m", "tickets.csv:2", "tickets.csv:17").err
    assert set(load_classifier("m").example_labels) == expected


def test_forget_finds_rows_of_a_renamed_file(hdspace, write, ticket_rows, load_classifier):
    expected = set(load_classifier("m").example_labels) - {"tickets.csv:121"}
    write("renamed.csv", [["text", "label"], *reversed(ticket_rows)])
    hdspace("forget", "m", "--file", "renamed.csv", "--row", 2)
    assert set(load_classifier("m").example_labels) == expected


def test_model_learns_again_after_forgetting_everything(hdspace, write, tickets, load_classifier):
    assert "0 left" in hdspace("forget", "m", "--file", tickets).err
    hdspace("learn", "m", write("jobs.csv", JOBS))
    assert load_classifier("m").labels == ("jobs",)


@pytest.mark.parametrize(
    "command, message",
    [
        ("forget m tickets.csv:2 absent", "no example with the ids ['absent']"),
        ("forget m --file jobs.csv", "no example for the rows"),
        ("forget m", "Pass either"),
        ("learn m jobs.csv joined.csv", "joins several labels"),
        ("learn absent jobs.csv", "not a directory"),
    ],
)
def test_failed_update_leaves_the_model_unchanged(hdspace, write, command, message):
    write("jobs.csv", JOBS)
    write("joined.csv", "text,label\nhello,login; bug\n")
    expected = read_model_files()
    assert message in hdspace(*command.split(), code=1).err
    assert read_model_files() == expected


@pytest.mark.slow
def test_concurrent_updates_are_all_saved(write, tmp_path, load_classifier):
    expected = set(load_classifier(tmp_path / "m").example_labels) - {"tickets.csv:2"}
    commands = [["forget", tmp_path / "m", "tickets.csv:2"]]
    for name in ("jobs", "press"):
        path = write(f"{name}.csv", f"text,label\nA question about {name},{name}\n")
        commands.append(["learn", tmp_path / "m", path])
        expected.add(f"{name}.csv:2")
    processes = [subprocess.Popen([sys.executable, "-m", "spacy_hdspace", *x]) for x in commands]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert set(load_classifier(tmp_path / "m").example_labels) == expected
