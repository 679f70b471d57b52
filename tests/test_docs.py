"""The manual: its Python blocks run, its links resolve, and its defaults are the code's."""

import json
import re
import shutil
from pathlib import Path

import pytest
import spacy

from spacy_hdspace.features.builtin import BUILTIN_FAMILIES
from spacy_hdspace.features.defaults import DEFAULT_WEIGHTS

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
SETTINGS_PAGE = ROOT / "docs" / "settings.md"


def get_page_id(page):
    return page.relative_to(ROOT).as_posix()


def read_python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def read_prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def read_anchors(page):
    """Return the anchors that GitHub derives from the headings."""
    headings = re.findall(r"^#+ (.*)", read_prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def read_settings_table(heading):
    """Map the first column to the second in a section of the settings page, parsed as JSON."""
    (section,) = re.findall(
        rf"^## {heading}\n(.*?)(?=^#|\Z)", read_prose(SETTINGS_PAGE), re.M | re.S
    )
    rows = re.findall(r"^\| `(\w+)` \| (.*?) \|", section, re.MULTILINE)
    # A registered function is documented by its bare name.
    cells = {name: re.sub(r"^(spacy_hdspace\..*)", r'"\1"', cell.strip("`")) for name, cell in rows}
    return {name: json.loads(cell) for name, cell in cells.items()}


@pytest.mark.parametrize("page", list(filter(read_python_blocks, PAGES)), ids=get_page_id)
def test_python_blocks_run_in_one_namespace(page, tmp_path, monkeypatch, load_english):
    for name in ("examples", "configs"):
        shutil.copytree(ROOT / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "manual"}
    for block in read_python_blocks(page):
        exec(compile(block, page.name, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=get_page_id)
def test_links_resolve(page):
    broken_links = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read_prose(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in read_anchors(target)):
            broken_links.append(f"{path}#{anchor}")
    assert broken_links == []


@pytest.mark.parametrize("factory", ["hdspace", "hdspace_textcat"])
def test_documented_defaults_equal_factory_defaults(factory):
    expected = dict(spacy.blank("en").get_factory_meta(factory).default_config)
    if "scorer" in expected:
        expected["scorer"] = expected["scorer"]["@scorers"]
    assert read_settings_table(factory) == expected


def test_documented_family_weights_equal_default_weights():
    assert read_settings_table("Default families") == dict(DEFAULT_WEIGHTS)


def test_settings_page_names_every_builtin_family():
    page = SETTINGS_PAGE.read_text("utf-8")
    assert [name for name in BUILTIN_FAMILIES if f"`{name.split('.')[1]}`" not in page] == []
