"""A custom feature family for writing style. Pass it to `spacy train` with `--code`."""

import spacy

from spacy_hdspace import Feature


@spacy.registry.hdspace_families("style.v1")
def build_style_family(case: bool = True):
    def extract_features(doc):
        for token in doc:
            token_range = token.i, token.i + 1
            if token.is_stop:
                yield Feature("function_word", token.lower_, *token_range)
            elif token.is_punct:
                yield Feature("punctuation", token.text, *token_range)
            if case and token.is_alpha:
                shape = "upper" if token.is_upper else "title" if token.is_title else "lower"
                yield Feature("case", shape, *token_range)

    return extract_features
