"""Saving a whole pipeline atomically, without the strings of the texts that it has processed."""

from pathlib import Path

import srsly
from spacy.language import Language
from spacy.util import load_config
from thinc.api import Config

lazy from ..atomic_io import replace_directory
lazy from ..serialization import Content, read_content
lazy from .saved_strings import write_required_strings

_STANDARD_ENTRIES = frozenset(["config.cfg", "meta.json", "tokenizer", "vocab", ".DS_Store"])


def save(nlp: Language, path: str | Path, *, predict_only: bool = False) -> None:
    """Save a pipeline atomically, for `spacy.load`.

    Unlike with `nlp.to_disk`, a killed process or a full disk leaves the previous pipeline intact,
    and the vocabulary contains only the strings that the components and word vectors need, none
    from processed texts. The destination keeps its permissions. Concurrent saves run in turn.

    nlp (Language): The pipeline to save.
    path (str | Path): A new or empty directory, or a saved pipeline to replace.
    predict_only (bool): Whether to omit the classifiers' examples, as `clf.export` does.
    RAISES (ValueError): If `path` contains anything but a saved pipeline, or if a predict-only
        pipeline would replace one that has examples.
    RAISES (OSError): If writing fails. The previous pipeline is unchanged.
    """
    path = Path(path).resolve()
    # The destination is checked inside the block, where no other save can change it.
    with replace_directory(path) as staging_directory:
        check_destination(path, predict_only=predict_only)
        _write_pipeline(nlp, staging_directory, predict_only)
        # A loaded export is predict-only whatever the argument says.
        if not predict_only and _is_export(staging_directory):
            _check_no_examples(path)


def check_destination(path: Path, *, predict_only: bool = False) -> None:
    """Check that saving a pipeline to `path` would destroy no other data.

    path (Path): The destination.
    predict_only (bool): Whether the new pipeline has no examples.
    RAISES (ValueError): If `path` contains anything but a saved pipeline, or if `predict_only`
        is true and the saved pipeline has examples.
    """
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    try:
        component_names = set(srsly.read_json(path / "meta.json")["components"])
    except OSError, ValueError, KeyError, TypeError:
        raise ValueError(
            f"{path} exists and is not a saved pipeline. Choose a new directory."
        ) from None
    entry_names = {entry.name for entry in path.iterdir()}
    if unexpected_names := sorted(entry_names - _STANDARD_ENTRIES - component_names):
        raise ValueError(
            f"{path} contains {unexpected_names[:5]} in addition to a pipeline, and saving would "
            "delete them. Move them, or choose a new directory."
        )
    if predict_only:
        _check_no_examples(path)


def _write_pipeline(nlp: Language, path: Path, predict_only: bool) -> None:
    exported_names = _get_classifier_names(nlp.config) if predict_only else []
    nlp.to_disk(path, exclude=[*exported_names, "strings"])
    for name in exported_names:
        nlp.get_pipe(name).to_disk(path / name, exclude=["examples"])  # type: ignore[attr-defined]
    write_required_strings(nlp, path)


def _check_no_examples(path: Path) -> None:
    if any(_read_example_flags(path)):
        raise ValueError(
            f"{path} contains a classifier with training examples, and a predict-only pipeline "
            "would delete them. Export to another directory."
        )


def _is_export(path: Path) -> bool:
    flags = _read_example_flags(path)
    return bool(flags) and not any(flags)


def _read_example_flags(path: Path) -> list[bool]:
    """For each trained classifier in a saved pipeline, return whether it has its examples."""
    if not (path / "config.cfg").exists():
        return []
    config = load_config(path / "config.cfg")
    files = [path / name / "classifier.bin" for name in _get_classifier_names(config)]
    flags = [read_content(file, "classifier", _has_examples) for file in files if file.exists()]
    return [flag for flag in flags if flag is not None]


def _has_examples(content: Content) -> bool | None:
    return None if content["model"] is None else "examples" in content["model"]


def _get_classifier_names(config: Config) -> list[str]:
    components = config["components"].items()
    return [name for name, block in components if block.get("factory") == "hdspace_textcat"]
