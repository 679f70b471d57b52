"""From strings to words, without spaCy: the input of the `.v2` lexical families.

Stored vectors depend on every rule in this package, so none may change. A different
normalization or segmentation needs new family versions.
"""
