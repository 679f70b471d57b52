import csv
import io
import json
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
import spacy

from spacy_hdspace.cli.arguments import parse_arguments
from spacy_hdspace.cli.commands.options import build_data_source, build_training_schema
from spacy_hdspace.cli.dataset.labelled_rows import read_labelled_rows
from spacy_hdspace.cli.main import main

TICKETS = Path(__file__).parents[2] / "examples" / "tickets.csv"


class Result(NamedTuple):
    code: int
    out: str
    err: str

    def parse_rows(self, delimiter=","):
        return list(csv.DictReader(io.StringIO(self.out, newline=""), delimiter=delimiter))

    def parse_records(self):
        return [json.loads(line) for line in self.out.split("\n") if line]


@pytest.fixture
def hdspace(capsys, monkeypatch, tmp_path):
    """Runs a command in this process, in an empty directory, and checks its exit code."""
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments, stdin="", code=0):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        try:
            actual_code = main(list(map(str, arguments)))
        except SystemExit as error:
            actual_code = error.code
        result = Result(actual_code, *capsys.readouterr())
        assert code in (None, actual_code), result.err
        return result

    return run_command


@pytest.fixture
def write(tmp_path):
    """Writes bytes, a string, a list of dicts as JSONL or a list of rows as CSV."""

    def write_file(name, content):
        if isinstance(content, list) and content and isinstance(content[0], dict):
            content = "".join(json.dumps(record) + "\n" for record in content)
        elif isinstance(content, list):
            buffer = io.StringIO()
            csv.writer(buffer).writerows(content)
            content = buffer.getvalue()
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture(scope="session")
def read_training_rows():
    """Reads files as `hdspace train` does, with texts limited to 1,000 characters."""
    nlp = spacy.blank("xx")
    nlp.max_length = 1000

    def read_rows(*arguments):
        args = parse_arguments(["train", *map(str, arguments), "-o", "unused"])
        schema = build_training_schema(args)
        return read_labelled_rows(build_data_source(args, args.files, schema, nlp))

    return read_rows


@pytest.fixture(scope="session")
def load_classifier():
    return lambda path: spacy.load(path).get_pipe("hdspace_textcat")


@pytest.fixture(scope="session")
def cases():
    return Path(__file__).parent / "cases"


@pytest.fixture(scope="session")
def tickets():
    return TICKETS


@pytest.fixture(scope="session")
def ticket_rows():
    with TICKETS.open(newline="", encoding="utf8") as file:
        return list(csv.reader(file))[1:]


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """A model of the tickets. It is shared, so tests must not modify it."""
    path = tmp_path_factory.mktemp("cli") / "model"
    assert main(["train", str(TICKETS), "-o", str(path), "--no-evaluate"]) == 0
    return path
