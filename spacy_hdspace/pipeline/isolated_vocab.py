"""Tokenization and annotation that add no string to the pipeline's vocabulary.

spaCy saves every string that a vocabulary has seen. `nlp.memory_zone` would remove them again,
but it also frees the strings of other threads. Texts are therefore processed in a second
vocabulary, which is never saved and is replaced when it grows large.
"""

import copy
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from types import MethodType
from typing import Any

from spacy.attrs import IS_STOP, NORM
from spacy.language import Language
from spacy.pipeline import Lemmatizer, Morphologizer
from spacy.tokenizer import Tokenizer
from spacy.tokens import Doc
from spacy.vectors import Vectors
from spacy.vocab import Vocab

_TOKENIZER_SETTINGS = (
    "rules",
    "prefix_search",
    "suffix_search",
    "infix_finditer",
    "token_match",
    "url_match",
    "faster_heuristics",
)
_FLORET_SETTINGS = ("name", "mode", "minn", "maxn", "hash_count", "hash_seed", "bow", "eow", "attr")
# Past either limit the vocabulary is replaced, which bounds memory over any stream.
MAX_LEXEME_COUNT = 50_000
MAX_CHARACTER_COUNT = 2**26
_MORPH_PATTERN = re.compile(r"[A-Z][^|=]*=[^|=]+(\|[A-Z][^|=]*=[^|=]+)*")
_LONG_TEXT_LENGTH = 300
_COMPONENT_BATCH_SIZE = 256


def can_isolate_tokenizer(nlp: Language) -> bool:
    """Return whether the tokenizer can be rebound to another vocabulary."""
    tokenizer = nlp.tokenizer
    return isinstance(tokenizer, Tokenizer) or getattr(tokenizer, "vocab", None) is nlp.vocab


def get_tokenizer_state(nlp: Language) -> list[object]:
    """Return the values whose change invalidates an `IsolatedVocab` of this pipeline."""
    vectors = nlp.vocab.vectors
    return [
        nlp.tokenizer,
        *(copy.copy(getattr(nlp.tokenizer, name, None)) for name in _TOKENIZER_SETTINGS),
        # Vectors compare by serializing their table, so their identity is compared instead.
        id(vectors),
        id(getattr(vectors, "data", None)),
        getattr(vectors, "n_keys", None),
        dict(nlp.vocab.lex_attr_getters),  # type: ignore[attr-defined]
    ]


def apply_components(components: Iterable[Any], docs: Sequence[Doc]) -> list[Doc]:
    """Apply pipeline components to a batch of Docs.

    components (Iterable[Any]): The components, in order.
    docs (Sequence[Doc]): The Docs, which are modified in place.
    RETURNS (list[Doc]): One annotated Doc per input.
    RAISES (ValueError): If a component's error handler dropped a Doc.
    """
    stream: Iterable[Doc] = docs
    for component in components:
        if hasattr(component, "pipe"):
            stream = component.pipe(stream, batch_size=_COMPONENT_BATCH_SIZE)
        else:
            stream = map(component, stream)
    annotated = list(stream)
    if len(annotated) != len(docs):
        raise ValueError("A component dropped a text. Remove its error handler to see the cause.")
    return annotated


