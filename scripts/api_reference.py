"""Generate docs/api.md from the docstrings of the public names.

A name is public if a module lists it in `__all__` or if `UNEXPORTED_NAMES` lists it. A class's
public members are the methods and properties without a leading underscore that this package
defines. Run `python scripts/api_reference.py` after changing one of their docstrings.
"""

import importlib
import inspect
import re
from annotationlib import Format
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parent.parent
PACKAGE = "spacy_hdspace"
PAGE_PATH = ROOT / "docs" / "api.md"
# Section titles, each with the paths of names that users reach without an exporting module.
UNEXPORTED_NAMES = frozendict(
    {
        "Pipeline components": (
            "pipeline.encoder.Encoder",
            "pipeline.classifier.component.Classifier",
            "pipeline.similarity_hook.SimilarityHook",
            "question_answering.component.QuestionAnswerer",
        ),
        "Results of the classifier": (
            "inspection.evaluation.Evaluation",
            "inspection.explanation.Explanation",
            "inspection.audit.Audit",
        ),
        f"{PACKAGE}.analysis.similarity": (
            "analysis.similarity.similarity",
            "analysis.similarity.export",
        ),
    }
)
# Members that exist for other modules of this package, and that users should not rely on.
INTERNAL_MEMBERS = frozenset(
    {
        "Classifier.learn_examples",
        "Classifier.predict_texts",
        "Classifier.training_context",
        "Encoder.extract_features",
        "Encoder.get_upstream_names",
        "Encoder.list_available_families",
        "Encoder.read_records",
        "Encoder.spec",
        "Space.check_width",
        "Space.describe_differences",
        "Space.get_family_index",
        "Space.get_seed_entries",
        "Space.has_products",
        "Space.kinds",
        "Space.permute_coordinates",
    }
)
HEADER = """# API reference

Generated from the docstrings by `python scripts/api_reference.py`. Components come from
`nlp.add_pipe` and take the [settings](settings.md) of their factories. A section that is named
after a module lists what to import from it."""
FIELD_PATTERN = re.compile(r"(?P<name>\*{0,2}\w+) \((?P<type>.+?)\): (?P<text>.*)", re.DOTALL)


class Entry(NamedTuple):
    # For example "save", "Index" or "Index.search".
    name: str
    value: Any
    # False for a property, and for a class that only a factory or a method instantiates.
    is_callable: bool

    @property
    def docstring(self) -> str:
        """For a class, this includes the fields of its constructor's docstring."""
        docstring = inspect.getdoc(self.value) or ""
        if inspect.isclass(self.value) and self.is_callable:
            _, *fields = inspect.cleandoc(self.value.__init__.__doc__ or "").split("\n\n")
            docstring = "\n\n".join([docstring, *fields])
        return docstring


def is_defined_here(value: Any) -> bool:
    return getattr(value, "__module__", "").startswith(PACKAGE)


def list_members(name: str, cls: type) -> Iterator[Entry]:
    """Yield the public methods and properties, those of subclasses first."""
    classes = filter(is_defined_here, cls.__mro__)
    for member_name in dict.fromkeys(*vars(base) for base in classes):
        path = f"{name}.{member_name}"
        if member_name.startswith("_") or path in INTERNAL_MEMBERS:
            continue
        value = getattr(cls, member_name)
        value = getattr(value, "__func__", value)
        # scikit-learn adds methods of its own to each estimator class.
        is_method = inspect.isfunction(value) and is_defined_here(value)
        if is_method or isinstance(value, property | cached_property):
            yield Entry(path, value, is_callable=is_method)


def list_sections() -> dict[str, list[Entry]]:
    """Return the public functions and classes by section, each class followed by its members."""
    paths_by_title = {
        title: [f"{PACKAGE}.{path}" for path in paths] for title, paths in UNEXPORTED_NAMES.items()
    }
    for path in sorted((ROOT / PACKAGE).rglob("*.py"), key=lambda path: (len(path.parts), path)):
        if re.search(r"^__all__\b", path.read_text("utf-8"), re.MULTILINE):
            parts = path.relative_to(ROOT).with_suffix("").parts
            module = importlib.import_module(".".join(parts).removesuffix(".__init__"))
            paths_by_title[module.__name__] = [f"{module.__name__}.{n}" for n in module.__all__]
    sections: dict[str, list[Entry]] = {}
    for title, paths in paths_by_title.items():
        entries = sections.setdefault(title, [])
        for path in paths:
            module_name, name = path.rsplit(".", 1)
            value = getattr(importlib.import_module(module_name), name)
            if is_defined_here(value):
                is_callable = inspect.isfunction(value) or title.startswith(PACKAGE)
                entries.append(Entry(name, value, is_callable))
            if inspect.isclass(value):
                entries += list_members(name, value)
    return sections


def get_signature(function: Any) -> inspect.Signature:
    """Return the signature without `self` or `cls`, and with annotations as strings."""
    signature = inspect.signature(function, annotation_format=Format.STRING)
    parameters = [p for p in signature.parameters.values() if p.name not in ("self", "cls")]
    return signature.replace(parameters=parameters)


def format_call(entry: Entry) -> str:
    """Format the call without annotations, because the docstring's fields state the types."""
    signature = get_signature(entry.value)
    parameters = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    return f"{entry.name}{inspect.Signature(parameters)}"


def format_docstring(docstring: str) -> str:
    """Convert spaCy-style fields to list items, and examples to code blocks."""
    paragraphs = []
    for paragraph in docstring.split("\n\n"):
        # A field continues on indented lines.
        fields = [FIELD_PATTERN.fullmatch(item) for item in re.split(r"\n(?=\S)", paragraph)]
        if all(fields):
            paragraph = "\n".join(
                f"- `{field['name']}` (`{field['type']}`): {' '.join(field['text'].split())}"
                for field in fields
            )
        elif ">>>" in paragraph:
            paragraph = f"```pycon\n{paragraph}\n```"
        paragraphs.append(paragraph)
    return "\n\n".join(paragraphs)


def render_page() -> str:
    blocks = [HEADER]
    for title, entries in list_sections().items():
        blocks.append(f"## {title}")
        for entry in entries:
            level = "####" if "." in entry.name else "###"
            blocks.append(f"{level} `{format_call(entry) if entry.is_callable else entry.name}`")
            blocks.append(format_docstring(entry.docstring))
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE_PATH.write_text(render_page(), "utf-8")
