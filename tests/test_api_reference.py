"""docs/api.md is current, and every public name has a complete docstring."""

import inspect
import re

import pytest

from scripts import api_reference

ENTRIES = [*entries for entries in api_reference.list_sections().values()]
FUNCTIONS = [entry for entry in ENTRIES if entry.is_callable]


def find_undocumented_names(function, docstring):
    signature = api_reference.get_signature(function)
    documented = set(re.findall(r"^\*{0,2}(\w+) \(.+\):", docstring, re.MULTILINE))
    missing = [name for name in signature.parameters if name not in documented]
    has_result = signature.return_annotation not in ("None", "NoReturn")
    if (
        has_result
        and not inspect.isclass(function)
        and documented.isdisjoint({"RETURNS", "YIELDS"})
    ):
        missing.append("RETURNS")
    return missing


def test_page_is_current():
    actual = api_reference.PAGE_PATH.read_text("utf-8")
    assert actual == api_reference.render_page(), "Run `python scripts/api_reference.py`."


def test_every_public_name_has_docstring():
    assert [entry.name for entry in ENTRIES if not entry.docstring] == []


def test_every_function_documents_parameters_and_result():
    missing = {
        entry.name: find_undocumented_names(entry.value, entry.docstring) for entry in FUNCTIONS
    }
    assert {name: fields for name, fields in missing.items() if fields} == {}


@pytest.mark.parametrize("name", ["Classifier.learn", "Encoder.to_matrix", "Index.search", "save"])
def test_reference_includes_function(name):
    assert name in [entry.name for entry in FUNCTIONS]


def test_incomplete_docstring_is_detected():
    def add_numbers(first: int, *others: int) -> int: ...

    docstring = "Add first and others.\n\nfirst (int): A number."
    assert find_undocumented_names(add_numbers, docstring) == ["others", "RETURNS"]