class IsolatedVocab:
    """A second vocabulary for a pipeline, with a copy of its tokenizer. Safe with threads."""

    def __init__(self, nlp: Language, *, with_lexeme_attrs: bool) -> None:
        """Copy the pipeline's tokenizer.

        nlp (Language): A pipeline for which `can_isolate_tokenizer` is true.
        with_lexeme_attrs (bool): Whether to compute attributes such as LOWER for each new word.
        """
        self._shared_vocab = nlp.vocab
        self._vocab = _create_vocab(nlp.vocab, with_lexeme_attrs)
        self._tokenizer = _copy_tokenizer(nlp.tokenizer, self._vocab)
        # Sudachi, the Japanese tokenizer, raises an error on concurrent calls.
        self._lock = threading.Lock()
        self._lemma_caches: dict[Lemmatizer, dict] = {}
        self._character_count = 0
        self._copied_string_count = 0
        self._last_copied_string = ""

    @property
    def is_full(self) -> bool:
        """Whether the vocabulary has reached a size limit and should be replaced."""
        return len(self._vocab) > MAX_LEXEME_COUNT or self._character_count > MAX_CHARACTER_COUNT

    def tokenize_texts(self, texts: Sequence[str]) -> list[Doc]:
        """Return an unannotated Doc in this vocabulary for each text."""
        with self._lock:
            self._character_count += sum(map(len, texts))
            if isinstance(self._tokenizer, Tokenizer):
                _fill_tokenizer_cache(self._tokenizer, texts)
            return list(map(self._tokenizer, texts))

    def annotate_docs(self, components: Sequence[Any], docs: Sequence[Doc]) -> list[Doc]:
        """Apply the pipeline's `components` to Docs from `tokenize_texts`."""
        self._copy_new_strings()
        annotated = apply_components(map(self._isolate_component, components), docs)
        # A component may have added a label to the shared vocabulary while it ran.
        self._copy_new_strings()
        return annotated

    def _isolate_component(self, component: Any) -> Any:
        """Return a shallow copy of a component that would otherwise retain a text's strings."""
        if isinstance(component, Morphologizer):
            # It merges the tokenizer's features, such as Japanese readings, in its own vocabulary.
            component = copy.copy(component)
            component.vocab = self._vocab
        elif isinstance(component, Lemmatizer):
            original = component
            component = copy.copy(original)
            component.cache = self._lemma_caches.setdefault(original, {})
            # `lemmatize` is stored as a method that is bound to the original.
            if getattr(original.lemmatize, "__self__", None) is original:
                component.lemmatize = MethodType(original.lemmatize.__func__, component)
        return component

    def _copy_new_strings(self) -> None:
        """Components write labels by hash, and the Doc's vocabulary has to resolve them."""
        shared: Any = self._shared_vocab
        with self._lock:
            start = self._copied_string_count
            if len(shared.strings) == start:
                return
            # A StringStore iterates in insertion order, unless it was reloaded.
            strings = list(shared.strings)
            if strings[start - 1 : start] != [self._last_copied_string]:
                start = 0
            for string in strings[start:]:
                self._vocab.strings.add(string)
                # `token.morph` is silently empty for an analysis that the vocabulary lacks.
                if "=" in string and _MORPH_PATTERN.fullmatch(string):
                    self._vocab.morphology.add(string)
            if strings and not shared.in_memory_zone:
                self._copied_string_count = len(strings)
                self._last_copied_string = strings[-1]


def _fill_tokenizer_cache(tokenizer: Tokenizer, texts: Sequence[str]) -> None:
    """spaCy caches no word that follows a special case, which in a long text is most words."""
    counts = Counter(*text.split() for text in texts if len(text) > _LONG_TEXT_LENGTH)
    for word, count in counts.items():
        if count > 1:
            tokenizer(word)


def _create_vocab(shared: Any, with_lexeme_attrs: bool) -> Any:
    vocab: Any = Vocab(
        lex_attr_getters=_build_lexeme_getters(shared) if with_lexeme_attrs else {},
        writing_system=shared.writing_system,
        get_noun_chunks=shared.get_noun_chunks,
    )
    vectors = shared.vectors
    if getattr(vectors, "mode", None) == "floret":
        # Floret vectors are computed from a word's string, which they read from their own store.
        settings = {name: getattr(vectors, name) for name in _FLORET_SETTINGS}
        vectors = Vectors(strings=vocab.strings, data=vectors.data, **settings)
    # The public setters would rebind the shared tables to this vocabulary.
    vocab._vectors = vectors
    vocab._lookups = shared.lookups
    return vocab


def _build_lexeme_getters(shared: Any) -> dict:
    """Users edit stop words and norms on the shared lexemes, so those take precedence."""
    getters = dict(shared.lex_attr_getters)

    def build_getter(name: str, default: Callable[[str], object]) -> Callable[[str], object]:
        return lambda word: getattr(shared[word], name) if word in shared else default(word)

    for attr, name in ((IS_STOP, "is_stop"), (NORM, "norm_")):
        if attr in getters:
            getters[attr] = build_getter(name, getters[attr])
    return getters


def _copy_tokenizer(original: Any, vocab: Vocab) -> Callable[[str], Doc]:
    if isinstance(original, Tokenizer):
        tokenizer = Tokenizer.__new__(type(original))
        settings = {name: getattr(original, name) for name in _TOKENIZER_SETTINGS}
        Tokenizer.__init__(tokenizer, vocab, max_cache_size=4 * MAX_LEXEME_COUNT, **settings)
        getattr(tokenizer, "__dict__", {}).update(getattr(original, "__dict__", {}))
        return tokenizer
    # Other languages' tokenizers, and custom ones, create their Docs from `self.vocab`.
    tokenizer = object.__new__(type(original))
    tokenizer.__dict__.update(original.__dict__, vocab=vocab)
    return tokenizer
