"""The data that families read: a map of dependency labels, and a language's function words."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any

import srsly
from spacy.language import Language

# The dependency labels of each relation.
type Scheme = dict[str, list[str]]

DATA_DIRECTORY = Path(__file__).parent / "data"
# A label that identifies each scheme other than Universal Dependencies.
_SCHEME_MARKERS = frozendict({"pobj": "english", "sb": "tiger", "nmod:assmod": "chinese"})
# Subtypes whose relation differs from that of their base type.
_SUBTYPE_RELATIONS = frozendict({"advmod:neg": "negation", "obj:agent": "agent_phrase"})


def read_data_file(name: str) -> Any:
    """Read a JSON file from the package's data directory."""
    return srsly.read_json(DATA_DIRECTORY / name)


def read_english_noun_classes() -> dict[str, list[str]]:
    """Read model-written lists of common nouns. `LeadingClasses.v2` needs them to stay the same."""
    return {name: nouns.split() for name, nouns in read_data_file("nouns_en.json").items()}


def load_language_data(
    nlp: Language, dependency_labels: str | dict, parser_labels: Collection[str]
) -> dict[str, Any]:
    """Load the label map and word lists of a pipeline, in the form that an encoder saves.

    nlp (Language): The pipeline, for its language and stop words.
    dependency_labels (str | dict): "auto", the name of a bundled scheme, or a dict from relations
        to lists of labels.
    parser_labels (Collection[str]): The labels of the upstream parsers, for "auto".
    RETURNS (dict): "relations" maps labels to relations, and "words" holds the word lists.
    RAISES (ValueError): If dependency_labels is invalid.
    """
    schemes = read_data_file("labels.json")
    if dependency_labels == "auto":
        dependency_labels = _infer_scheme(parser_labels, schemes)
    relations = sorted({*scheme for scheme in schemes.values()})
    scheme = (
        schemes.get(dependency_labels) if isinstance(dependency_labels, str) else dependency_labels
    )
    if not isinstance(scheme, dict) or not all(
        relation in relations and isinstance(labels, list | tuple)
        for relation, labels in scheme.items()
    ):
        raise ValueError(
            f'dependency_labels must be "auto", one of {list(schemes)}, or a dict from relations '
            f"in {relations} to lists of labels, got {dependency_labels!r}."
        )
    word_lists = read_data_file("words.json").get(nlp.lang, {})
    return {
        "relations": _invert_scheme(scheme),
        "words": {**word_lists, "stop": sorted(nlp.Defaults.stop_words)},
    }


def _infer_scheme(parser_labels: Collection[str], schemes: dict[str, Scheme]) -> Scheme:
    """Select the bundled scheme of a parser, and extend it to the labels that it lacks.

    Parsers use subtypes such as `nsubj:cop`, and mix schemes, such as `iobj` with `pobj`. An
    unmapped label gets the relation that it or its base type has in the English or UD scheme.
    """
    name = next((name for label, name in _SCHEME_MARKERS.items() if label in parser_labels), "ud")
    scheme = {relation: list(labels) for relation, labels in schemes[name].items()}
    mapped_labels = _invert_scheme(scheme)
    known_labels = _invert_scheme(schemes["english"]) | _invert_scheme(schemes["ud"])
    known_labels |= _SUBTYPE_RELATIONS
    for label in sorted(set(parser_labels) - mapped_labels.keys()):
        relation = known_labels.get(label) or known_labels.get(label.partition(":")[0])
        # Where a preposition heads its phrase, `case` marks a possessive instead.
        if relation and not (relation == "preposition" and "phrase_noun" in scheme):
            scheme.setdefault(relation, []).append(label)
    return scheme


def _invert_scheme(scheme: Scheme) -> dict[str, str]:
    return {label: relation for relation, labels in scheme.items() for label in labels}


class LanguageData:
    """The result of `load_language_data`, indexed for lookups.

    relations (dict[str, str]): The relation of each dependency label.
    word_lists (dict[str, frozenset[str]]): Function words by category. A missing list is empty.
    """

    def __init__(self, config: dict[str, Any]) -> None:
        self.relations: dict[str, str] = config["relations"]
        self.word_lists: dict[str, frozenset[str]] = defaultdict(
            frozenset, {name: frozenset(words) for name, words in config["words"].items()}
        )
