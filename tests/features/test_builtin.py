import dataclasses

import pytest

from spacy_hdspace.features.builtin import BUILTIN_FAMILIES, deserialize_family, serialize_family
from tests.helpers import build_pipeline

REQUIRED_SETTINGS = {
    "WordClasses": {"lexicons": {"animate": ["dog"]}},
    "LeadingClasses": {"classes": {"dog": "animal"}},
    "Constructions": {"patterns": [{"label": "x", "pattern": [{"LOWER": "x"}]}]},
}


@pytest.mark.parametrize("registry_name", BUILTIN_FAMILIES)
def test_serializer_stores_every_setting(registry_name):
    settings = REQUIRED_SETTINGS.get(registry_name.split(".")[1], {})
    family = BUILTIN_FAMILIES[registry_name](**settings)
    assert serialize_family(family) == (registry_name, dataclasses.asdict(family))
    assert deserialize_family(*serialize_family(family)) == family


@pytest.mark.parametrize(
    ("name", "key", "stored", "expected"),
    [
        ("Roles", "only", "agent", ["agent"]),
        ("Morphology", "only", None, []),
        ("Dependencies", "heads", "no", True),
        ("Dependencies", "heads", 0, False),
        ("Skeletons", "longest", 0, 0),
    ],
)
def test_unvalidated_format_1_setting_keeps_its_effect(name, key, stored, expected):
    assert getattr(deserialize_family(f"spacy_hdspace.{name}.v1", {key: stored}), key) == expected


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("Skeletons", {"longest": -3}, "longest must be an integer"),
        ("Dependencies", {"heads": "no"}, "heads must be a boolean"),
        ("Roles", {"only": "agent"}, "only must be a list"),
        ("Morphology", {"only": "tense"}, "only must be a list"),
        ("WordClasses", {"lexicons": {}, "roles": "agent"}, "roles must be a list"),
        ("WordClasses", {"lexicons": {}, "everywhere": "no"}, "everywhere must be a boolean"),
        ("WordClasses", {"lexicons": {"pet": ["guinea pig"]}}, "list of single words"),
        ("LeadingClasses", {"classes": {"animal": ["dog"]}}, "classes must be a dict"),
    ],
)
def test_invalid_setting_is_rejected(name, settings, message):
    with pytest.raises(ValueError, match=message):
        BUILTIN_FAMILIES[f"spacy_hdspace.{name}.v1"](**settings)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("Roles", {"only": ["agnet"]}),
        ("Morphology", {"only": ["agnet"]}),
        ("WordClasses", {"lexicons": {}, "roles": ["agnet"]}),
        ("Vectors", {"role": "agnet"}),
    ],
)
def test_unknown_role_is_rejected(name, settings):
    block = {"@hdspace_families": f"spacy_hdspace.{name}.v1", **settings}
    with pytest.raises(ValueError, match="must be one of .*got 'agnet'"):
        build_pipeline(encoder={"families": {"custom": block}})[0]("text")
