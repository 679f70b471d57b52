"""The shared validators."""

import enum

import numpy as np
import pytest

from spacy_hdspace import validation


class Color(enum.StrEnum):
    RED = "red"


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (
            validation.check_int,
            ("width", 4, 16, 64),
            r"width must be an integer in \[16, 64\], got 4",
        ),
        (validation.check_int, ("k", 0, 1), "k must be an integer >= 1, got 0"),
        (validation.check_int, ("k", True, 1), "got True"),
        (validation.check_int, ("k", "7", 1), "got '7'"),
        (validation.check_number, ("cost", float("nan"), 0, 1), "cost must be a number .* got nan"),
        (validation.check_number, ("cost", 10**400, 0, 1), "cost must be a number"),
        (validation.check_choice, ("rarity", 1, ("auto", True)), "rarity must be one of"),
        (validation.check_weight, ("weights[2]", 0), r"weights\[2\] must be a number"),
        (validation.check_coordinates, (91, 0), "latitude"),
        (validation.check_coordinates, (0, -361), "longitude"),
        (validation.check_format, ("model.bin", 3, 2), "model.bin has format 3"),
        (validation.check_format, ("model.bin", 0, 2), "model.bin has format 0"),
        (validation.normalize_name, ("id", " "), "non-empty string"),
        (validation.normalize_name, ("id", float("nan")), "got nan"),
        (validation.normalize_name, ("id", "a\ud800"), "lone surrogate at index 1"),
        (validation.normalize_index_id, ("id", "a\ud800"), "lone surrogate at index 1"),
        (validation.normalize_index_id, ("id", 2**63), "64-bit integer"),
        (validation.normalize_index_id, ("id", True), "64-bit integer"),
    ],
)
def test_invalid_value_error_names_parameter_and_value(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)


@pytest.mark.parametrize(
    ("value", "classifier_id", "index_id"),
    [(7, "7", 7), (np.int8(7), "7", 7), (np.str_("7"), "7", "7"), (Color.RED, "red", "red")],
)
def test_index_keeps_integer_ids_and_classifier_converts_them(value, classifier_id, index_id):
    assert repr(validation.normalize_name("id", value)) == repr(classifier_id)
    assert repr(validation.normalize_index_id("id", value)) == repr(index_id)


def test_describe_differences_lists_only_unequal_settings():
    expected = {"width": 32, "seed": 0}
    assert validation.describe_differences(expected, expected) == ""
    description = validation.describe_differences(expected, {"width": 64, "seed": 0, "k": 1})
    assert description == "width is 64, expected 32; k is 1, expected None"


def test_control_characters_become_spaces():
    assert validation.remove_control_characters("é\x1b[2J\nb") == "é [2J b"
    assert validation.remove_control_characters("a\r\nb", keep_newlines=True) == "a \nb"
