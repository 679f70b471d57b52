import pytest
import spacy


def test_contributions_sum_to_the_score(hdspace, model, tickets, ticket_rows):
    options = ["--row", 7, "--label", "bug", "--json"]
    (explanation,) = hdspace("explain", model, "--file", tickets, *options).parse_records()
    nlp = spacy.load(model)
    expected = nlp.get_pipe("hdspace_textcat").scores(nlp(ticket_rows[5][0]))["bug"]
    total = explanation["offset"] + sum(token["contribution"] for token in explanation["tokens"])
    assert total == pytest.approx(expected, abs=1e-4)
    assert explanation["row"] == 7
    assert explanation["nearest"][0]["id"] == "tickets.csv:7"


def test_unknown_row_or_label_is_an_error(hdspace, model, tickets):
    assert "row 999" in hdspace("explain", model, "--file", tickets, "--row", 999, code=1).err
    assert "'x'" in hdspace("explain", model, "hello", "--label", "x", code=1).err


def test_control_characters_are_not_printed(hdspace, model):
    assert "\x1b" not in hdspace("explain", model, "my \x1b[2J parcel").out
